#include "analysis/arith/subspace.h"

#include <algorithm>

#include "analysis/arith/iter_map.h"
#include "analysis/arith/range_of.h"
#include "analysis/arith/relax.h"
#include "analysis/arith/sum.h"
#include "analysis/base/limit.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::arith {
namespace {

using ir::Expr;
using ir::Op;

Expr to_expr(const Term& term, ir::Type type) {
  return ir::cast(type, ir::product(term.factors)) * ir::int_literal(term.coefficient, type);
}

Index only_zero(ir::Type type) { return {ir::int_literal(0, type), ir::range_to(ir::int_literal(1, type))}; }

/// The index whole, on the side whose loops it uses.
DividedIndex undivided(const Index& index, const Cut& cut) {
  const Index zero = only_zero(index.value.type());
  if (ir::uses_any(index.value, cut.inner)) return {zero, index, zero.value};
  if (ir::uses_any(index.value, cut.outer)) return {index, std::nullopt, zero.value};
  return {zero, std::nullopt, index.value};
}

class Divider {
 public:
  Divider(const Cut& cut, UnitVars unit_vars, Prover& prover)
      : cut_(cut), loops_(cut.outer), facts_(cut.facts), unit_vars_(unit_vars), prover_(prover) {
    loops_.insert(loops_.end(), cut.inner.begin(), cut.inner.end());
    result_.outer_predicate = result_.inner_predicate = ir::bool_literal(true);
  }

  std::variant<Division, Straddle> run(std::span<const Index> indices, const Expr& predicate) {
    for (const Expr& condition : ir::conjuncts(predicate)) {
      if (std::optional<Straddle> straddle = divide(condition)) return *straddle;
    }
    facts_ = facts_.assuming(result_.outer_predicate).assuming(result_.inner_predicate);
    for (const Index& index : indices) {
      if (std::optional<Straddle> straddle = divide(index)) return *straddle;
    }
    if (result_.irregularity.empty()) check_independence(indices);
    return std::move(result_);
  }

 private:
  /// An index as three summands.
  struct Parts {
    Expr outer;
    Expr inner;
    Expr rest;
  };

  void irregular(std::string clause) {
    if (result_.irregularity.empty()) result_.irregularity = std::move(clause);
  }

  Expr tidy(const Expr& expr) const { return simplify(expr, cut_.facts, unit_vars_); }

  /// The expression in the first iteration of these loops.
  Expr at_start(Expr expr, std::span<const ir::Var> loops) const {
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      expr = ir::substitute(expr, {{*loop, range_of(*loop, cut_.facts).min}});
    }
    return expr;
  }

  bool is_upper_bound(const Expr& condition) const {
    const bool is_below = condition.is(Op::Lt) || condition.is(Op::Le);
    if (!is_below && !condition.is(Op::Gt) && !condition.is(Op::Ge)) return false;
    const Sum excess = Sum::parse(is_below ? condition[0] - condition[1] : condition[1] - condition[0]);
    return std::all_of(excess.terms().begin(), excess.terms().end(),
                       [&](const Term& term) { return term.coefficient > 0 || !Sum(term).uses_any(loops_); });
  }

  static void add_condition(Expr& predicate, const Expr& condition) {
    predicate = ir::logical_and(predicate, condition);
  }

  std::optional<Straddle> divide(const Expr& condition) {
    if (!cut_.is_straddled_by(condition)) {
      if (ir::uses_any(condition, loops_) && !is_upper_bound(condition)) {
        irregular(concat("the condition ", condition, " is not an upper bound"));
      }
      add_condition(ir::uses_any(condition, cut_.inner) ? result_.inner_predicate : result_.outer_predicate, condition);
      return std::nullopt;
    }
    if (evidently(condition, cut_.facts)) return std::nullopt;
    const Expr outer = at_start(condition, cut_.inner);
    const Expr inner = at_start(condition, cut_.outer);
    const Expr both = ir::logical_and(outer, inner);
    const Expr same = ir::logical_and(ir::logical_or(condition, ir::logical_not(both)),
                                      ir::logical_or(both, ir::logical_not(condition)));
    Verdict verdict = prover_.prove(same, cut_.facts);
    if (!verdict.proved()) {
      return Straddle{.kind = Straddle::Kind::Predicate, .culprit = condition, .witness = std::move(verdict.witness)};
    }
    irregular(concat("the condition ", condition, " uses loops on both sides of the cut"));
    add_condition(result_.outer_predicate, simplify(outer, cut_.facts));
    add_condition(result_.inner_predicate, simplify(inner, cut_.facts));
    return std::nullopt;
  }

