#include "analysis/proof/reducer.h"

#include <cmath>

#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"

namespace heddle::proof {
namespace {

using ir::Expr;
using ir::Op;

/// `term`, if `step` is `state op term` in some association.
Expr term_of(const Expr& step, const ir::Var& state, Op op) {
  if (op == Op::Add && (step.is(Op::IfThenElse) || step.is(Op::Select)) && !ir::uses(step[0], state)) {
    const auto side = [&](const Expr& value) {
      return value.same(state) ? ir::int_literal(0, state.type()) : term_of(value, state, op);
    };
    const Expr a = side(step[1]);
    const Expr b = side(step[2]);
    return a.defined() && b.defined() ? ir::if_then_else(step[0], a, b) : Expr();
  }
  const bool subtracts = op == Op::Add && step.is(Op::Sub);
  if (!step.is(op) && !subtracts) return {};
  const size_t side = ir::uses(step[0], state) ? 0 : 1;
  if (ir::uses(step[1 - side], state) || (subtracts && side == 1)) return {};
  Expr other = subtracts ? ir::int_literal(0, state.type()) - step[1] : step[1 - side];
  if (step[side].same(state)) return other;
  const Expr inner = term_of(step[side], state, op);
  return inner.defined() ? ir::binary(op, inner, other) : Expr();
}

}  // namespace

Expr as_extremum(const Expr& expr) {
  if ((!expr.is(Op::Select) && !expr.is(Op::IfThenElse)) || expr[0].op() < Op::Lt || expr[0].op() > Op::Ge) return expr;
  const bool takes_first = ir::equal(expr[0][0], expr[1]) && ir::equal(expr[0][1], expr[2]);
  if (!takes_first && !(ir::equal(expr[0][0], expr[2]) && ir::equal(expr[0][1], expr[1]))) return expr;
  const bool first_is_greater = expr[0].is(Op::Gt) || expr[0].is(Op::Ge);
  return ir::binary(takes_first == first_is_greater ? Op::Max : Op::Min, expr[1], expr[2]);
}

bool is_idempotent(Op op) {
  return op == Op::Min || op == Op::Max || op == Op::And || op == Op::Or || op == Op::BitAnd || op == Op::BitOr;
}

bool is_reorderable(Op op) { return op == Op::Add || op == Op::Mul || op == Op::BitXor || is_idempotent(op); }

bool is_identity(const Expr& value, Op op) {
  if (!value.is(Op::Int) && !value.is(Op::Float)) return false;
  if (op == Op::Min || op == Op::Max) {
    if (value.is(Op::Int)) return value.is_int(op == Op::Min ? value.type().max_value() : value.type().min_value());
    return std::isinf(value.float_value()) && (value.float_value() > 0) == (op == Op::Min);
  }
  const int wanted = op == Op::Mul || op == Op::And ? 1 : -static_cast<int>(op == Op::BitAnd);
  return value.is(Op::Int) ? value.is_int(wanted) : value.float_value() == wanted;
}

std::optional<PlainStep> plain_step(const Fold& fold) {
  if (fold.steps.size() != 1) return std::nullopt;
  const Expr step = as_extremum(fold.steps[0]);
  const Op op = is_reorderable(step.op()) ? step.op() : Op::Add;
  const Expr term = term_of(step, fold.accumulators[0], op);
  return term.defined() ? std::optional(PlainStep{op, term}) : std::nullopt;
}

}  // namespace heddle::proof
