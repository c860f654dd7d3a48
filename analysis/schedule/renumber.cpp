#include "analysis/schedule/renumber.h"

#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/edit.h"

namespace heddle::schedule {
namespace {

/// Simplifies the bindings that use any of the `fresh` loops. Loops of extent 1, if they are replaced, leave all
/// bindings of the outermost blocks that have any.
ir::Stmt tidy_bindings(const ir::Stmt& stmt, std::span<const ir::Var> fresh, const arith::Facts& facts,
                       arith::UnitVars unit_vars) {
  arith::Facts inside = facts;
  arith::UnitVars further_in = unit_vars;
  if (const auto* loop = stmt.as<ir::For>()) inside = facts.with_range(loop->var, loop->range);
  if (const auto* block = stmt.as<ir::Block>(); block != nullptr && !block->iters.empty()) {
    inside = with_domains(facts, *block);
    further_in = arith::UnitVars::Keep;
  }
  ir::Stmt result =
      ir::map_children(stmt, [&](const ir::Stmt& child) { return tidy_bindings(child, fresh, inside, further_in); });
  if (result.as<ir::Block>() == nullptr) return result;

  ir::Block block = *result.as<ir::Block>();
  for (ir::BlockIter& iter : block.iters) {
    if (unit_vars == arith::UnitVars::Keep && !ir::uses_any(iter.value, fresh)) continue;
    iter.value = arith::simplify(iter.value, facts, unit_vars);
  }
  return block;
}

}  // namespace

void require_plain(const Call& call, const ir::For& loop) {
  const std::string start = concat("cannot ", call.primitive(), " ", named(loop), ", which ");
  const std::vector<Note> notes{{concat(named(loop), " comes from here"), loop.origin}};
  if (loop.kind == ir::LoopKind::Thread) {
    call.refuse({.rule = "bound-loop",
                 .message = concat(start, "is bound to ", loop.thread),
                 .help = concat(call.primitive(), " first, and bind the result"),
                 .notes = notes});
  }
  if (!loop.annotations.empty()) {
    call.refuse({.rule = "annotated-loop",
                 .message = concat(start, "has the annotation ", quote(loop.annotations.begin()->first)),
                 .help = concat(call.primitive(), " first, and annotate the result"),
                 .notes = notes});
  }
  if (!arith::evidently_equal(loop.range.min, 0)) {
    call.refuse({.rule = "loop-start",
                 .message = concat(start, "starts at ", loop.range.min),
                 .help = concat("start the loop at 0, and add ", loop.range.min, " where it is used"),
                 .notes = notes});
  }
}

ir::Expr checked_product(const Call& call, std::span<const ir::Expr> extents, ir::Type type) {
  int64_t constant = 1;
  std::vector<ir::Expr> factors;
  for (const ir::Expr& extent : extents) {
    if (__builtin_mul_overflow(constant, extent.as_int().value_or(1), &constant) || !type.holds(constant)) {
      call.refuse({.rule = "index-overflow",
                   .message = concat(join(extents, " * "), " iterations are more than ", type, " can count"),
                   .help = "use fewer iterations in one loop, or give the extents as T.int64",
                   .raises = Refusal::Raises::ValueError});
    }
    factors.push_back(ir::cast(type, extent));
  }
  return arith::simplify(ir::cast(type, ir::product(factors)));
}

void renumber(Call& call, std::span<const LoopSite> old, std::vector<ir::For> loops, const ir::Stmt& body,
              const ir::VarMap& values, bool preserve_unit_iters) {
  std::vector<ir::Var> fresh(loops.size());
  std::transform(loops.begin(), loops.end(), fresh.begin(), [](const ir::For& loop) { return loop.var; });
  LoopExchange exchange{.after = loops};
  for (const LoopSite& loop : old) exchange.before.push_back(*loop);
  call.exchange(std::move(exchange));

  const ir::Path& path = old.front().path();
  const ir::Stmt result = nest(std::move(loops), ir::substitute(body, values));
  const auto unit_vars = preserve_unit_iters ? arith::UnitVars::Keep : arith::UnitVars::Replace;
  call.commit(ir::replace_at(path, tidy_bindings(result, fresh, ranges_at(call.function(), path), unit_vars)));
}

}  // namespace heddle::schedule
