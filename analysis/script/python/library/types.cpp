// The built-in classes: their constructors, and the methods of numbers.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "analysis/base/text.h"
#include "analysis/script/python/descriptor.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/number.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

class BuiltinType final : public Object {
 public:
  BuiltinType(std::string_view name, const Builtin& constructor) : name_(name), constructor_(constructor) {}

  std::string type_name() const override { return "type"; }
  std::optional<Value> call(Call& call) override { return invoke(constructor_, call); }

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    if (name == "__name__") return vm.string(name_);
    if (name_ != "str" || name.starts_with("__") || name == "maketrans") return {};
    return vm.function(std::string(name), [method = std::string(name)](Call& call) {
      const Bound args = call.bind("method(self, *args, **kwargs)");
      return call.vm.call(python::get_attribute(call.vm, args["self"], method), values_of(args.rest), args.extra);
    });
  }

  std::optional<Value> compare(Interpreter&, CompareOp op, Value other) override {
    if (other.as<BuiltinType>() == nullptr || (op != CompareOp::Eq && op != CompareOp::NotEq)) return {};
    return Value::boolean((other.object() == this) == (op == CompareOp::Eq));
  }

  std::optional<bool> has_instance(Interpreter&, Value value) override {
    if (name_ == "object" || name_ == python::type_name(value)) return true;
    if (const Class* type = class_of(value); type != nullptr && type->opened_by() != nullptr) return {};
    if (name_ == "int") return value.is_bool() || number_of_member(value).has_value();
    if (name_ == "str") return value.as_string() != nullptr;
    if (name_ == "tuple") return value.as<Tuple>() != nullptr;
    if (name_ == "type" || value.as<Descriptor>() != nullptr)
      return is_plain(value) ? std::optional(false) : std::nullopt;
    return false;
  }

 private:
  std::string name_;
  const Builtin& constructor_;
};

/// What `super()` returns.
class Super final : public Object {
 public:
  Super(Class& after, Value self) : after_(after), self_(self) {}

  std::string type_name() const override { return "super"; }
  void references(Values& out) const override { out.push_back(self_); }

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    const bool on_class = self_.as<Class>() != nullptr;
    Class* type = on_class ? self_.as<Class>() : class_of(self_);
    if (type == nullptr) return {};
    if (const std::optional<Value> member = type->find(std::string(name), &after_)) {
      return bind_member(vm, *member, on_class ? std::nullopt : std::optional(self_), *type);
    }
    if (name != "__init__" && name != "__init_subclass__") return {};
    // A base that is not modelled is taken to leave alone what its subclass has set.
    if (const Unknown* base = type->opened_by()) return vm.derive(*base);
    return vm.function(std::string(name), [](Call&) { return Value(); });
  }

 private:
  Class& after_;
  Value self_;
};

Value make_super(Args& a) {
  Value after = a[0];
  Value self = a[1];
  if (const Frame& frame = *a.vm.runtime().frame; !a.has(0) && frame.function != nullptr) {
    after = frame.scope->find("__class__").value_or(Value());
    if (!frame.function->parameters().empty()) {
      self = frame.scope->find(frame.function->parameters().front().name.text).value_or(Value());
    }
  }
  if (after.as<Class>() == nullptr) return not_modelled(a.vm, "this use of super", {self});
  return a.vm.make<Super>(*after.as<Class>(), self);
}

