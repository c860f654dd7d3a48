#include "analysis/schedule/inverse.h"

#include <algorithm>

#include "analysis/arith/iter_map.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::schedule {
namespace {

using arith::Truth;

/// The iterators that take several values, and that some index uses.
std::vector<ir::Var> running_iters(std::span<const ir::Expr> indices, const ir::Block& block) {
  std::vector<ir::Var> running;
  for (const ir::BlockIter& iter : block.iters) {
    auto uses_iter = [&](const ir::Expr& index) { return ir::uses(index, iter.var); };
    if (iter.domain.extent.is_int(1) || std::none_of(indices.begin(), indices.end(), uses_iter)) continue;
    running.push_back(iter.var);
  }
  return running;
}

/// Solves the usual case, where each index that runs is an iterator of its own. False for any other.
bool read_off(std::span<const ir::Expr> indices, std::span<const ir::Var> running, Inverse& inverse) {
  for (size_t i = 0; i < indices.size(); ++i) {
    if (!ir::uses_any(indices[i], running)) continue;
    if (!indices[i].is(ir::Op::Var) || !inverse.iters.emplace(indices[i].var(), inverse.element[i]).second)
      return false;
  }
  return true;
}

Inverse flawed(std::string flaw) { return {.truth = Truth::Refuted, .flaw = std::move(flaw)}; }

Inverse solve(std::span<const ir::Expr> indices, std::span<const ir::Var> running, const arith::Facts& facts,
              arith::Prover& prover, Inverse inverse) {
  const auto map = arith::IterMap::detect(indices, running, ir::bool_literal(true), facts);
  if (!map) return flawed("are not affine in the block's iterators");
  const bool is_exact = map->inverse_is_exact(prover);
  if (!is_exact && map->is_injective(prover).refuted()) return flawed("reach one element from several iterations");
  inverse.iters = map->inverse(std::vector<ir::Expr>(inverse.element.begin(), inverse.element.end()));

  arith::Facts in_box = facts;
  ir::Expr leads_back = ir::bool_literal(true);
  for (size_t i = 0; i < indices.size(); ++i) {
    in_box = in_box.with_range(inverse.element[i], map->box()[i]);
    leads_back = ir::logical_and(leads_back, ir::eq(ir::substitute(indices[i], inverse.iters), inverse.element[i]));
  }
  const arith::Verdict dense = prover.prove(leads_back, in_box);
  if (dense.refuted()) return flawed("skip elements");
  inverse.truth = is_exact ? dense.truth : Truth::Unknown;
  return inverse;
}

}  // namespace

ir::VarMap Inverse::at(std::span<const ir::Expr> indices) const {
  ir::VarMap position;
  for (size_t i = 0; i < indices.size(); ++i) position.emplace(element[i], indices[i]);
  ir::VarMap values;
  for (const auto& [iter, value] : iters) values.emplace(iter, ir::substitute(value, position));
  return values;
}

Inverse invert(std::span<const ir::Expr> indices, const ir::Block& block, const arith::Facts& facts,
               arith::Prover& prover) {
  Inverse inverse;
  std::vector<ir::Expr> simplified;
  for (const ir::Expr& index : indices) {
    if (!index.type().is_scalar()) return flawed("are vectors");
    inverse.element.emplace_back(concat("index", simplified.size()), index.type());
    simplified.push_back(arith::simplify(index, facts));
  }
  const std::vector<ir::Var> running = running_iters(simplified, block);
  if (!read_off(simplified, running, inverse)) inverse = solve(simplified, running, facts, prover, std::move(inverse));
  if (inverse.truth == Truth::Refuted) return inverse;

  for (const ir::BlockIter& iter : block.iters) {
    if (!iter.domain.extent.is_int(1)) continue;
    inverse.iters[iter.var] = iter.domain.min;
    for (size_t i = indices.size(); i-- > 0;) {
      if (!ir::uses(indices[i], iter.var)) continue;
      const auto shift = arith::simplify(indices[i] - iter.var).as_int();
      if (shift) inverse.iters[iter.var] = inverse.element[i] - *shift;
    }
  }
  return inverse;
}

}  // namespace heddle::schedule
