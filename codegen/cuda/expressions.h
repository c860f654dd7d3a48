#pragma once

#include <unordered_map>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "analysis/arith/facts.h"
#include "analysis/ir/stmt.h"
#include "codegen/cuda/names.h"
#include "codegen/cuda/syntax.h"
#include "codegen/cuda/text.h"

namespace heddle::codegen::cuda {

/// Writes the expressions of one kernel. A vector is loaded and stored whole, and computed lane by lane; the
/// statements that this needs go to the kernel's text. Throws Fault.
class ExprWriter {
 public:
  /// No name that it gives out hides a function that `body` calls.
  ExprWriter(Syntax& syntax, Text& text, const ir::Stmt& body);

  /// Where the writer is: what is known there, and what to blame.
  arith::Facts facts;
  Origin origin;

  std::string declare(const ir::Var& var);
  std::string declare(const ir::Buffer& buffer);
  std::string temporary(std::string_view name) { return names_.declare(name); }
  /// Indents what `body` writes, and then frees the names that it declared.
  void scope(llvm::function_ref<void()> body);

  Code scalar(const ir::Expr& expr);
  /// For a place where C++ widens the value by itself.
  Code unwidened(const ir::Expr& expr);
  /// The value as one C++ expression, whether it is a scalar or a vector.
  std::string whole(const ir::Expr& expr);
  /// A statement that drops the value, if there is one.
  void evaluate(const ir::Expr& expr);
  void define(const ir::Var& var, const ir::Expr& value);
  /// Puts a pure scalar into a constant, which stands for it until the scope ends. It is not named a second time.
  void abbreviate(std::string_view name, const ir::Expr& value);
  void store(const ir::Store& store);
  std::string element(const ir::Buffer& buffer, const Code& index) const;

 private:
  using Lanes = std::vector<Code>;

  Lanes lanes(const ir::Expr& expr);
  Lanes lanes_of(const ir::Expr& expr);
  Code lane(const ir::Expr& expr, std::span<const Code> operands, int number);
  Lanes binary(const ir::Expr& expr);
  Code unsigned_division(const ir::Expr& expr);
  Lanes load(const ir::Expr& expr);
  Lanes let(const ir::Expr& expr);
  Lanes choice(const ir::Expr& expr);
  Code extern_call(const ir::Expr& expr);
  Code argument(const ir::Expr& expr);
  /// Each two lanes by one instruction; empty if there is none.
  Lanes packed(const ir::Expr& expr, const Lanes& a, const Lanes& b);
  Code exchange(const lower::LaneOp& op, ir::Type type);
  /// A constant that holds the value, and its lanes.
  Lanes named(std::string_view name, ir::Type type, const std::string& value);
  /// For a value that stands in a scalar expression, which may not always be evaluated: the statements that it needs
  /// go into a lambda.
  std::string in_place(const ir::Expr& vector);
  /// Null if there is none in scope.
  const Code* abbreviation_of(const ir::Expr& expr) const;
  std::string vector_at(const ir::Buffer& buffer, const ir::Expr& ramp, std::string_view qualifier);
  bool is_never_negative(const ir::Expr& expr) const;

  Syntax& syntax_;
  Text& text_;
  Names names_;
  std::unordered_map<ir::Var, std::string> vars_;
  std::unordered_map<ir::Buffer, std::string> buffers_;
  std::vector<std::pair<ir::Expr, Code>> abbreviations_;
};

}  // namespace heddle::codegen::cuda
