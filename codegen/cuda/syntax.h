#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "analysis/ir/expr.h"
#include "analysis/lower/warp_ops.h"

/// How CUDA spells types, literals and operations on single values.
namespace heddle::codegen::cuda {

/// Tightest first.
enum class Precedence : uint8_t { Primary, Unary, Product, Sum, Bitwise, Comparison, And, Or, Conditional };

struct Code {
  std::string text;
  Precedence precedence = Precedence::Primary;

  /// In parentheses, if it binds less tightly than `loosest`.
  std::string within(Precedence loosest) const { return precedence > loosest ? "(" + text + ")" : text; }
};

/// Remembers which headers and helpers the code that it gave out needs.
class Syntax {
 public:
  /// A vector is one of CUDA's own, or else an aligned array.
  std::string type(ir::Type type);
  Code literal(const ir::Expr& literal);
  Code cast(const Code& value, ir::Type from, ir::Type to);
  /// Not `//` or `%` on floats. With `Op::FloorDiv` and `Op::FloorMod`, the operands may be negative.
  Code binary(ir::Op op, ir::Type type, const Code& a, const Code& b);
  Code negate(ir::Type type, const Code& value);
  Code invert(ir::Type type, const Code& value);
  static Code conditional(const Code& condition, const Code& a, const Code& b);
  /// An intrinsic that `expand` leaves as it is.
  Code intrinsic(const std::string& name, ir::Type result, ir::Type argument, std::span<const Code> arguments);
  /// `op` on two lanes of a 16-bit float at once, as a value of the type `pair`; none if there is no such instruction.
  std::optional<Code> packed(ir::Op op, ir::Type type, std::span<const Code> a, std::span<const Code> b);
  std::string pair(ir::Type type);
  /// A value as an extern function takes it: four bytes in a word, and two halves in CUDA's pair, as in TVM.
  Code argument(ir::Type type, const std::string& value);
  /// The function that is `__dp4a` for factors of those types.
  std::string dot_of_bytes(ir::Type a, ir::Type b);
  /// `operands` are those of the operation's call.
  Code exchange(lower::LaneOp::Kind kind, ir::Type type, std::span<const Code> operands);
  /// A name of CUDA's interface to the tensor cores.
  std::string wmma(std::string_view name);
  /// Adds a function to the preamble, unless it is there.
  void define(std::string function) { functions_.insert(std::move(function)); }
  /// The same for a script's own source.
  void import(const std::string& source) { imports_.insert(source); }

  static Code lane(const std::string& vector, ir::Type type, int number);
  std::string vector(ir::Type type, std::span<const Code> lanes);

  /// The includes and helpers that are needed, each followed by an empty line.
  std::string preamble() const;

 private:
  enum class Need : uint8_t { Float16, BFloat16, Wmma, Vector, FloorDiv, FloorMod, BitCast };

  Code c_cast(ir::Type to, const Code& value);
  /// C++ computes in `int` what is narrower than that.
  Code narrowed(ir::Type type, const Code& value);
  Code math(const std::string& name, ir::Type type, std::span<const Code> arguments);
  Code count_bits(const std::string& name, ir::Type type, const Code& value);

  std::set<Need> needs_;
  std::set<std::string> functions_;
  std::set<std::string> imports_;
};

}  // namespace heddle::codegen::cuda
