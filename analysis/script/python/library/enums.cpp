// Enumerations, also those whose members are strings or integers.

#include <algorithm>
#include <set>

#include "analysis/base/text.h"
#include "analysis/script/python/descriptor.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

/// A member of each enumeration class. It says whether the text of a member is that of its value, as in a `StrEnum`.
constexpr const char* kShowsValue = "__shows_value__";

class Auto final : public Object {
 public:
  std::string type_name() const override { return "auto"; }
};

bool shows_value(const Class& type) { return type.find(kShowsValue).value_or(Value()).as_int() == 1; }

/// How a mixed member prints has changed between Python's releases, unless the script says how.
std::optional<std::string> own_text(Interpreter& vm, Class& type, Value member) {
  const Value method = type.find("__str__").value_or(Value());
  if (method.as<Function>() == nullptr) return {};
  const std::string* text = vm.call(method, {member}).as_string();
  return text != nullptr ? std::optional(*text) : std::nullopt;
}

class TextMember final : public Str {
 public:
  TextMember(Class& of, Value name, Value value) : Str(*value.as_string()), type(of), name_(name), value_(value) {}

  std::string type_name() const override { return type.name(); }
  std::optional<std::string> repr(Interpreter&) override { return {}; }
  std::optional<std::string> str(Interpreter& vm) override {
    const bool is_own = type.find("__str__").value_or(Value()).as<Function>() != nullptr;
    return shows_value(type) && !is_own ? text() : own_text(vm, type, this);
  }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    const std::optional<Value> member = type.find(std::string(name));
    const bool is_overridden = member && member->as<Descriptor>() != nullptr;
    if (!is_overridden && (name == "name" || name == "value")) return name == "name" ? name_ : value_;
    return member ? bind_member(vm, *member, this, type) : Str::get_attribute(vm, name);
  }

  Class& type;

 private:
  Value name_, value_;
};

class NumberMember final : public Instance {
 public:
  NumberMember(Class& of, Value value) : Instance(of), number(value) {}

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    const bool is_own = attributes().find(std::string(name)) != nullptr || type().find(std::string(name));
    return is_own ? Instance::get_attribute(vm, name) : find_number_method(vm, number, name);
  }
  std::optional<Value> binary(Interpreter& vm, BinaryOp op, Value other, bool reflected) override {
    return reflected ? python::binary(vm, op, other, number) : python::binary(vm, op, number, other);
  }
  std::optional<Value> unary(Interpreter& vm, UnaryOp op) override { return python::unary(vm, op, number); }
  std::optional<Value> compare(Interpreter& vm, CompareOp op, Value other) override {
    return python::compare(vm, op, number, other);
  }
  Truth truth(Interpreter&) override { return number.as_int() != 0; }
  std::optional<int64_t> index(Interpreter&) override { return number.as_int(); }
  std::optional<std::string> str(Interpreter& vm) override { return own_text(vm, type(), this); }
  std::optional<std::string> key(Interpreter& vm) override { return key_of(vm, number); }

  const Value number;
};

/// What `Color(value)` gives.
Value look_up_member(Call& call) {
  if (call.positional.size() != 2 || !call.keywords.empty())
    return not_modelled(call.vm, "an enumeration made by a call");
  const Value wanted = call.positional.back().value;
  for (const Value member : elements(call.vm, first_argument(call)).items) {
    const Truth same =
        member.identical(wanted) ? Truth(true) : equal(call.vm, get_attribute(call.vm, member, "value"), wanted);
    if (!same.no()) return same.yes() ? member : same.value();
  }
  call.vm.raise("ValueError", concat(describe(call.vm, wanted), " is not a valid member"));
}

/// Whether the script gives the class a special method that a mixed member would not heed.
bool overrides_operators(const Class& type) {
  for (const Class* each : type.lineage()) {
    for (const Table::Entry& entry : each->definition != nullptr ? each->members() : Table()) {
      const bool is_heeded = entry.name == "__str__" || entry.name == "__repr__" || is_plain(entry.value);
      if (entry.name.starts_with("__") && !is_heeded) return true;
    }
  }
  return false;
}

/// Empty if the value would have to be converted.
std::optional<Value> make_member(Interpreter& vm, Class& type, const std::string& name, Value value) {
  const std::optional<Value> mixed = type.find(kMixedType);
  if (mixed && !mixed->identical(find_builtin(vm, type_name(value)).value_or(Value()))) return {};
  if (mixed && value.as_string() != nullptr) {
    vm.count_size(0, value.as_string()->size());
    return vm.make<TextMember>(type, vm.string(name), value);
  }
  Instance* member = mixed ? vm.make<NumberMember>(type, value) : vm.make<Instance>(type);
  member->constant = true;
  member->edit(vm).table.set("name", vm.string(name));
  member->edit(vm).table.set("value", value);
  return member;
}

