#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/ir/expr.h"

/// Constructors of expressions. Like TVM's operators, they convert operands to a common type, and fold literals and
/// identities such as `x * 1`. Operands that do not fit, and division by a literal zero, throw TypeError.
namespace heddle::ir {

/// Throws TypeError if the type cannot hold the value. A floating-point type gives a Float.
Expr int_literal(int64_t value, Type type);
Expr bool_literal(bool value);
Expr float_literal(double value, Type type);
Expr string_literal(std::string text);

/// Throws TypeError unless there is one integer index for each dimension, and only the last is a vector.
Expr load(Buffer buffer, std::span<const Expr> indices, Origin origin = {});
Expr pointer_to(Buffer buffer, Origin origin = {});
Expr call(std::string name, Type type, std::span<const Expr> arguments, Origin origin = {});
/// A scalar is broadcast to a vector type.
Expr cast(Type type, const Expr& value);
Expr binary(Op op, const Expr& a, const Expr& b);
Expr logical_not(const Expr& condition);
Expr bit_not(const Expr& value);
Expr select(const Expr& condition, const Expr& a, const Expr& b);
Expr if_then_else(const Expr& condition, const Expr& a, const Expr& b);
Expr ramp(const Expr& base, const Expr& stride, int lanes);
/// `value` itself if it has that many lanes.
Expr broadcast(const Expr& value, int lanes);
Expr let(const Var& var, const Expr& value, const Expr& body);

/// The same kind of expression over other operands; `expr` itself if they are the same. Folds, and follows a change
/// in the operands' types or lanes, as the constructors do.
Expr with_operands(const Expr& expr, std::span<const Expr> operands);
/// A variable is returned as it is.
Expr with_origin(const Expr& expr, Origin origin);

inline Expr operator+(const Expr& a, const Expr& b) { return binary(Op::Add, a, b); }
inline Expr operator-(const Expr& a, const Expr& b) { return binary(Op::Sub, a, b); }
inline Expr operator*(const Expr& a, const Expr& b) { return binary(Op::Mul, a, b); }
/// `a * -1`, as in TVM.
Expr operator-(const Expr& a);
inline Expr floor_div(const Expr& a, const Expr& b) { return binary(Op::FloorDiv, a, b); }
inline Expr floor_mod(const Expr& a, const Expr& b) { return binary(Op::FloorMod, a, b); }
inline Expr ceil_div(const Expr& a, const Expr& b) { return floor_div(a + (b - 1), b); }
inline Expr minimum(const Expr& a, const Expr& b) { return binary(Op::Min, a, b); }
inline Expr maximum(const Expr& a, const Expr& b) { return binary(Op::Max, a, b); }
inline Expr eq(const Expr& a, const Expr& b) { return binary(Op::Eq, a, b); }
inline Expr ne(const Expr& a, const Expr& b) { return binary(Op::Ne, a, b); }
inline Expr lt(const Expr& a, const Expr& b) { return binary(Op::Lt, a, b); }
inline Expr le(const Expr& a, const Expr& b) { return binary(Op::Le, a, b); }
inline Expr gt(const Expr& a, const Expr& b) { return binary(Op::Gt, a, b); }
inline Expr ge(const Expr& a, const Expr& b) { return binary(Op::Ge, a, b); }
inline Expr logical_and(const Expr& a, const Expr& b) { return binary(Op::And, a, b); }
inline Expr logical_or(const Expr& a, const Expr& b) { return binary(Op::Or, a, b); }

/// The conjunction; true for none.
Expr all_of(std::span<const Expr> conditions);
/// The parts of a conjunction, left to right; none for true.
std::vector<Expr> conjuncts(const Expr& condition);
/// 1 for none.
Expr product(std::span<const Expr> factors);

/// `min <= value and value < min + extent`.
Expr in_range(const Expr& value, const Range& range);
/// [0, extent), in the extent's type.
Range range_to(const Expr& extent);
/// The range that holds only `index`; for a ramp, all that it spans.
Range point_range(const Expr& index);
Region whole_region(const Buffer& buffer);
Region point_region(const Buffer& buffer, std::span<const Expr> indices);

}  // namespace heddle::ir
