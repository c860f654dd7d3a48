#include "analysis/arith/iter_map.h"

#include <algorithm>
#include <tuple>

#include "analysis/arith/algebra.h"
#include "analysis/arith/relax.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::arith {
namespace {

using ir::Expr;
using ir::Op;

bool is_quasi_affine(const Sum& sum, std::span<const ir::Var> loops) {
  for (const Term& term : sum.terms()) {
    int moving = 0;
    for (const Expr& factor : term.factors) {
      if (!ir::uses_any(factor, loops)) continue;
      const bool is_digit = (factor.is(Op::FloorDiv) || factor.is(Op::FloorMod)) && !ir::uses_any(factor[1], loops) &&
                            is_quasi_affine(Sum::parse(factor[0]), loops);
      if (++moving > 1 || (!factor.is(Op::Var) && !is_digit)) return false;
    }
  }
  return true;
}

/// Solves `index == value` for the loops, by reading sums as digits and joining quotients with their remainders. A
/// digit that no index has is taken to be 0.
class Inverter {
 public:
  /// `inside` has the loops and the predicate; `outside` has the ranges of the variables that the values use.
  Inverter(std::span<const ir::Var> loops, const Facts& inside, Facts outside)
      : loops_(loops), algebra_(inside), outside_(std::move(outside)) {}

  void equate(const Sum& index, Expr value) {
    const std::vector<Digit> digits = digits_of(index);
    Sum lower = index;
    for (const Digit& digit : digits) lower -= digit.stride * Sum::of_atom(digit.atom);
    value = value - to_expr(lower, value);
    lower = index - lower;
    for (const Digit& digit : digits) value = value - to_expr(digit.stride, value) * digit.start();

    for (const Digit& digit : digits) {
      lower -= digit.stride * Sum::of_atom(digit.atom);
      const Expr step = to_expr(digit.rising ? digit.stride : -digit.stride, value);
      Expr count = ir::floor_div(value, step);
      // Where the digits overlap, as in `i + j`, the higher one takes as much as it can.
      const std::optional<ir::Range> reach = relax(to_expr(lower, value), loops_, algebra_.facts());
      if (reach && evidently(ir::gt(reach->extent, step), outside_)) count = ir::minimum(count, digit.range.extent - 1);
      record(digit.atom, simplify(digit.rising ? digit.start() + count : digit.start() - count, outside_));
      value = simplify(value - count * step, outside_);
    }
  }

  ir::VarMap finish() {
    while (!pending_.empty()) {
      if (!join_known_digits()) assume_missing_digit();
    }
    for (const ir::Var& loop : loops_) {
      if (!solved_.contains(loop)) solved_[loop] = ir::substitute(algebra_.facts().find(loop)->range.min, solved_);
    }
    return std::move(solved_);
  }

 private:
  struct Digit {
    Expr atom;
    Sum stride;
    bool rising = true;
    ir::Range range;

    /// The atom's value where the digit adds least.
    Expr start() const { return rising ? range.min : range.min + range.extent - 1; }
  };

  /// A quotient or remainder, and its value.
  struct Known {
    Expr atom;
    Expr value;

    Sum dividend() const { return Sum::parse(atom[0]); }
    Sum divisor() const { return Sum::parse(atom[1]); }
  };

  Expr to_expr(const Sum& sum, const Expr& like) { return algebra_.to_expr(sum, like.type()); }

  /// By falling stride.
  std::vector<Digit> digits_of(const Sum& index) {
    std::vector<Digit> digits;
    for (const Term& term : index.terms()) {
      for (const Expr& atom : term.factors) {
        const auto is_atom = [&](const Digit& digit) { return ir::equal(digit.atom, atom); };
        if (!ir::uses_any(atom, loops_) || std::any_of(digits.begin(), digits.end(), is_atom)) continue;
        const std::optional<ir::Range> range = relax(atom, loops_, algebra_.facts());
        const Sum stride = index.cofactor(atom);
        if (range) digits.push_back({atom, stride, algebra_.nonnegative(stride), *range});
      }
    }
    const auto rank = [](const Digit& digit) {
      const Term lead = digit.stride.leading();
      return std::tuple(lead.factors.size(), std::abs(lead.coefficient));
    };
    std::stable_sort(digits.begin(), digits.end(), [&](const Digit& a, const Digit& b) { return rank(a) > rank(b); });
    return digits;
  }

  void record(const Expr& atom, const Expr& value) {
    if (atom.is(Op::Var)) {
      solved_.try_emplace(atom.var(), ir::cast(atom.type(), value));
    } else if (find(atom) == nullptr) {
      known_.push_back({atom, value});
      pending_.push_back(known_.back());
    }
  }

