/// The order of sums whose bounds are symbolic: conditions are added in, and atoms eliminated from the innermost out.

#include <algorithm>
#include <tuple>

#include "analysis/arith/algebra.h"

namespace heddle::arith {
namespace {

using ir::Expr;
using ir::Op;

/// The steps that one question may take.
constexpr int kFuel = 48;

/// The terms and the constant that both have.
Sum common_part(const Sum& a, const Sum& b) {
  Sum common = a.constant() == b.constant() ? a.constant() : 0;
  for (const Term& term : a.terms()) {
    if (b.coefficient_of(term) == term.coefficient) common += Sum(term);
  }
  return common;
}

}  // namespace

bool Algebra::nonnegative(const Sum& sum) {
  if (sum.is_constant()) return sum.constant() >= 0;
  fuel_ = kFuel;
  try {
    return derive_nonnegative(sum, 0);
  } catch (const TooLarge&) {
    return false;
  }
}

/// Uses only the conditions from `first_condition` on, so that each set of them is tried once.
bool Algebra::derive_nonnegative(const Sum& sum, size_t first_condition) {
  const Interval values = bounds(sum);
  if (values.lo >= 0) return true;
  if (values.hi < 0 || --fuel_ < 0) return false;
  const std::vector<Sum>& known = facts_.knowledge().nonnegative;
  if (eliminate(sum, known.size())) return true;
  for (size_t i = first_condition; i < known.size(); ++i) {
    // A multiple of an integer is not negative if it is above minus the factor.
    const std::optional<Combination> above = cancel_by_adding(-sum, known[i]);
    if (above && derive_nonnegative(Sum(above->scale - 1) - above->sum, i + 1)) return true;
  }
  return first_condition < known.size() && eliminate(sum, first_condition);
}

/// Replaces the innermost atom by the bound that makes the sum least.
bool Algebra::eliminate(const Sum& sum, size_t first_condition) {
  const Expr* atom = nullptr;
  std::tuple<int, uint32_t> innermost;
  bool intervals_are_exact = true;
  for (const Term& term : sum.terms()) {
    for (const Expr& factor : term.factors) {
      const Facts::Bound* bound = factor.is(Op::Var) ? facts_.find(factor.var()) : nullptr;
      const bool is_box = factor.is(Op::Var) && (bound == nullptr || !bound->last.defined() ||
                                                 (bound->first.is(Op::Int) && bound->last.is(Op::Int)));
      intervals_are_exact = intervals_are_exact && is_box && term.factors.size() == 1;
      const std::tuple place(level_of(factor), factor.size());
      if (atom == nullptr || place > innermost) std::tie(atom, innermost) = std::tuple(&factor, place);
    }
  }
  if (atom == nullptr || intervals_are_exact) return false;

  const auto holds = [&](const Sum& other) { return derive_nonnegative(other, first_condition); };
  const Sum scale = sum.cofactor(*atom);
  const Sum rest = sum - scale * Sum::of_atom(*atom);
  const bool rising = holds(scale);
  if (!rising && !holds(-scale)) return false;
  const auto holds_at = [&](const Sum& value) { return holds(rest + scale * value); };
  const auto operand = [&](size_t index) { return Sum::parse((*atom)[index]); };

  if (const Facts::Bound* bound = atom->is(Op::Var) ? facts_.find(atom->var()) : nullptr) {
    const Expr& end = rising ? bound->first : bound->last;
    return end.defined() && holds_at(Sum::parse(end));
  }
  if (atom->type().is_index() && (atom->is(Op::Min) || atom->is(Op::Max))) {
    if (atom->is(Op::Min) == rising) return holds_at(operand(0)) && holds_at(operand(1));
    return holds_at(operand(0)) || holds_at(operand(1));
  }
  if (atom->type().is_index() && atom->is(Op::FloorDiv) && holds(operand(1))) {
    // d * (x // d) is from x - d + 1 to x.
    const Sum divisor = operand(1);
    return holds(rest * divisor + scale * (rising ? operand(0) - divisor + 1 : operand(0)) + divisor - 1);
  }
  if (atom->type().is_index() && atom->is(Op::FloorMod) && !rising && holds(operand(1))) {
    if (holds_at(operand(1) - 1) || (holds(operand(0)) && holds_at(operand(0)))) return true;
  }
  const Interval values = atom_bounds(*atom);
  return rising ? values.has_lo() && holds_at(values.lo) : values.has_hi() && holds_at(values.hi);
}

Sum Algebra::extremum(Op op, const Sum& a, const Sum& b, ir::Type type) {
  const Sum gap = recombine(a - b, type);
  if (nonnegative(gap)) return op == Op::Min ? b : a;
  if (nonnegative(-gap)) return op == Op::Min ? a : b;
  const Sum common = common_part(a, b);
  const Sum x = a - common;
  const Sum y = b - common;
  const auto rank = [&](const Sum& sum) { return std::tuple(sum.weight(), to_expr(sum, ir::kInt64).hash()); };
  return common + (rank(x) < rank(y) ? make_atom(op, x, y, type) : make_atom(op, y, x, type));
}

}  // namespace heddle::arith
