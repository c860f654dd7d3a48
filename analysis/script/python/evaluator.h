#pragma once

#include <optional>
#include <string>

#include "analysis/script/python/flow.h"
#include "analysis/script/python/scope.h"

namespace heddle::python {

/// Walks the syntax tree in one scope. The groups of methods are defined in the files that the comments name.
class Evaluator {
 public:
  Evaluator(Interpreter& vm, Scope& scope) : vm_(vm), scope_(scope) {}

  Value evaluate(const syntax::Expr& expr, const syntax::Expr* target = nullptr);
  void assign(const syntax::Expr& target, Value value);
  Completion run(const syntax::Body& body);

 private:
  // expression.cpp
  Value evaluate_or_none(const syntax::Expr* expr) { return expr != nullptr ? evaluate(*expr) : Value(); }
  Truth test(const syntax::Expr& expr);
  Value constant(const syntax::Constant& node);
  Value formatted_string(const syntax::FormattedString& node);
  Value formatted_value(const syntax::FormattedValue& node);
  Value variable(const std::string& name);
  Value subscript(const syntax::Subscript& node);
  Value slice(const syntax::Slice& node);
  Value operation(const syntax::Binary& node);
  Value logical(BooleanOp op, Value left, const std::function<Value()>& right);
  Value boolean(const syntax::Boolean& node, size_t first);
  Value comparison(const syntax::Compare& node, Value left, size_t first);
  Value conditional(const syntax::Conditional& node, const syntax::Expr* target);
  Value named(const syntax::Named& node);
  Value yield(const syntax::Yield& node);

  // display.cpp
  Unknown* expand(const syntax::Exprs& exprs, Arguments& out);
  Unknown* expand(const std::vector<syntax::Keyword>& keywords, Arguments& out);
  Value call(const syntax::Call& node, const syntax::Expr* target);
  Value sequence(const syntax::Sequence& node);
  Value dictionary(const syntax::Dict& node);
  Value comprehension(const syntax::Comprehension& node);
  void clauses(const syntax::Comprehension& node, size_t first, Value iterable, const std::function<void()>& emit);

  // assignment.cpp
  void unpack(const syntax::Exprs& targets, Value value);
  void augment(const syntax::AugAssign& node);
  void remove(const syntax::Expr& target);

  // statement.cpp
  Completion run(const syntax::Stmt& stmt);
  Completion run_if(const syntax::If& node);
  Completion run_for(const syntax::For& node);
  Completion run_while(const syntax::While& node);
  void run_assign(const syntax::Assign& node);
  void pass_error(const syntax::ErrorStmt& node);

  // definition.cpp
  void define_function(const syntax::FunctionDef& node);
  void define_class(const syntax::ClassDef& node);
  Values evaluate_all(const syntax::Exprs& exprs);
  void decorate(Value value, const syntax::Identifier& name, const syntax::Exprs& exprs, const Values& decorators);

  // imports.cpp
  void run_import(const syntax::Import& node);
  void run_import_from(const syntax::ImportFrom& node);
  void import_all(Value module);
  void bind_import(const std::string& name, Value value);

  // handling.cpp
  [[noreturn]] void run_raise(const syntax::Raise& node);
  void run_assert(const syntax::Assert& node);
  Completion run_try(const syntax::Try& node);
  Completion run_protected(const syntax::Try& node);
  Completion dispatch(const syntax::Try& node, size_t first, const Exception& exception);
  Completion handle(const syntax::Try::Handler& handler, const Exception& exception);
  Completion run_with(const syntax::With& node, size_t first);

  // match.cpp
  Completion run_cases(const syntax::Match& node, size_t first, Value subject);
  Truth matches(const syntax::Pattern& pattern, Value subject);
  Truth matches_all(const syntax::Pattern& pattern, const Values& parts);
  Truth matches_sequence(const syntax::Pattern& pattern, Value subject);
  Truth matches_mapping(const syntax::Pattern& pattern, Value subject);
  Truth matches_class(const syntax::Pattern& pattern, Value subject);
  Truth undecided_match(const syntax::Pattern& pattern, Value subject);

  Interpreter& vm_;
  Scope& scope_;
};

/// The node as the class that its kind says it has.
template <class T, class Node>
const T& node_as(const Node& node) {
  return static_cast<const T&>(node);
}

}  // namespace heddle::python
