#include "analysis/access/context.h"

#include "analysis/ir/build.h"

namespace heddle::access {

using arith::Facts;

Facts facts_of(const ir::Function& function) {
  Facts facts;
  for (const ir::Var& size : ir::sizes_of(function)) {
    if (size.type().is_integer()) facts = facts.with_size(size);
  }
  return facts;
}

Facts facts_inside(const ir::Stmt& parent, const ir::Stmt& child, const Facts& facts, Iters iters) {
  if (const auto* loop = parent.as<ir::For>()) return facts.with_range(loop->var, loop->range);
  if (const auto* let = parent.as<ir::Let>()) return facts.with_value(let->var, let->value);
  if (const auto* loop = parent.as<ir::While>()) return facts.assuming(loop->condition);
  if (const auto* branch = parent.as<ir::If>()) {
    if (branch->then_body.same(branch->else_body)) return facts;
    return facts.assuming(child.same(branch->then_body) ? branch->condition : ir::logical_not(branch->condition));
  }
  if (const auto* seq = parent.as<ir::Seq>()) {
    // What follows an assert runs only if it held, and may rely on what `T.assume` says.
    if (!parent.has(ir::StmtKind::Assert) && !parent.has(ir::StmtKind::Evaluate)) return facts;
    Facts inside = facts;
    for (const ir::Stmt& earlier : seq->stmts) {
      if (earlier.same(child)) return inside;
      if (const auto* check = earlier.as<ir::Assert>()) inside = inside.assuming(check->condition);
      if (const ir::Expr claim = assumed_by(earlier); claim.defined()) inside = inside.assuming(claim);
    }
  }
  const auto* block = parent.as<ir::Block>();
  if (block == nullptr) return facts;
  Facts inside = iters == Iters::Bound ? facts.assuming(block->predicate) : facts;
  for (const ir::BlockIter& iter : block->iters) {
    inside = iters == Iters::Bound ? inside.with_value(iter.var, iter.value) : inside.with_range(iter.var, iter.domain);
  }
  if (iters == Iters::Declared || !child.same(block->init) || child.same(block->body)) return inside;
  for (const ir::BlockIter& iter : block->iters) {
    if (iter.kind == ir::IterKind::Reduce) inside = inside.assuming(ir::eq(iter.var, iter.domain.min));
  }
  return inside;
}

Facts facts_at(const ir::Function& function, std::span<const ir::Stmt> path, Iters iters) {
  Facts facts = facts_of(function);
  for (size_t i = 1; i < path.size(); ++i) facts = facts_inside(path[i - 1], path[i], facts, iters);
  return facts;
}

ir::Expr assumed_by(const ir::Stmt& stmt) {
  const auto* call = stmt.as<ir::Evaluate>();
  if (call == nullptr || !call->value.is(ir::Op::Call) || call->value.name() != "assume") return {};
  std::vector<ir::Expr> claims(call->value.operands().begin(), call->value.operands().end());
  std::erase_if(claims, [](const ir::Expr& claim) { return claim.type() != ir::kBool; });
  return ir::all_of(claims);
}

}  // namespace heddle::access
