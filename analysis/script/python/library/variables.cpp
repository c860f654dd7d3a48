// The builtins that reach variables by their names: `exec`, `eval`, `globals`, `locals` and `vars`.

#include "analysis/script/python/class.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"
#include "analysis/script/python/scope.h"
#include "analysis/script/syntax/names.h"

namespace heddle::python {

namespace {

/// What `globals()` returns. Its items are followed, and the rest of what a dict does is unknown.
class Globals final : public Object {
 public:
  Globals(Scope& module, Unknown& cause) : module_(module), cause_(cause) {}

  std::string type_name() const override { return "table of variables"; }

  std::optional<Value> get_item(Interpreter&, Value name) override {
    return name.as_string() != nullptr ? module_.find(*name.as_string()) : std::nullopt;
  }

  bool set_item(Interpreter& vm, Value name, Value value) override {
    if (name.as_string() != nullptr) return module_.set_attribute(vm, *name.as_string(), value);
    forget_settings(vm, module_, cause_);
    return false;
  }

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    if (name == "update") forget_settings(vm, module_, cause_);
    return vm.derive(cause_);
  }

 private:
  Scope& module_;
  Unknown& cause_;
};

/// From here on the module may have names that it was not seen to bind.
Unknown& open_module(Interpreter& vm) {
  Unknown* cause = not_modelled(vm, "code or names in strings");
  if (Scope* scope = vm.runtime().frame->scope) scope->module().opened_by = cause;
  return *cause;
}

Value reach_variables(Args& a) {
  Unknown& cause = open_module(a.vm);
  Scope* scope = a.vm.runtime().frame->scope;
  const std::string* written = a.rest().empty() ? nullptr : a.rest().front().as_string();
  if (scope == nullptr || written == nullptr) return call_unknown(a.vm, cause, a.rest());
  a.vm.count_steps(written->size() / 16);
  const std::string code = syntax::normal_names(*written);
  for (Scope* visible : {scope, &scope->module()}) {
    for (const Table::Entry& variable : Table(visible->variables())) {
      if (code.find(variable.name) == std::string::npos) continue;
      a.vm.escape(variable.value, cause);
      if (code.find('=') != std::string::npos && is_plain(variable.value)) visible->set(a.vm, variable.name, &cause);
    }
  }
  return call_unknown(a.vm, cause, a.rest());
}

Value execute_text(Args& a) {
  const Values given = a.rest();
  Scope* scope = a.vm.runtime().frame->scope;
  const bool runs_in_module = given.size() == 1 || (given.size() > 1 && given[1].as<Globals>() != nullptr);
  if (scope != nullptr && runs_in_module && given[0].as_string() == nullptr) {
    forget_settings(a.vm, scope->module(), open_module(a.vm));
  }
  return reach_variables(a);
}

Value module_variables(Args& a) {
  Scope* scope = a.vm.runtime().frame->scope;
  return scope != nullptr ? a.vm.make<Globals>(scope->module(), open_module(a.vm)) : reach_variables(a);
}

Value variables_of(Args& a) {
  if (a.rest().size() != 1 || a.rest()[0].as<Scope>() != nullptr) return reach_variables(a);
  const auto* instance = a.rest()[0].as<Instance>();
  if (instance == nullptr || instance->type().opened_by() != nullptr) a.give_up(a.rest()[0]);
  return attributes_of(a.vm, a.rest()[0]);
}

constexpr auto kVariableBuiltins = std::to_array<Builtin>({
    {"exec(*args)", execute_text},
    {"eval(*args)", reach_variables},
    {"globals(*args)", module_variables},
    {"locals(*args)", reach_variables},
    {"vars(*args)", variables_of},
});

}  // namespace

Builtins variable_builtins() { return kVariableBuiltins; }

void forget_settings(Interpreter& vm, Scope& module, Unknown& cause) {
  vm.count_steps(module.variables().size());
  for (const Table::Entry& variable : Table(module.variables())) {
    if (variable.name.starts_with("__") || !is_plain(variable.value)) continue;
    module.set(vm, variable.name, vm.derive(cause, {variable.value}));
  }
}

}  // namespace heddle::python
