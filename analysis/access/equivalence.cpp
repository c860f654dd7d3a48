#include "analysis/access/equivalence.h"

#include "analysis/access/context.h"
#include "analysis/ir/build.h"
#include "analysis/ir/compare.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/visit.h"

namespace heddle::access {
namespace {

using arith::Facts;
using arith::Truth;
using ir::Expr;

/// The facts for an expression of the path's last statement. A block's iterators run over their declared domains, so
/// that an expression inside a block is compared on the block's own terms.
Facts facts_for(const ir::Function& function, std::span<const ir::Stmt> path, const Expr& expr) {
  Facts facts = facts_at(function, path, Iters::Declared);
  const ir::Block* block = path.empty() ? nullptr : path.back().as<ir::Block>();
  if (block == nullptr) return facts;
  for (const ir::BlockIter& iter : block->iters) facts = facts.with_range(iter.var, iter.domain);
  // A binding matters only where the predicate holds.
  return expr.type().is_bool() ? facts : facts.assuming(block->predicate);
}

Expr sameness(const Expr& a, const Expr& b) {
  if (!a.type().is_bool()) return ir::eq(a, b);
  return ir::logical_and(ir::logical_or(ir::logical_not(a), b), ir::logical_or(a, ir::logical_not(b)));
}

}  // namespace

Difference difference(const ir::Function& a, const ir::Function& b, arith::Prover& prover) {
  const auto compare = [&](Truth least) {
    return ir::difference(a, b, [&](const Expr& x, const Expr& y, std::span<const ir::Stmt> path) {
      if (ir::has_effects(x) || ir::has_effects(y)) return false;
      const Truth truth = prover.prove(sameness(x, y), facts_for(a, path, x)).truth;
      // Expressions that read memory differently are different, though no witness can show it.
      return truth == Truth::Proved || (truth == least && ir::is_pure(x) && ir::is_pure(y));
    });
  };
  const std::optional<std::string> unproved = compare(Truth::Proved);
  if (!unproved) return {};
  const std::optional<std::string> certain = compare(Truth::Unknown);
  return certain ? Difference{Truth::Refuted, *certain} : Difference{Truth::Unknown, *unproved};
}

}  // namespace heddle::access
