#pragma once

#include <optional>

#include "analysis/arith/facts.h"

/// The simplifier, which is also the prover's first tier: quick, sound and incomplete. It takes int32 and int64
/// arithmetic not to overflow and divisors not to be zero, and leaves floating-point and wrapping arithmetic as it is.
namespace heddle::arith {

/// What becomes of a variable that has one constant value, such as that of a loop of extent 1.
enum class UnitVars : uint8_t { Replace, Keep };

/// An expression of the same type, and of the same value wherever the facts hold. Indices come out as sums by falling
/// stride, `i_0 * 32 + i_1 // 4 % 8 + 1`, inside loads and calls too.
ir::Expr simplify(const ir::Expr& expr, const Facts& facts = {}, UnitVars unit_vars = UnitVars::Replace);
ir::Range simplify(const ir::Range& range, const Facts& facts = {}, UnitVars unit_vars = UnitVars::Replace);

/// Whether the condition simplifies to true. A "no" says nothing: ask the Prover where the answer matters.
bool evidently(const ir::Expr& condition, const Facts& facts = {});
bool evidently_equal(const ir::Expr& a, const ir::Expr& b, const Facts& facts = {});

/// Constants that enclose an integer expression.
Interval bounds_of(const ir::Expr& expr, const Facts& facts = {});

/// `s`, if `expr` is evidently `base + s * var` where neither `base` nor `s` uses `var`.
std::optional<ir::Expr> stride_in(const ir::Expr& expr, const ir::Var& var, const Facts& facts = {});

}  // namespace heddle::arith