/// The text of a number, without the spaces and the plus sign around it.
std::string_view trimmed(Args& a) {
  std::string_view text = a.text(a[0]);
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<Value> converted(Args& a, const std::string& method) {
  auto* instance = a[0].as<Instance>();
  return instance != nullptr ? instance->special(a.vm, method) : std::nullopt;
}

Value make_int(Args& a) {
  constexpr int64_t kLargestBase = 36;
  if (!a.has(0)) return Value::integer(0);
  if (a[0].is_float()) return truncate(a.vm, *a[0].as_number());
  if (const std::optional<Value> result = converted(a, "__int__")) return *result;
  if (a[0].as_string() == nullptr) return Value::integer(a.integer(a[0]));
  const int64_t base = a.integer_or(1, 10);
  if (base < 2 || base > kLargestBase) a.give_up();
  const std::string_view text = trimmed(a);
  if (const std::optional<int64_t> number = parse_number<int64_t>(text, static_cast<int>(base)))
    return Value::integer(*number);
  const auto foreign = [](char c) { return c == '.' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  if (base != 10 || (!text.empty() && std::none_of(text.begin(), text.end(), foreign))) a.give_up();
  a.vm.raise("ValueError", concat("invalid literal for int() with base 10: ", describe(a.vm, a[0])));
}

Value make_float(Args& a) {
  if (const std::optional<Value> result = converted(a, "__float__")) return *result;
  if (a[0].as_string() == nullptr) return Value::real(a.has(0) ? a.number(a[0]) : 0);
  const std::optional<double> number = parse_number<double>(trimmed(a));
  if (!number) a.give_up();
  return Value::real(*number);
}

Value make_range(Args& a) {
  for (const Value bound : a.call.values()) {
    if (is_plain(bound) && !bound.as_int()) {
      a.vm.raise("TypeError", concat("'", type_name(bound), "' object cannot be interpreted as an integer"));
    }
  }
  if (!a.has(1)) return a.vm.make<Range>(0, a.integer(a[0]), 1);
  const int64_t step = a.integer_or(2, 1);
  if (step == 0) a.vm.raise("ValueError", "range() arg 3 must not be zero");
  const int64_t start = a.integer(a[0]);
  return a.vm.make<Range>(start, a.integer(a[1]), step);
}

template <bool Frozen>
Value make_set(Args& a) {
  auto* set = a.vm.make<Set>(Frozen);
  if (a.has(0)) set->update(a.vm, a[0]);
  return set;
}

template <Descriptor::Kind Kind>
Value make_descriptor(Args& a) {
  return a.vm.make<Descriptor>(Kind, a[0]);
}

constexpr auto kConstructors = std::to_array<Builtin>({
    {"bool(x=)", [](Args& a) { return truth(a.vm, a[0]).value(); }},
    {"int(x=, base=)", make_int},
    {"float(x=)", make_float},
    {"str(object=)", [](Args& a) { return a.has(0) ? to_str(a.vm, a[0]) : a.vm.string(""); }},
    {"list(items=)", [](Args& a) { return a.vm.list(a.has(0) ? a.items(a[0]) : Values{}); }},
    {"tuple(items=)", [](Args& a) { return a.vm.tuple(a.has(0) ? a.items(a[0]) : Values{}); }},
    {"set(items=)", make_set<false>},
    {"frozenset(items=)", make_set<true>},
    {"dict(*sources, **entries)",
     [](Args& a) {
       const Value dict = a.vm.dict();
       a.vm.call(get_attribute(a.vm, dict, "update"), a.rest(), a.extra());
       return dict;
     }},
    {"range(start, stop=, step=)", make_range},
    {"slice(start, stop=, step=)",
     [](Args& a) -> Value { return a.vm.make<Slice>(a.has(1) ? a[0] : Value(), a[a.has(1) ? 1 : 0], a[2]); }},
    {"object()", [](Args& a) -> Value { return a.vm.make<Instance>(*a.vm.make<Class>(a.vm, "object", Values{})); }},
    {"type(object)",
     [](Args& a) -> Value {
       if (Class* type = class_of(a[0])) return type;
       if (!is_plain(a[0]) || a[0].is_none()) a.give_up(a[0]);
       return *find_builtin(a.vm, type_name(a[0]));
     }},
    {"super(type=, object=)", make_super},
    {"property(fget, fset=, fdel=, doc=)",
     [](Args& a) -> Value { return a.vm.make<Descriptor>(Descriptor::Kind::Property, a[0], a[1]); }},
    {"staticmethod(function)", make_descriptor<Descriptor::Kind::StaticMethod>},
    {"classmethod(function)", make_descriptor<Descriptor::Kind::ClassMethod>},
});

uint64_t magnitude(Args& a) {
  const int64_t value = a.integer(a.self);
  return value < 0 ? 0 - static_cast<uint64_t>(value) : value;
}

constexpr auto kNumberMethods = std::to_array<Builtin>({
    {"bit_length()", [](Args& a) { return Value::integer(64 - std::countl_zero(magnitude(a))); }},
    {"bit_count()", [](Args& a) { return Value::integer(std::popcount(magnitude(a))); }},
    {"is_integer()", [](Args& a) { return Value::boolean(std::fmod(a.number(a.self), 1) == 0); }},
});

}  // namespace

std::optional<Value> find_type(Interpreter& vm, std::string_view name) {
  const Builtin* constructor = find_row(kConstructors, name);
  return constructor != nullptr ? std::optional<Value>(vm.make<BuiltinType>(name, *constructor)) : std::nullopt;
}

std::optional<Value> find_number_method(Interpreter& vm, Value number, std::string_view name) {
  return find_in(vm, kNumberMethods, name, number);
}

}  // namespace heddle::python
