// What a script gets from its process: no arguments, and only the environment variables that it sets itself.

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

/// `os.environ`. Its table has what the script has set.
class Environment final : public Mutable {
 public:
  std::string type_name() const override { return "_Environ"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;

  std::optional<Value> get_item(Interpreter& vm, Value name) override {
    if (name.as_string() == nullptr) return {};
    const Value value = look_up(vm, *name.as_string(), {});
    return value.unknown() != nullptr ? without_glimpse(vm, value.unknown()) : value;
  }

  bool set_item(Interpreter& vm, Value name, Value value) override {
    if (name.as_string() == nullptr) return false;
    vm.count_size(0, name.as_string()->size() + sizeof(Table::Entry));
    edit(vm).table.set(*name.as_string(), value.unknown() != nullptr ? without_glimpse(vm, value.unknown()) : value);
    return true;
  }

  std::optional<Truth> contains(Interpreter& vm, Value name) override {
    if (name.as_string() == nullptr) return Truth(not_modelled(vm, "this name of an environment variable"));
    const Value* value = state().table.find(*name.as_string());
    if (value == nullptr) ++vm.runtime().absences;
    return value != nullptr && value->unknown() != nullptr ? Truth(value->unknown()) : Truth(value != nullptr);
  }

  Value look_up(Interpreter& vm, const std::string& name, Value fallback) const {
    if (const Value* value = state().table.find(name)) return *value;
    if (!fallback.is_none()) return fallback;
    const Unknown cause(concat("the environment variable ", quote(name), " has no default; write os.environ.get(",
                               quote(name), ", ...)"),
                        vm.origin());
    return glimpsed(vm, cause, {});
  }

 private:
  std::optional<Value> merge_one_sided(Interpreter& vm, Value, const Unknown& cause) override {
    return vm.derive(cause);
  }
};

Value get(Args& a) { return a.as<Environment>().look_up(a.vm, a.text(a[0]), a[1]); }

constexpr auto kProcessMethods = std::to_array<Builtin>({
    {"get(key, default=)", get},
    {"setdefault(key, value)",
     [](Args& a) {
       set_item(a.vm, a.self, a[0], get(a));
       return get(a);
     },
     kChangesSelf},
    {"pop(key, default=)",
     [](Args& a) {
       const Value value = get(a);
       a.as<Environment>().edit(a.vm).table.erase(a.text(a[0]));
       return value;
     },
     kChangesSelf},
    {"update(*sources, **entries)",
     [](Args& a) {
       const Value added = a.vm.call(*find_builtin(a.vm, "dict"), a.rest(), a.extra());
       for (const Value name : a.items(added)) set_item(a.vm, a.self, name, get_item(a.vm, added, name));
       return Value();
     },
     kChangesSelf},
});

std::optional<Value> Environment::get_attribute(Interpreter& vm, std::string_view name) {
  const bool only_reads = name == "copy" || name == "items" || name == "keys" || name == "values";
  return only_reads ? unknown_module(vm, concat("os.environ.", name)) : find_in(vm, kProcessMethods, name, this);
}

}  // namespace

Value make_environment(Interpreter& vm) { return vm.make<Environment>(); }

Value make_getenv(Interpreter& vm) {
  return vm.function("getenv", [](Call& call) {
    return invoke(*find_row(kProcessMethods, "get"), call,
                  get_attribute(call.vm, call.vm.import_module("os"), "environ"));
  });
}

Value make_command_line(Interpreter& vm) {
  const Unknown cause("\"sys.argv\" has no arguments; write a default for when len(sys.argv) is 1", vm.origin());
  return glimpsed(vm, cause, {.kind = Glimpse::Kind::Command});
}

bool has_no_arguments(Interpreter& vm) {
  return is_glimpsed(vm, get_attribute(vm, vm.import_module("sys"), "argv"), Glimpse::Kind::Command);
}

Value default_of_option(Interpreter& vm, const std::string& name, Value fallback, Value type) {
  if (fallback.is_none()) {
    return glimpsed(vm, Unknown(concat("the option ", quote(name), " has no default; write one"), vm.origin()), {});
  }
  if (type.is_none() || fallback.unknown() != nullptr) return fallback;
  const Counted open(vm.runtime().open_tries);
  try {
    return vm.call(type, {fallback});
  } catch (const Exception&) {
    return vm.unknown(concat("the type of ", quote(name), " refuses its value"));
  }
}

std::string name_after(const std::vector<std::string>& flags) {
  const auto is_long = [](const std::string& flag) { return flag.starts_with("--"); };
  const auto found = std::find_if(flags.begin(), flags.end(), is_long);
  std::string name = found != flags.end() ? *found : flags.front();
  name.erase(0, name.find_first_not_of('-'));
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

}  // namespace heddle::python
