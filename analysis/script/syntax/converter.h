#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/script/syntax/literals.h"
#include "analysis/script/syntax/parse.h"
#include "analysis/script/syntax/rejection.h"
#include "analysis/script/syntax/tree.h"

namespace heddle::syntax {

/// Turns the grammar's tree into the abstract one, and throws a `Rejection` at what only the grammar accepts.
/// Each group of methods has a file of its own.
class Converter {
 public:
  Converter(std::string_view text, Parsed& result) : text_(text), result_(result) {}

  // blocks.cpp: which nodes make up a statement, and what becomes of one that is broken.
  Body block(const TreeNode& node);

 private:
  /// More levels of the abstract tree, for as long as it lives.
  class Level {
   public:
    Level(Converter& converter, const TreeNode& node, uint32_t count = 1);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { depth_ -= count_; }

   private:
    uint32_t& depth_;
    uint32_t count_;
  };

  /// Which statements may stand here.
  struct Scope {
    bool in_function = false;
    bool in_loop = false;
  };

  /// The siblings [first, end) that start on one logical line.
  struct Line {
    const TreeNode* first = nullptr;
    const TreeNode* end = nullptr;
    Origin origin;
    std::optional<Rejection> error;  ///< Why it did not parse.
  };

  Line read_line(const TreeNode& parent, const TreeNode& first);
  Rejection explain_stray(const TreeNode& stray) const;
  bool continues(const Line& previous, const Line& next) const;
  Line absorb(const TreeNode& parent, Line line, Rejection& error);
  void each_line(const TreeNode& parent, const std::function<void(const Line&)>& convert, Body& errors);
  const Stmt* error_statement(Origin origin);
  void report(Rejection error);
  void check_tabs(const TreeNode& first, const TreeNode& other) const;
  std::string_view indentation(const TreeNode& node) const;
  Body suite(const TreeNode& header);
  Body suite(const TreeNode& header, Scope scope);
  const TreeNode& body_of(const TreeNode& header) const;

  // statements.cpp
  const Stmt* statement(const TreeNode& node);
  const Stmt* expression_statement(const TreeNode& node);
  const Stmt* assignment(const TreeNode& node);
  const Stmt* augmented_assignment(const TreeNode& node);
  const Stmt* annotated_assignment(const TreeNode& node);
  const Stmt* type_alias(const TreeNode& node);
  const Stmt* delete_statement(const TreeNode& node);
  const Stmt* keyword_statement(const TreeNode& node);
  const Stmt* return_statement(const TreeNode& node);
  const Stmt* raise_statement(const TreeNode& node);
  const Stmt* assert_statement(const TreeNode& node);
  const Stmt* import_statement(const TreeNode& node);
  const Stmt* from_statement(const TreeNode& node);
  const Stmt* declaration(const TreeNode& node);
  const Stmt* if_statement(const TreeNode& node);
  const Stmt* branch(const TreeNode& node, const TreeNode* alternative, uint32_t end);
  const Stmt* while_statement(const TreeNode& node);
  const Stmt* for_statement(const TreeNode& node);
  const Stmt* with_statement(const TreeNode& node);
  const Stmt* try_statement(const TreeNode& node);
  Body clause_body(const TreeNode* clause);
  std::vector<Alias> aliases(const TreeNode& node) const;
  Identifier dotted_name(const TreeNode& node) const;

  // definitions.cpp: functions and classes, their parameters, and arguments.
  const Stmt* definition(const TreeNode& node);
  const Stmt* function_definition(const TreeNode& node, Exprs decorators);
  const Stmt* class_definition(const TreeNode& node, Exprs decorators);
  const Expr* lambda(const TreeNode& node);
  const Expr* call(const TreeNode& node);
  std::vector<Identifier> type_parameters(const TreeNode& owner);
  std::vector<Parameter> parameters(const TreeNode& node);
  Parameter parameter(const TreeNode& node, bool is_keyword_only);
  void arguments(const TreeNode& node, Exprs& positional, std::vector<Keyword>& keywords);

  // patterns.cpp
  const Stmt* match_statement(const TreeNode& node);
  const Pattern* pattern(const TreeNode& node);
  const Expr* pattern_value(const TreeNode& node);
  void mapping_pattern(const TreeNode& node, Pattern& result);
  void class_pattern(const TreeNode& node, Pattern& result);

  // expressions.cpp
  const Expr* expression(const TreeNode& node);
  const Expr* optional_expression(const TreeNode* node) { return node == nullptr ? nullptr : expression(*node); }
  const Expr* value(const TreeNode& node);
  const Expr* operand(const TreeNode& node, std::string_view too_loose = "lambda conditional");
  const Expr* name(const TreeNode& node);
  const Expr* constant(const TreeNode& node);
  const Expr* parenthesized(const TreeNode& node);
  const Expr* attribute(const TreeNode& node);
  const Expr* subscript(const TreeNode& node);
  const Expr* slice(const TreeNode& node);
  const Expr* starred(const TreeNode& node);
  const Expr* unary(const TreeNode& node);
  const Expr* binary(const TreeNode& node);
  const Expr* boolean(const TreeNode& node);
  const Expr* comparison(const TreeNode& node);
  const Expr* conditional(const TreeNode& node);
  const Expr* named_expression(const TreeNode& node);
  const Expr* sequence(const TreeNode& node);
  const Expr* dictionary(const TreeNode& node);
  const Expr* comprehension(const TreeNode& node);
  const Expr* yield(const TreeNode& node);
  const Expr* await(const TreeNode& node);
  Identifier identifier(const TreeNode& node) const;
  Identifier optional_identifier(const TreeNode* node) const {
    return node == nullptr ? Identifier{} : identifier(*node);
  }
  static BinaryOp binary_op(std::string_view sign);

  // targets.cpp
  const Expr* target(const TreeNode& node);
  const Expr* single_target(const TreeNode& node, std::string_view verb);
  const Expr* deleted(const TreeNode& node);

  // strings.cpp
  struct Parts;
  const Expr* strings(const TreeNode& node);
  void add_formatted(const TreeNode& node, const StringStyle& style, Parts& parts);
  void add_field(const TreeNode& node, const StringStyle& style, Parts& parts);
  void add_text(std::string_view text, Origin origin, Parts& parts);

  template <class T>
  T* make(Origin origin) {
    auto node = std::make_unique<T>();
    T* result = node.get();
    result->origin = origin;
    result_.module.nodes.push_back(std::move(node));
    return result;
  }

  std::string_view text(Origin origin) const { return text_.substr(origin.begin, origin.end - origin.begin); }

  std::string_view text_;
  Parsed& result_;
  Scope scope_;
  uint32_t depth_ = 0;
  uint8_t looks_ = 0;  ///< For `heddle_survey_line`.
};

}  // namespace heddle::syntax