bool finish_enum(Interpreter& vm, Class& type) {
  if (type.opened_by() != nullptr || type.find("__init__") || type.find("_missing_") || type.find("_ignore_") ||
      type.find("_generate_next_value_") || type.find("__new__")->as<NativeMethod>() == nullptr ||
      (type.find(kMixedType) && overrides_operators(type))) {
    return false;
  }
  Dict* by_name = vm.dict();
  Dict* by_value = vm.dict();
  Value last = Value::integer(0);
  std::optional<int64_t> highest;
  std::set<const Object*> automatic;
  for (const Table::Entry& entry : Table(type.members())) {
    const bool is_reserved =
        entry.name.starts_with('_') && (entry.name.ends_with('_') || entry.name.find("__") != std::string::npos);
    if (is_reserved || entry.value.as<Function>() != nullptr || entry.value.as<Descriptor>() != nullptr) continue;
    // An alias of an automatic value is not followed.
    if (entry.value.as<Auto>() != nullptr && !automatic.insert(entry.value.object()).second) return false;
    if (entry.value.as<Auto>() == nullptr) {
      last = entry.value;
    } else if (shows_value(type)) {
      last = vm.call(get_attribute(vm, vm.string(entry.name), "lower"));
    } else {
      // Python's releases differ in whether they go on from the last value or from the highest.
      if (!last.is_int() || last.as_int() < highest) return false;
      last = binary(vm, BinaryOp::Add, last, Value::integer(1));
    }
    if (!is_plain(last) || last.as<List>() != nullptr || last.as<Dict>() != nullptr || !key_of(vm, last)) return false;
    highest = std::max(highest, last.as_int());
    if (!by_value->find(vm, last)) {
      const std::optional<Value> member = make_member(vm, type, entry.name, last);
      if (!member) return false;
      by_value->insert(vm, last, *member);
    }
    by_name->insert(vm, vm.string(entry.name), *by_value->find(vm, last));
    type.set_attribute(vm, entry.name, *by_value->find(vm, last));
  }
  Values members;
  for (const Table::Entry& entry : by_value->entries()) members.push_back(entry.value);
  type.set_attribute(vm, "__members__", by_name);
  type.set_attribute(vm, "_member_list_", vm.tuple(std::move(members)));
  return true;
}

}  // namespace

bool is_mixed_into_enum(Interpreter& vm, Value base, const Values& bases) {
  const auto is_enum = [](Value each) { return each.as<Class>() != nullptr && each.as<Class>()->find(kShowsValue); };
  return (base.identical(*find_builtin(vm, "str")) || base.identical(*find_builtin(vm, "int"))) &&
         std::any_of(bases.begin(), bases.end(), is_enum);
}

Class* class_of_text(Value value) {
  const auto* member = value.as<TextMember>();
  return member != nullptr ? &member->type : nullptr;
}

std::optional<int64_t> number_of_member(Value value) {
  const auto* member = value.as<NumberMember>();
  return member != nullptr ? member->number.as_int() : std::nullopt;
}

std::optional<Value> find_in_enum(Interpreter& vm, std::string_view name) {
  if (name == "auto") return vm.function("auto", [](Call& call) -> Value { return call.vm.make<Auto>(); });
  if (name == "unique") return vm.function("unique", first_argument);
  if (name == "IntEnum" || name == "StrEnum") {
    const Values bases = {*find_builtin(vm, name == "IntEnum" ? "int" : "str"),
                          get_attribute(vm, vm.import_module("enum"), "Enum")};
    auto* mixed = vm.make<Class>(vm, std::string(name), bases);
    mixed->set_attribute(vm, kShowsValue, Value::boolean(name == "StrEnum"));
    return mixed;
  }
  if (name != "Enum") return {};
  Class* base = make_base(vm, "Enum", finish_enum);
  base->set_attribute(vm, kShowsValue, Value::boolean(false));
  add_method(vm, *base, "__new__", look_up_member);
  add_method(vm, *base, "__str__", [](Call& call) -> Value {
    const Value self = first_argument(call);
    if (class_of_text(self) != nullptr || number_of_member(self))
      return not_modelled(call.vm, "the text of this member");
    return binary(call.vm, BinaryOp::Add, call.vm.string(type_name(self) + '.'), get_attribute(call.vm, self, "name"));
  });
  return base;
}

}  // namespace heddle::python
