#include "analysis/arith/facts.h"

#include <algorithm>

#include "analysis/arith/algebra.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/visit.h"

namespace heddle::arith {
namespace {

using ir::Expr;
using ir::Op;

/// Conditions past this many still bind the prover's witnesses, but the simplifier does not use them.
constexpr size_t kMaxKnown = 64;

void learn_nonnegative(const Sum& slack, Algebra& algebra, Facts::Knowledge& knowledge) {
  if (knowledge.nonnegative.size() >= kMaxKnown || slack.is_constant()) return;
  const Sum tight = algebra.tighten(slack);
  knowledge.nonnegative.push_back(tight);
  // What bounds a quotient bounds its dividend: `x // 4 < 3` is `x < 12`.
  for (const Term& term : tight.terms()) {
    const Expr* quotient = term.sole(Op::FloorDiv);
    if (quotient == nullptr || std::abs(term.coefficient) != 1 || (*quotient)[1].as_int() <= 0) continue;
    const int64_t divisor = *(*quotient)[1].as_int();
    const Sum dividend = Sum::parse((*quotient)[0]);
    const Sum rest = (tight - Sum(term)) * divisor;
    learn_nonnegative(term.coefficient > 0 ? rest + dividend : rest + divisor - 1 - dividend, algebra, knowledge);
    return;
  }
}

void learn(const Expr& condition, Algebra& algebra, Facts::Knowledge& knowledge) {
  const bool compares_indices = ir::is_comparison(condition.op()) && condition[0].type().is_index();
  if (compares_indices) {
    const Sum slack = algebra.slack_of(condition);
    if (!condition.is(Op::Ne)) learn_nonnegative(slack, algebra, knowledge);
    if (condition.is(Op::Eq)) learn_nonnegative(-slack, algebra, knowledge);
    if (!condition.is(Op::Ne)) return;
    if (algebra.nonnegative(slack)) return learn_nonnegative(slack - 1, algebra, knowledge);
    if (algebra.nonnegative(-slack)) return learn_nonnegative(-slack - 1, algebra, knowledge);
  }
  if (knowledge.truths.size() < kMaxKnown) knowledge.truths.push_back(algebra.simplify(condition));
}

}  // namespace

struct Facts::Link {
  Bound bound;
  std::shared_ptr<const Link> outer;
};

Facts Facts::with_bound(Bound bound) const {
  bound.level = innermost_ ? innermost_->bound.level + 1 : 0;
  Facts result = *this;
  result.innermost_ = std::make_shared<const Link>(Link{std::move(bound), innermost_});
  return result;
}

Facts Facts::with_size(const ir::Var& size) const {
  const Expr one = ir::int_literal(1, size.type());
  return with_bound({.var = size, .range = {one, {}}, .first = one, .interval = {1, size.type().max_value()}});
}

Facts Facts::with_range(const ir::Var& var, const ir::Range& range) const {
  if (!var.type().is_integer() || !var.type().is_scalar()) return *this;
  if (!ir::is_pure(range.min) || !ir::is_pure(range.extent)) {
    // Of a loop whose end is loaded from memory, the start is still known.
    const Expr from_start = ir::is_pure(range.min) ? ir::le(range.min, var) : ir::bool_literal(true);
    return assuming(from_start).incomplete();
  }
  Bound bound{.var = var, .range = range};
  bool may_be_empty = false;
  try {
    Algebra algebra(*this, UnitVars::Replace, Algebra::Depth::Shallow);
    const Sum first = algebra.sum_of(range.min);
    const Sum steps = algebra.sum_of(range.extent) - 1;
    const Sum last = algebra.recombine(first + steps, var.type());
    const ir::Type type = var.type().is_index() ? var.type() : ir::kInt64;
    bound.first = algebra.to_expr(first, type);
    bound.last = steps.is_zero() ? bound.first : algebra.to_expr(last, type);
    bound.interval.lo = algebra.bounds(first).lo;
    bound.interval.hi = std::max(algebra.bounds(last).hi, bound.interval.lo);
    may_be_empty = algebra.bounds(steps).lo < 0 && !steps.is_constant();
  } catch (const TooLarge&) {
    return assuming(ir::in_range(var, range)).incomplete();
  }
  if (ir::uses(bound.first, var) || ir::uses(bound.last, var)) return incomplete();
  return (may_be_empty ? assuming(ir::lt(0, range.extent)) : *this).with_bound(std::move(bound));
}

Facts Facts::with_value(const ir::Var& var, const Expr& value) const {
  if (!var.type().is_integer() || !var.type().is_scalar() || !value.type().is_scalar()) return *this;
  // A variable that holds loaded data simply has no range. That alone keeps claims about it from being refuted.
  if (!ir::is_pure(value)) return *this;
  return with_range(var, {ir::cast(var.type(), value), ir::int_literal(1, var.type())});
}

Facts Facts::assuming(const Expr& condition) const {
  if (!condition.defined() || condition.is_true()) return *this;
  if (condition.type() != ir::kBool) return incomplete();
  auto known = std::make_shared<Knowledge>(knowledge());
  Algebra algebra(*this, UnitVars::Replace, Algebra::Depth::Shallow);
  for (const Expr& part : ir::conjuncts(condition.is(Op::Not) ? negation_of(condition[0]) : condition)) {
    if (!ir::is_pure(part)) {
      known->complete = false;
      continue;
    }
    known->conditions.push_back(part);
    try {
      learn(part, algebra, *known);
    } catch (const TooLarge&) {
      continue;  // The prover still has the condition.
    }
  }
  Facts result = *this;
  result.knowledge_ = std::move(known);
  return result;
}

Facts Facts::incomplete() const {
  auto known = std::make_shared<Knowledge>(knowledge());
  known->complete = false;
  Facts result = *this;
  result.knowledge_ = std::move(known);
  return result;
}

bool Facts::is_complete() const { return knowledge().complete; }

const Facts::Bound* Facts::find(const ir::Var& var) const {
  for (const Link* link = innermost_.get(); link != nullptr; link = link->outer.get()) {
    if (link->bound.var == var) return &link->bound;
  }
  return nullptr;
}

std::vector<Facts::Bound> Facts::bounds() const {
  std::vector<Bound> result;
  for (const Link* link = innermost_.get(); link != nullptr; link = link->outer.get()) {
    if (find(link->bound.var) == &link->bound) result.push_back(link->bound);
  }
  std::reverse(result.begin(), result.end());
  return result;
}

std::vector<Expr> Facts::conditions() const { return knowledge().conditions; }

const Facts::Knowledge& Facts::knowledge() const {
  static const Knowledge kNothing;
  return knowledge_ ? *knowledge_ : kNothing;
}

}  // namespace heddle::arith
