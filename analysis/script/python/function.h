#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/script/python/call.h"
#include "analysis/script/python/scope.h"

namespace heddle::python {

/// A function of the script: a `def` or a lambda, with the scope that it closes over.
class Function final : public Mutable {
 public:
  /// Evaluates the defaults of `node`, which is a `FunctionDef` or a `Lambda`.
  Function(Interpreter& vm, const syntax::Node& node, Scope& scope);

  /// One of these two is null.
  const syntax::FunctionDef* definition() const { return definition_; }
  const syntax::Lambda* lambda() const { return lambda_; }
  std::string name() const;
  Origin origin() const;
  const std::vector<syntax::Parameter>& parameters() const;
  /// One for each parameter.
  const std::vector<std::optional<Value>>& defaults() const { return defaults_; }
  /// Where it was defined. Evaluate its annotations there; nothing else does.
  Scope& scope() const { return scope_; }
  /// A new scope in which the parameters hold the call's arguments. Raises TypeError if they do not fit.
  Scope& bind(const Call& call) const;
  /// The values of the outer variables that its body mentions.
  Values captured() const;

  Values decorators;  ///< Their values, outermost first.

  std::string type_name() const override { return "function"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  bool set_attribute(Interpreter& vm, std::string_view name, Value value) override;
  std::optional<Value> call(Call& call) override;
  void references(Values& out) const override;
  void escaped(Interpreter& vm, Unknown& cause) override;

 private:
  std::optional<Value> merge_one_sided(Interpreter& vm, Value value, const Unknown& cause) override;

  const syntax::FunctionDef* definition_;
  const syntax::Lambda* lambda_;
  Scope& scope_;
  const struct Summary& summary_;
  std::vector<std::optional<Value>> defaults_;
};

/// A function with its first argument fixed.
class Method final : public Object {
 public:
  Method(Value callee, Value receiver) : function(callee), self(receiver) {}

  std::string type_name() const override { return "method"; }
  std::optional<Value> call(Call& call) override;
  void references(Values& out) const override { out.insert(out.end(), {function, self}); }

  const Value function, self;
};

}  // namespace heddle::python
