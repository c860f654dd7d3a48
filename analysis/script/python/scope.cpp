#include "analysis/script/python/scope.h"

namespace heddle::python {

Scope& Scope::module() {
  Scope* scope = this;
  while (scope->parent_ != nullptr) scope = scope->parent_;
  return *scope;
}

Scope* Scope::declared_home(const std::string& name) const {
  for (const auto& declared : declared_) {
    if (declared.first == name) return declared.second;
  }
  return nullptr;
}

std::optional<Value> Scope::find(const std::string& name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
    if (scope->kind_ == Kind::Class && scope != this) continue;  // Methods do not see their class's names.
    if (const Scope* home = scope->declared_home(name)) scope = home;
    if (const Value* value = scope->variables().find(name)) return *value;
  }
  return {};
}

void Scope::set(Interpreter& vm, const std::string& name, Value value) {
  Scope* home = declared_home(name);
  (home != nullptr ? home : this)->edit(vm).table.set(name, value);
}

void Scope::erase(Interpreter& vm, const std::string& name) {
  Scope* home = declared_home(name);
  (home != nullptr ? home : this)->edit(vm).table.erase(name);
}

void Scope::declare(const std::string& name, bool is_global) {
  Scope* home = is_global ? &module() : parent_;
  if (home == nullptr || home == this || declared_home(name) != nullptr) return;
  for (Scope* outer = home; !is_global && outer->kind_ != Kind::Module && outer->parent_ != nullptr;
       outer = outer->parent_) {
    if (outer->kind_ == Kind::Class || outer->variables().find(name) == nullptr) continue;
    home = outer;
    break;
  }
  declared_.emplace_back(name, home);
}

std::optional<Value> Scope::get_attribute(Interpreter&, std::string_view name) { return find(std::string(name)); }

bool Scope::set_attribute(Interpreter& vm, std::string_view name, Value value) {
  set(vm, std::string(name), value);
  return true;
}

}  // namespace heddle::python