  /// Sorts the terms of a sum by side. Empty if one of them straddles the cut.
  std::optional<Parts> sort_terms(const Expr& value) const {
    const Sum sum = Sum::parse(value);
    const Expr zero = ir::int_literal(0, value.type());
    Parts parts{zero, zero, ir::int_literal(sum.constant(), value.type())};
    for (const Term& term : sum.terms()) {
      const Expr summand = to_expr(term, value.type());
      if (cut_.is_straddled_by(summand)) return std::nullopt;
      Expr* part = ir::uses_any(summand, cut_.outer) ? &parts.outer : &parts.rest;
      if (ir::uses_any(summand, cut_.inner)) part = &parts.inner;
      *part = *part + summand;
    }
    return parts;
  }

  std::optional<Straddle> divide(const Index& index) {
    const Expr& value = index.value;
    Straddle straddle{.index = result_.indices.size(), .culprit = value};
    std::optional<Parts> parts = sort_terms(simplify(value, cut_.facts, UnitVars::Keep));
    if (!parts) parts = sort_terms(simplify(value, facts_));
    if (!parts) {
      // Each tile must be the first one, moved.
      const Expr corner = at_start(value, cut_.inner);
      const Expr moved = corner + at_start(value - corner, cut_.outer);
      Verdict verdict = prover_.prove(ir::eq(value, moved), facts_);
      if (verdict.proved()) parts = sort_terms(moved);
      straddle.witness = std::move(verdict.witness);
    }
    std::optional<DividedIndex> divided = parts ? tile(*parts, straddle) : std::nullopt;
    if (!divided) {
      if (cut_.is_straddled_by(value)) return straddle;
      irregular(concat(value, " has no bounds"));
      divided = undivided(index, cut_);
    }
    result_.indices.push_back(std::move(*divided));
    return std::nullopt;
  }

  /// `part / extent`, if that leaves no remainder.
  std::optional<Expr> tile_number(const Expr& part, const Expr& extent) {
    const Sum sum = Sum::parse(part);
    if (const std::optional<Sum> quotient = sum.over(Sum::parse(extent))) {
      Expr result = ir::int_literal(quotient->constant(), part.type());
      for (const Term& term : quotient->terms()) result = result + to_expr(term, part.type());
      return result;
    }
    if (!evidently_equal(ir::floor_mod(part, extent), 0, facts_)) return std::nullopt;
    irregular(concat("the strides in ", part, " are not all multiples of ", extent));
    return simplify(ir::floor_div(part, extent), facts_);
  }

  /// If the parts make no tiles, `straddle` may come to say why.
  std::optional<DividedIndex> tile(const Parts& parts, Straddle& straddle) {
    const ir::Type type = parts.rest.type();
    const std::optional<ir::Range> within = relax(parts.inner, cut_.inner, facts_);
    if (!within || cut_.is_straddled_by(parts.inner + within->min) || ir::uses_any(within->extent, loops_)) return {};
    const Expr extent = ir::cast(type, within->extent);
    const std::optional<Expr> number = tile_number(parts.outer, extent);
    if (!number) {
      const Expr distance = parts.outer - at_start(parts.outer, cut_.outer);
      straddle.kind = Straddle::Kind::Alignment;
      straddle.extent = extent;
      straddle.witness = prover_.prove(ir::eq(ir::floor_mod(distance, extent), 0), facts_).witness;
      return std::nullopt;
    }
    const std::optional<ir::Range> numbers = relax(*number, cut_.outer, facts_);
    if (!numbers) return std::nullopt;
    if (!counts_densely(*number) || !counts_densely(parts.inner)) {
      irregular(concat(straddle.culprit, " does not count up in steps of 1"));
    }

    const Expr shift = parts.rest + numbers->min * extent;
    const Expr first = simplify(shift + within->min, facts_);
    DividedIndex divided{.outer = {tidy(*number - numbers->min), ir::range_to(ir::cast(type, numbers->extent))},
                         .offset = first};
    if (extent.is_int(1)) return divided;
    divided.inner = Index{tidy(parts.inner + shift), {first, extent}};
    divided.offset = ir::int_literal(0, type);
    return divided;
  }

