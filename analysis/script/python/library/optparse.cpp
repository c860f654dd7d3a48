// `optparse`, for a run with no arguments.

#include "analysis/base/text.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

/// A parser, and each of its groups. Its table has the defaults, and its items have a name and a type for each option.
class OptionParser final : public Mutable {
 public:
  std::string type_name() const override { return "OptionParser"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  bool set_attribute(Interpreter&, std::string_view name, Value) override { return name == "usage"; }
};

/// The function that converts a text to an option's type, or None.
Value converter_named(Args& a, Value type) {
  if (type.as_string() == nullptr) return type;
  if (a.text(type) == "int" || a.text(type) == "float") return *find_builtin(a.vm, a.text(type));
  if (a.text(type) != "string" && a.text(type) != "str" && a.text(type) != "choice") a.give_up();
  return {};
}

Value add_option(Args& a) {
  std::vector<std::string> flags;
  for (const Value flag : a.rest()) flags.push_back(a.kept_text(flag));
  if (flags.empty()) a.give_up();
  const std::string dest = a[1].is_none() ? name_after(flags) : a.kept_text(a[1]);
  const Value option = a.vm.tuple({a.vm.string(dest), converter_named(a, a[3])});
  Mutable::State& state = a.as<OptionParser>().edit(a.vm);
  if (a.has(2) || state.table.find(dest) == nullptr) state.table.set(dest, a[2]);
  state.items.push_back(option);
  return not_modelled(a.vm, "an Option of optparse", {a.self});
}

Value set_option_defaults(Args& a) {
  for (const Argument& given : a.extra()) a.as<OptionParser>().edit(a.vm).table.set(given.name, given.value);
  return {};
}

Value parse_options(Args& a) {
  if (!has_no_arguments(a.vm)) a.give_up();
  const Mutable::State parser = a.as<OptionParser>().state();
  Table types;
  for (const Value option : parser.items) {
    const Values parts = a.items(option);
    if (!parts[1].is_none()) types.set(a.text(parts[0]), parts[1]);
  }
  const Value values_class = make_namespace_class(a.vm, "Values");
  for (const char* method : {"ensure_value", "read_file", "read_module"}) {
    set_attribute(a.vm, values_class, method, not_modelled(a.vm, quote(method)));
  }
  const Value values = a.vm.call(values_class);
  for (const Table::Entry& entry : parser.table) {
    const Value* type = entry.value.as_string() != nullptr ? types.find(entry.name) : nullptr;
    // With a leading zero, a text is a number of another base.
    if (type != nullptr && a.text(entry.value).size() > 1 && a.text(entry.value).starts_with('0')) a.give_up();
    set_attribute(a.vm, values, entry.name,
                  default_of_option(a.vm, entry.name, entry.value, type != nullptr ? *type : Value()));
  }
  a.vm.runtime().options = values;
  const Unknown cause("the script is given no arguments", a.vm.origin());
  return a.vm.tuple({values, glimpsed(a.vm, cause, {.kind = Glimpse::Kind::NoArguments})});
}

constexpr auto kOptionParserMethods = std::to_array<Builtin>({
    {"add_option(*flags, dest=, default=, type=, **options)", add_option, kChangesSelf},
    {"set_defaults(**defaults)", set_option_defaults, kChangesSelf},
    {"add_option_group(group)",
     [](Args& a) {
       if (!a[0].identical(a.self)) a.give_up(a[0]);
       return a.self;
     },
     kChangesSelf},
    {"parse_args()", parse_options},
    {"error(message)", [](Args& a) { return a.vm.call(*find_builtin(a.vm, "exit")); }},
});

std::optional<Value> OptionParser::get_attribute(Interpreter& vm, std::string_view name) {
  if (name.starts_with("print_")) return find_builtin(vm, "print");
  return find_in(vm, kOptionParserMethods, name, this);
}

constexpr auto kOptparseFunctions = std::to_array<Builtin>({
    {"OptionParser(usage=, *, version=, description=, epilog=, prog=, add_help_option=)",
     [](Args& a) -> Value { return a.vm.make<OptionParser>(); }},
    {"OptionGroup(parser, title, description=)", [](Args& a) { return a[0]; }},
});

}  // namespace

std::optional<Value> find_in_optparse(Interpreter& vm, std::string_view name) {
  return find_or_unknown(vm, kOptparseFunctions, "optparse", name);
}

}  // namespace heddle::python