  const Known* find(const Expr& atom) const {
    const auto found =
        std::find_if(known_.begin(), known_.end(), [&](const Known& k) { return ir::equal(k.atom, atom); });
    return found == known_.end() ? nullptr : &*found;
  }

  /// The sum over the indices' values, if those of all its atoms are known.
  std::optional<Expr> value_of(const Sum& sum, const Expr& like) {
    Expr result = to_expr(sum.constant(), like);
    for (const Term& term : sum.terms()) {
      Expr part = to_expr(term.coefficient, like);
      for (const Expr& atom : term.factors) {
        const Known* known = find(atom);
        const Expr value = known != nullptr ? known->value : ir::substitute(atom, solved_);
        if (ir::uses_any(value, loops_)) return std::nullopt;
        part = value * part;
      }
      result = result + part;
    }
    return result;
  }

  /// Takes the digit off the list, and solves for its dividend.
  void resolve(size_t index, const Expr& quotient, const Expr& remainder) {
    const Known digit = pending_[index];
    pending_.erase(pending_.begin() + static_cast<ptrdiff_t>(index));
    equate(digit.dividend(), simplify(quotient * digit.atom[1] + remainder, outside_));
  }

  bool join_known_digits() {
    for (size_t i = 0; i < pending_.size(); ++i) {
      const Known digit = pending_[i];
      if (!digit.atom.is(Op::FloorMod)) continue;
      const Sum quotient = algebra_.floor_div(digit.dividend(), digit.divisor(), digit.value.type());
      if (const std::optional<Expr> value = value_of(quotient, digit.value)) {
        resolve(i, *value, digit.value);
        return true;
      }
    }
    return false;
  }

  /// Remainders go first, the highest digit of a number before the lower ones, which may then follow from it.
  void assume_missing_digit() {
    const auto rank = [&](const Known& digit) {
      const Interval values = algebra_.bounds(digit.dividend());
      return std::tuple(digit.atom.is(Op::FloorDiv), (values + -values).hi, -int64_t{digit.atom.size()});
    };
    const auto next =
        std::min_element(pending_.begin(), pending_.end(), [&](auto& a, auto& b) { return rank(a) < rank(b); });
    const size_t index = next - pending_.begin();
    const Known digit = *next;
    const std::optional<ir::Range> dividend = relax(digit.atom[0], loops_, algebra_.facts());
    const Expr least = dividend ? dividend->min : 0;
    if (digit.atom.is(Op::FloorDiv)) {
      return resolve(index, digit.value, ir::maximum(least - digit.value * digit.atom[1], 0));
    }
    // `x % 4` beside `x // 12` lacks only the digit between them.
    for (const Known& other : known_) {
      const bool is_above = other.atom.is(Op::FloorDiv) && ir::equal(other.atom[0], digit.atom[0]);
      if (const std::optional<Sum> times = is_above ? other.divisor().over(digit.divisor()) : std::nullopt) {
        return resolve(index, other.value * to_expr(*times, digit.value), digit.value);
      }
    }
    resolve(index, ir::ceil_div(least - digit.value, digit.atom[1]), digit.value);
  }

  std::span<const ir::Var> loops_;
  Algebra algebra_;
  Facts outside_;
  ir::VarMap solved_;
  std::vector<Known> known_;
  std::vector<Known> pending_;
};

/// `facts`, with the outputs running over the box, and with the parts of the predicate that no loop changes.
Facts over_box(Facts facts, std::span<const ir::Var> outputs, std::span<const ir::Range> box, const Expr& predicate,
               std::span<const ir::Var> loops) {
  for (const Expr& part : ir::conjuncts(predicate)) {
    if (!ir::uses_any(part, loops)) facts = facts.assuming(part);
  }
  for (size_t i = 0; i < outputs.size(); ++i) facts = facts.with_range(outputs[i], box[i]);
  return facts;
}

}  // namespace