  /// The ranges, and those parts of the predicate that use no other loops than `digits` does.
  Facts facts_about(const Expr& digits) const {
    std::vector<ir::Var> others = loops_;
    std::erase_if(others, [&](const ir::Var& loop) { return ir::uses(digits, loop); });
    Facts facts = cut_.facts;
    for (const Expr& condition : ir::conjuncts(ir::logical_and(result_.outer_predicate, result_.inner_predicate))) {
      if (!ir::uses_any(condition, others)) facts = facts.assuming(condition);
    }
    return facts;
  }

  /// Whether the sum is a mixed-radix number: each stride is the count of the values of the lower digits.
  bool counts_densely(const Expr& value) const {
    const Sum sum = Sum::parse(value);
    std::vector<std::pair<Expr, Expr>> digits;  // Each with its stride.
    for (const Term& term : sum.terms()) {
      const auto moves = [&](const Expr& factor) { return ir::uses_any(factor, loops_); };
      const auto* const digit = std::find_if(term.factors.begin(), term.factors.end(), moves);
      if (digit == term.factors.end() || bounds_of(*digit, facts_).is_point()) continue;
      digits.emplace_back(*digit, to_expr(*term.over({.factors = {*digit}}), value.type()));
    }
    for (Expr lower = ir::int_literal(0, value.type()); !digits.empty();) {
      const std::optional<ir::Range> counted = relax(lower, loops_, facts_about(lower));
      const auto next = std::find_if(digits.begin(), digits.end(), [&](const auto& digit) {
        return counted && evidently_equal(digit.second, counted->extent, facts_);
      });
      if (next == digits.end()) return false;
      lower = lower + next->first * next->second;
      digits.erase(next);
    }
    return true;
  }

  void check_independence(std::span<const Index> indices) {
    for (const ir::Var& loop : loops_) {
      const ir::Range& range = range_of(loop, cut_.facts);
      if (ir::uses_any(range.min, loops_) || ir::uses_any(range.extent, loops_)) {
        return irregular(concat("the range of ", quote(loop.name()), " depends on another loop"));
      }
    }
    std::vector<Expr> values;
    for (const Index& index : indices) values.push_back(index.value);
    const Expr predicate = ir::logical_and(result_.outer_predicate, result_.inner_predicate);
    const std::optional<IterMap> map = IterMap::detect(values, loops_, predicate, cut_.facts);
    if (!map || map->is_onto(prover_) == Truth::Refuted) {
      irregular(concat("(", join(values, ", "), ") is not affine, or does not fill a box"));
    }
  }

  const Cut& cut_;
  std::vector<ir::Var> loops_;
  Facts facts_;  ///< With the predicate, once that is divided.
  UnitVars unit_vars_;
  Prover& prover_;
  Division result_;
};

}  // namespace

bool Cut::is_straddled_by(const Expr& expr) const { return ir::uses_any(expr, outer) && ir::uses_any(expr, inner); }

std::variant<Division, Straddle> divide_subspace(std::span<const Index> indices, const Expr& predicate, const Cut& cut,
                                                 UnitVars unit_vars, Prover& prover) {
  try {
    return Divider(cut, unit_vars, prover).run(indices, predicate);
  } catch (const TooLarge&) {
    throw LimitExceeded("an index is too large to divide");
  }
}

std::optional<Division> divide_trivially(std::span<const Index> indices, const Cut& cut) {
  Division division{.outer_predicate = ir::bool_literal(true), .inner_predicate = ir::bool_literal(true)};
  for (const Index& index : indices) {
    if (cut.is_straddled_by(index.value)) return std::nullopt;
    division.indices.push_back(undivided(index, cut));
  }
  return division;
}

}  // namespace heddle::arith
