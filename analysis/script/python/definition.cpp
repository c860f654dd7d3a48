#include "analysis/script/python/class.h"
#include "analysis/script/python/evaluator.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

/// The scope in which a definition's type parameters, if it has any, are unknowns.
Scope& with_type_parameters(Interpreter& vm, Scope& scope, const std::vector<syntax::Identifier>& names) {
  if (names.empty()) return scope;
  Scope& inner = *vm.make<Scope>(&scope);
  for (const syntax::Identifier& name : names) inner.set(vm, name.text, not_modelled(vm, "a type parameter"));
  return inner;
}

}  // namespace

Values Evaluator::evaluate_all(const syntax::Exprs& exprs) {
  Values values;
  for (const syntax::Expr* expr : exprs) values.push_back(evaluate(*expr));
  return values;
}

void Evaluator::decorate(Value value, const syntax::Identifier& name, const syntax::Exprs& exprs,
                         const Values& decorators) {
  for (size_t i = decorators.size(); i-- > 0;) {
    Call made{.vm = vm_, .positional = {{value, name.origin}}, .origin = exprs[i]->origin, .targets = {name}};
    value = vm_.call(decorators[i], made);
  }
  scope_.set(vm_, name.text, value);
}

void Evaluator::define_function(const syntax::FunctionDef& node) {
  const Values decorators = evaluate_all(node.decorators);
  auto* function = vm_.make<Function>(vm_, node, with_type_parameters(vm_, scope_, node.type_parameters));
  function->decorators = decorators;
  vm_.host().function_defined(vm_, *function);
  decorate(function, node.name, node.decorators, decorators);
}

void Evaluator::define_class(const syntax::ClassDef& node) {
  const Values decorators = evaluate_all(node.decorators);
  Scope& outer = with_type_parameters(vm_, scope_, node.type_parameters);
  Arguments bases;
  Arguments keywords;
  Evaluator(vm_, outer).expand(node.bases, bases);
  for (Argument& base : bases) base.value = class_to_derive_from(vm_, base.value);
  expand(node.keywords, keywords);

  // Between the body and the outer scope lies the `__class__` that `super()` needs.
  Scope& cell = *vm_.make<Scope>(&outer);
  Scope& body = *vm_.make<Scope>(&cell, Scope::Kind::Class);
  Evaluator(vm_, body).run(node.body);
  auto* type = vm_.make<Class>(vm_, node.name.text, values_of(bases), body.variables());
  type->definition = &node;
  type->body = &body;
  cell.set(vm_, "__class__", type);
  vm_.host().class_defined(vm_, *type);

  if (!keywords.empty()) {
    type->lose(vm_, *not_modelled(vm_, "a metaclass"));
  } else if (const std::optional<Value> hook = type->find("__init_subclass__", type)) {
    vm_.call(*hook, {type});
  }
  decorate(type, node.name, node.decorators, decorators);
}

}  // namespace heddle::python
