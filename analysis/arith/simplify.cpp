#include "analysis/arith/simplify.h"

#include "analysis/arith/algebra.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"

namespace heddle::arith {

using ir::Expr;

Expr simplify(const Expr& expr, const Facts& facts, UnitVars unit_vars) {
  return Algebra(facts, unit_vars).simplify(expr);
}

ir::Range simplify(const ir::Range& range, const Facts& facts, UnitVars unit_vars) {
  Algebra algebra(facts, unit_vars);
  return {algebra.simplify(range.min), algebra.simplify(range.extent)};
}

bool evidently(const Expr& condition, const Facts& facts) {
  if (!condition.is(ir::Op::And)) return simplify(condition, facts).is_true();
  return evidently(condition[0], facts) && evidently(condition[1], facts);
}

bool evidently_equal(const Expr& a, const Expr& b, const Facts& facts) {
  if (ir::equal(a, b)) return true;
  if (a.type().is_index() && b.type().is_index()) return evidently(ir::eq(a, b), facts);
  return ir::equal(simplify(a, facts), simplify(b, facts));
}

Interval bounds_of(const Expr& expr, const Facts& facts) {
  try {
    Algebra algebra(facts);
    return algebra.bounds(algebra.sum_of(expr));
  } catch (const TooLarge&) {
    return {};
  }
}

std::optional<Expr> stride_in(const Expr& expr, const ir::Var& var, const Facts& facts) {
  try {
    Algebra algebra(facts, UnitVars::Keep);
    const Sum sum = algebra.sum_of(expr);
    const Sum stride = sum.cofactor(var);
    if (stride.uses_any({&var, 1}) || (sum - stride * Sum::of_atom(var)).uses_any({&var, 1})) return std::nullopt;
    return algebra.to_expr(stride, expr.type().is_index() ? expr.type() : ir::kInt64);
  } catch (const TooLarge&) {
    return std::nullopt;
  }
}

}  // namespace heddle::arith
