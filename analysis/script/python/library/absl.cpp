// Abseil's `flags` and `app.run`, for a run with no arguments.

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

/// `FLAGS`. A flag that it was not seen to get is unknown, since any module may define one.
class FlagValues final : public Mutable {
 public:
  std::string type_name() const override { return "FlagValues"; }

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    const Value* value = state().table.find(std::string(name));
    if (value == nullptr) return {};
    if (says_not_given(*value)) ++vm.runtime().absences;
    return *value;
  }

  bool set_attribute(Interpreter& vm, std::string_view name, Value value) override {
    vm.count_size(0, name.size() + sizeof(Table::Entry));
    edit(vm).table.set(std::string(name), value);
    return true;
  }

  std::optional<Value> call(Call& call) override {
    const Values given = values_of(call.positional);
    if (given.size() != 1 || !is_glimpsed(call.vm, given[0], Glimpse::Kind::Command)) return {};
    return given[0];
  }

 private:
  std::optional<Value> merge_one_sided(Interpreter& vm, Value value, const Unknown& cause) override {
    return vm.derive(cause, {value});
  }
};

/// What `DEFINE_integer` returns.
class FlagHolder final : public Object {
 public:
  FlagHolder(Value flags, std::string name) : flags_(flags), name_(std::move(name)) {}

  std::string type_name() const override { return "FlagHolder"; }
  void references(Values& out) const override { out.push_back(flags_); }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    if (name == "name") return vm.string(name_);
    return name == "value" ? std::optional(python::get_attribute(vm, flags_, name_)) : std::nullopt;
  }

 private:
  Value flags_;
  std::string name_;
};

Value all_flags(Interpreter& vm) { return get_attribute(vm, vm.import_module("absl.flags"), "FLAGS"); }

/// `kind` is the "integer" of `DEFINE_integer`.
Value default_of_flag(Interpreter& vm, std::string_view kind, const std::string& name, Value given) {
  if (given.is_none()) return default_of_option(vm, name, given, {});
  const bool is_as_given =
      (kind == "integer" && given.is_int()) || (kind.starts_with("bool") && given.is_bool()) ||
      ((kind == "string" || kind == "enum") && given.as_string() != nullptr) ||
      ((kind == "list" || kind == "multi_integer" || kind == "multi_string") && given.as<List>() != nullptr);
  if (is_as_given || given.unknown() != nullptr) return given;
  if (kind == "float" || kind == "integer") {
    return default_of_option(vm, name, given, *find_builtin(vm, kind == "float" ? "float" : "int"));
  }
  return not_modelled(vm, concat("the default of the flag ", quote(name)));
}

Value define_flag(Call& call, const std::string& function) {
  Interpreter& vm = call.vm;
  const Signature signature = Signature::parse("define(name, default, *rest, **options)");
  const Matched given = match_arguments(signature, call);
  const auto goes_elsewhere = [](const Argument& each) {
    return each.name == "flag_values" || each.name == "case_sensitive";
  };
  const std::string* name = given.error.empty() ? given.slots[0]->value.as_string() : nullptr;
  if (name == nullptr || std::any_of(given.extra.begin(), given.extra.end(), goes_elsewhere)) {
    return vm.call(unknown_module(vm, "absl.flags." + function), call);
  }
  const Value flags = all_flags(vm);
  const std::string kind = function.substr(function.find('_') + 1);
  set_attribute(vm, flags, *name, default_of_flag(vm, kind, *name, given.slots[1]->value));
  return vm.make<FlagHolder>(flags, *name);
}

Value run_main(Args& a) {
  if (!has_no_arguments(a.vm)) a.give_up();
  a.vm.call(a[0], {get_attribute(a.vm, a.vm.import_module("sys"), "argv")});
  return a.vm.call(*find_builtin(a.vm, "exit"));
}

constexpr auto kAbslApp = std::to_array<Builtin>({{"run(main)", run_main}});

}  // namespace

std::optional<Value> find_in_absl(Interpreter& vm, std::string_view name) {
  if (name != "flags" && name != "app") return {};
  return vm.import_module(concat("absl.", name));
}

std::optional<Value> find_in_absl_flags(Interpreter& vm, std::string_view name) {
  if (name == "FLAGS") return vm.make<FlagValues>();
  if (!name.starts_with("DEFINE_")) return {};
  return vm.function(std::string(name),
                     [function = std::string(name)](Call& call) { return define_flag(call, function); });
}

std::optional<Value> find_in_absl_app(Interpreter& vm, std::string_view name) {
  if (name != "run") return {};
  return vm.function("run", [](Call& call) {
    if (const std::optional<Value> result = try_invoke(kAbslApp[0], call)) return *result;
    // Other arguments may set any flag.
    Unknown* run = unknown_module(call.vm, "absl.app.run");
    call.vm.escape(all_flags(call.vm), *run);
    return call.vm.call(run, call);
  });
}

}  // namespace heddle::python
