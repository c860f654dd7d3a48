#include "analysis/schedule/inlining.h"

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/schedule/affine.h"

namespace heddle::schedule {
namespace {

auto on_loads(const ir::Buffer& buffer, ir::ExprRewriter replacement) {
  return [&buffer, replacement](const ir::Expr& expr) {
    return expr.is(ir::Op::Load) && expr.buffer() == buffer ? replacement(expr) : expr;
  };
}

}  // namespace

void refuse_inline(const Call& call, const ir::Block& block, std::string_view reason, std::string_view help) {
  call.refuse({.rule = "not-inlinable",
               .message = concat("cannot inline ", named(block), ": ", reason),
               .help = std::string(help),
               .notes = {{concat(named(block), " is here"), block.origin}}});
}

const ir::Store& require_single_store(const Call& call, const ir::Block& block) {
  if (block.init.defined()) refuse_inline(call, block, "it has an init");
  if (!block.matches.empty()) refuse_inline(call, block, "it matches a buffer");
  const auto* store = block.body.as<ir::Store>();
  if (store == nullptr) refuse_inline(call, block, "its body is not a single store");
  return *store;
}

Inverse require_inverse(Call& call, const BlockSite& block, const ir::Buffer& buffer,
                        std::span<const ir::Expr> indices) {
  const std::string subject = concat("the indices of ", ir::load(buffer, indices));
  const arith::Facts facts = with_domains(ranges_at(call.function(), block.path()), *block);
  Inverse inverse = invert(indices, *block, facts, call.prover());
  if (inverse.truth == arith::Truth::Refuted) refuse_inline(call, *block, concat(subject, " ", inverse.flaw));
  for (const ir::BlockIter& iter : block->iters) {
    if (inverse.iters.contains(iter.var)) continue;
    refuse_inline(call, *block, concat(subject, " do not determine its iterator ", iter.var.name()));
  }
  for (const LoopSite& loop : loops_around(block)) {
    if (!ir::uses(block->body, loop->var)) continue;
    refuse_inline(call, *block, concat("its body uses the loop ", named(*loop)),
                  "bind the loop to an iterator of the block, and use that");
  }
  for (const ir::Expr& index : indices) check_unit_strides(call, *block, index, facts);
  if (inverse.truth == arith::Truth::Unknown) call.unproved(concat(subject, " can be inverted"));
  return inverse;
}

void require_plain_accesses(const Call& call, const Scope& scope, const ir::Block& block, const ir::Buffer& buffer) {
  ir::walk_exprs(scope.root()->body, ir::mentions_of(buffer), [&](const ir::Expr& expr) {
    if (!expr.is(ir::Op::Pointer) || expr.buffer() != buffer) return;
    refuse_inline(call, block, concat(named(buffer), " is also used through its pointer"));
  });
  for (const BlockSite& other : all_blocks_under(scope.root().path(), ir::mentions_of(buffer))) {
    for (const ir::Match& match : other->matches) {
      if (match.source.buffer != buffer) continue;
      refuse_inline(call, block, concat(named(*other), " matches a region of ", named(buffer)));
    }
  }
}

ir::Expr replace_loads(const ir::Expr& expr, const ir::Buffer& buffer, ir::ExprRewriter replacement) {
  return ir::rewrite(expr, on_loads(buffer, replacement));
}

ir::Stmt replace_loads(const ir::Stmt& stmt, const ir::Buffer& buffer, ir::ExprRewriter replacement) {
  return ir::rewrite_exprs(stmt, ir::mentions_of(buffer), on_loads(buffer, replacement));
}

}  // namespace heddle::schedule
