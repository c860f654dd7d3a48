#include "analysis/proof/preimage.h"

#include "analysis/arith/simplify.h"
#include "analysis/base/limit.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::proof {

using ir::Expr;

Expr Solution::operator()(const Expr& expr) const { return ir::substitute(expr, values); }

Preimage::Preimage(std::vector<Expr> keys, std::vector<ir::Var> vars, const Expr& guard, arith::Facts ranges)
    : space_{std::move(keys), std::move(vars), ir::conjuncts(guard), std::move(ranges)}, old_(untangle(space_)) {
  std::vector<Expr> equations;
  Expr rest = ir::bool_literal(true);
  for (const Expr& part : space_.guards) {
    const bool is_equation = part.is(ir::Op::Eq) && part[0].type().is_index() && ir::uses_any(part, space_.vars);
    if (is_equation) equations.push_back(part[0] - part[1]);
    if (!is_equation) rest = ir::logical_and(rest, part);
  }
  // If one key has no inverse, the others still may.
  for (const bool all : {true, false}) {
    const auto is_usable = [&](const Expr& key) {
      return key.type().is_index() && ir::uses_any(key, space_.vars) &&
             (all || arith::IterMap::detect({&key, 1}, space_.vars, rest, space_.ranges));
    };
    std::vector<Expr> usable;
    inverted_.clear();
    pinned_.clear();
    for (size_t i = 0; i < space_.keys.size() + equations.size(); ++i) {
      const Expr& key = i < space_.keys.size() ? space_.keys[i] : equations[i - space_.keys.size()];
      if (!is_usable(key)) continue;
      usable.push_back(key);
      i < space_.keys.size() ? inverted_.push_back(i) : pinned_.push_back(0);
    }
    map_ = arith::IterMap::detect(usable, space_.vars, rest, space_.ranges);
    if (map_) break;
  }
}

ir::VarMap Preimage::inverse(std::span<const Expr> targets) const {
  std::vector<Expr> values;
  values.reserve(inverted_.size() + pinned_.size());
  for (const size_t key : inverted_) values.push_back(targets[key]);
  values.insert(values.end(), pinned_.begin(), pinned_.end());
  if (map_) return map_->inverse(values);
  ir::VarMap zeros;
  for (const ir::Var& var : space_.vars) zeros[var] = 0;
  return zeros;
}

Expr Preimage::is_solution(const ir::VarMap& values, std::span<const Expr> targets) const {
  Expr condition = ir::bool_literal(true);
  for (const ir::Var& var : space_.vars) {
    const arith::Facts::Bound* bound = space_.ranges.find(var);
    if (bound == nullptr) return ir::bool_literal(false);
    condition = ir::logical_and(condition, ir::in_range(values.at(var), ir::substitute(bound->range, values)));
  }
  condition = ir::logical_and(condition, ir::substitute(ir::all_of(space_.guards), values));
  for (size_t i = 0; i < space_.keys.size(); ++i) {
    condition = ir::logical_and(condition, ir::eq(ir::substitute(space_.keys[i], values), targets[i]));
  }
  return condition;
}

Solution Preimage::in_old_variables(const ir::VarMap& values, std::span<const Expr> targets) const {
  Solution solution{.exists = is_solution(values, targets)};
  for (const auto& [var, value] : old_) solution.values[var] = ir::substitute(value, values);
  return solution;
}

Solution Preimage::guess(std::span<const Expr> targets) const { return in_old_variables(inverse(targets), targets); }

Solution Preimage::every(std::span<const Expr> targets, arith::Facts& facts) const {
  if (determined_.empty()) {
    const arith::Facts inside = space_.ranges.assuming(ir::all_of(space_.guards));
    const ir::VarMap back = inverse(space_.keys);
    for (const ir::Var& var : space_.vars) determined_.push_back(arith::evidently_equal(back.at(var), var, inside));
  }
  const ir::VarMap guessed = inverse(targets);
  ir::VarMap values;
  for (size_t i = 0; i < space_.vars.size(); ++i) {
    const arith::Facts::Bound* bound = space_.ranges.find(space_.vars[i]);
    if (bound == nullptr) throw LimitExceeded("a loop has a range that is too large");
    if (determined_[i]) {
      values[space_.vars[i]] = guessed.at(space_.vars[i]);
      continue;
    }
    const ir::Var other = space_.vars[i].fresh();
    facts = facts.with_range(other, ir::substitute(bound->range, values));
    values[space_.vars[i]] = other;
  }
  return in_old_variables(values, targets);
}

}  // namespace heddle::proof