std::optional<IterMap> IterMap::detect(std::span<const Expr> indices, std::span<const ir::Var> loops,
                                       const Expr& predicate, const Facts& facts) {
  IterMap map;
  map.indices_.assign(indices.begin(), indices.end());
  map.loops_.assign(loops.begin(), loops.end());
  map.predicate_ = predicate.defined() ? predicate : ir::bool_literal(true);
  map.facts_ = facts;
  if (std::any_of(loops.begin(), loops.end(), [&](const ir::Var& loop) { return facts.find(loop) == nullptr; })) {
    return std::nullopt;
  }
  try {
    // Twice, since one part may simplify another, as it does the indices: `f % 8 < 3 and f // 8 < 1` is `f < 3`.
    const Facts inside = facts.assuming(map.predicate_).assuming(map.predicate_);
    Algebra algebra(inside);
    std::vector<Sum> sums;
    for (const Expr& index : indices) {
      sums.push_back(algebra.sum_of(index));
      const std::optional<ir::Range> range = relax(index, loops, inside);
      if (!range || !is_quasi_affine(sums.back(), loops)) return std::nullopt;
      map.box_.push_back(*range);
      map.outputs_.emplace_back("index", range->extent.type());
    }
    Inverter inverter(loops, inside, over_box(facts, map.outputs_, map.box_, map.predicate_, loops));
    for (size_t i = 0; i < sums.size(); ++i) inverter.equate(sums[i], map.outputs_[i]);
    map.inverse_ = inverter.finish();
  } catch (const TooLarge&) {
    return std::nullopt;
  }
  return map;
}

Truth IterMap::is_onto(Prover& prover) const {
  Expr claim = predicate_;
  for (const ir::Var& loop : loops_) claim = ir::logical_and(claim, ir::in_range(loop, facts_.find(loop)->range));
  for (size_t i = 0; i < indices_.size(); ++i) claim = ir::logical_and(claim, ir::eq(indices_[i], outputs_[i]));
  const Facts outside = over_box(facts_, outputs_, box_, predicate_, loops_);
  const Verdict inverse_reaches = prover.prove(ir::substitute(claim, inverse_), outside);
  if (!inverse_reaches.refuted()) return inverse_reaches.truth;

  // The inverse misses a point. That is a hole only if no other iteration reaches it either.
  Facts at_point = outside.assuming(predicate_);
  Assignment point;
  for (const auto& entry : inverse_reaches.witness) {
    if (!ir::uses_any(entry.first, loops_)) point.push_back(entry);
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (evaluate(outputs_[i], point)) continue;
    const std::optional<int64_t> any = evaluate(box_[i].min, point);
    if (!any) return Truth::Unknown;
    point.emplace_back(outputs_[i], *any);
  }
  for (const auto& [var, value] : point) at_point = at_point.assuming(ir::eq(var, value));
  Expr elsewhere = ir::bool_literal(false);
  for (size_t i = 0; i < indices_.size(); ++i) {
    // Nor is it one if the box is too wide: each index must get to the point, or past it, from both sides.
    for (const Op side : {Op::Lt, Op::Gt}) {
      if (!prover.prove(ir::binary(side, indices_[i], outputs_[i]), at_point).refuted()) return Truth::Unknown;
    }
    elsewhere = ir::logical_or(elsewhere, ir::ne(indices_[i], outputs_[i]));
  }
  return prover.prove(elsewhere, at_point).proved() ? Truth::Refuted : Truth::Unknown;
}

Verdict IterMap::is_injective(Prover& prover) const {
  const Facts first = facts_.assuming(predicate_);
  if (evidently(round_trip(), first)) return {.truth = Truth::Proved};

  ir::VarMap others;
  Facts both = first;
  Expr same_iteration = ir::bool_literal(true);
  for (const ir::Var& loop : loops_) {
    const ir::Var other = loop.fresh();
    both = both.with_range(other, ir::substitute(facts_.find(loop)->range, others));
    others[loop] = other;
    same_iteration = ir::logical_and(same_iteration, ir::eq(loop, other));
  }
  both = both.assuming(ir::substitute(predicate_, others));
  for (const Expr& index : indices_) both = both.assuming(ir::eq(index, ir::substitute(index, others)));
  return prover.prove(same_iteration, both);
}

ir::VarMap IterMap::inverse(std::span<const Expr> values) const {
  ir::VarMap given;
  for (size_t i = 0; i < outputs_.size(); ++i) given[outputs_[i]] = values[i];
  ir::VarMap result;
  for (const ir::Var& loop : loops_) result[loop] = ir::substitute(inverse_.at(loop), given);
  return result;
}

bool IterMap::inverse_is_exact(Prover& prover) const {
  return prover.prove(round_trip(), facts_.assuming(predicate_)).proved();
}

Expr IterMap::round_trip() const {
  const ir::VarMap back = inverse(indices_);
  Expr claim = ir::bool_literal(true);
  for (const ir::Var& loop : loops_) claim = ir::logical_and(claim, ir::eq(back.at(loop), loop));
  return claim;
}

}  // namespace heddle::arith
