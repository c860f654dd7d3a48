#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/script/python/mutable.h"

namespace heddle::python {

/// The variables of a module, a call, a class body or a comprehension. A module's scope is also the module's value.
class Scope final : public Mutable {
 public:
  enum class Kind : uint8_t { Module, Function, Class, Comprehension };

  /// A host that reads a function's body by itself does so in `vm.make<Scope>(function.scope())`.
  explicit Scope(Scope* parent, Kind kind = Kind::Function) : parent_(parent), kind_(kind) {}

  Scope* parent() const { return parent_; }
  Kind kind() const { return kind_; }
  Scope& module();
  /// Its own variables, in the order in which they were first bound.
  const Table& variables() const { return state_.table; }

  /// The variable that `name` means here. Builtins are not looked at.
  std::optional<Value> find(const std::string& name) const;
  void set(Interpreter& vm, const std::string& name, Value value);
  void erase(Interpreter& vm, const std::string& name);
  /// Carries out `global name` or `nonlocal name`.
  void declare(const std::string& name, bool is_global);

  /// Not null once names may have been bound in it unseen, as by a star import from a module that is not modelled.
  Unknown* opened_by = nullptr;

  std::string type_name() const override { return "module"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  bool set_attribute(Interpreter& vm, std::string_view name, Value value) override;
  void escaped(Interpreter&, Unknown&) override {}

 private:
  std::optional<Value> merge_one_sided(Interpreter&, Value value, const Unknown&) override { return value; }
  Scope* declared_home(const std::string& name) const;

  Scope* parent_;
  Kind kind_;
  std::vector<std::pair<std::string, Scope*>> declared_;
};

}  // namespace heddle::python
