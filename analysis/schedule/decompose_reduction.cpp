#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/dataflow.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/primitives.h"

namespace heddle::schedule {
namespace {

/// The first iterator of that kind whose binding uses the loop, or null.
const ir::BlockIter* iter_fed_by(const ir::Block& block, const ir::For& loop, ir::IterKind kind) {
  const auto found = std::find_if(block.iters.begin(), block.iters.end(), [&](const ir::BlockIter& iter) {
    return iter.kind == kind && ir::uses(iter.value, loop.var);
  });
  return found == block.iters.end() ? nullptr : &*found;
}

/// The block's loops from `top` down. Those above must not reduce, or the init would run in each of their iterations.
std::vector<LoopSite> loops_from(const Call& call, const BlockSite& block, const LoopSite& top) {
  std::vector<LoopSite> loops = loops_around(block);
  const auto first =
      std::find_if(loops.begin(), loops.end(), [&](const LoopSite& loop) { return loop->var == top->var; });
  if (first == loops.end()) {
    call.refuse({.rule = "not-nested",
                 .message = concat(named(*top), " is not one of the loops of ", named(*block)),
                 .help = "take the loop from get_loops of that block"});
  }
  for (auto above = loops.begin(); above != first; ++above) {
    const ir::BlockIter* iter = iter_fed_by(*block, **above, ir::IterKind::Reduce);
    if (iter == nullptr) continue;
    call.refuse({.rule = "init-inside-reduction",
                 .message = concat("the init of ", named(*block), " cannot go before ", named(*top),
                                   ": that is inside ", named(**above), ", which reduces over ", iter->var.name()),
                 .help = concat("decompose at ", named(**above), " or a loop outside it")});
  }
  loops.erase(loops.begin(), first);
  return loops;
}

/// The block's init as a block over the same spatial iterators, without what depends on the `dropped` loops.
ir::Block init_block(const Call& call, const ir::Block& block, std::span<const ir::Var> dropped) {
  ir::Block init = block;
  init.label = ir::Label(block.label.name() + "_init");
  init.origin = call.origin();
  init.body = std::exchange(init.init, {});

  ir::VarMap first_step;
  for (const ir::BlockIter& iter : block.iters) {
    if (iter.kind == ir::IterKind::Reduce) first_step.emplace(iter.var, iter.domain.min);
  }
  std::erase_if(init.iters, [](const ir::BlockIter& iter) { return iter.kind == ir::IterKind::Reduce; });
  std::vector<ir::Expr> conditions = ir::conjuncts(ir::predicate_of(block));
  std::erase_if(conditions, [&](const ir::Expr& condition) { return ir::uses_any(condition, dropped); });
  init.predicate = {};
  add_predicate(init, ir::all_of(conditions), ir::predicate_of(block).origin());

  // Of the block's own buffers it keeps those that the init touches.
  const access::Regions touched = access::infer_regions(ir::Block{.iters = block.iters, .body = init.body});
  auto is_unused = [&](const ir::Buffer& buffer) {
    return access::find_region(touched.reads, buffer) == nullptr &&
           access::find_region(touched.writes, buffer) == nullptr;
  };
  for (const ir::Buffer& buffer : ir::Allocations(init.allocations)) {
    if (is_unused(buffer)) init.allocations.remove(buffer);
  }
  std::erase_if(init.matches, [&](const ir::Match& match) { return is_unused(match.buffer); });
  init.reads = inferred_regions(call, init).reads;
  std::erase_if(init.reads, [&](const ir::Region& region) { return writes(block, region.buffer); });
  return *ir::substitute(ir::Stmt(std::move(init)), first_step).as<ir::Block>();
}

/// TVM takes the predicate apart for the init, and knows only the guards that split makes.
void check_predicate(Call& call, const ir::Block& block) {
  for (const ir::Expr& condition : ir::conjuncts(ir::predicate_of(block))) {
    if (condition.is_true() || condition.is(ir::Op::Lt)) continue;
    call.tvm_refuses(concat(named(block), " has the predicate ", condition, ", which is not of the form a < b"),
                     "decompose at a loop before attaching the block there, or attach it further out");
  }
}

/// Without its init, the block reads what it accumulates in.
void make_update(ir::Block& block) {
  block.label = block.label.renamed(block.label.name() + "_update");
  block.init = {};
  std::vector<ir::Region> accumulators = block.writes;
  std::erase_if(accumulators, [&](const ir::Region& region) { return reads(block, region.buffer); });
  block.reads.insert(block.reads.begin(), accumulators.begin(), accumulators.end());
}

}  // namespace

ir::Stmt init_nest(const Call& call, const ir::Block& block, const std::vector<LoopSite>& loops) {
  std::vector<ir::For> kept;
  std::vector<ir::Var> dropped;
  ir::VarMap renamed;
  for (auto site = loops.rbegin(); site != loops.rend(); ++site) {
    ir::For loop = **site;
    auto depends = [&](const ir::For& inner) { return ir::uses(inner.range.min + inner.range.extent, loop.var); };
    if (iter_fed_by(block, loop, ir::IterKind::Spatial) == nullptr && std::none_of(kept.begin(), kept.end(), depends)) {
      dropped.push_back(loop.var);
      continue;
    }
    loop.var = ir::Var(loop.var.name() + "_init", loop.var.type(), call.origin());
    loop.origin = call.origin();
    renamed.emplace((*site)->var, loop.var);
    kept.insert(kept.begin(), std::move(loop));
  }
  return ir::duplicate(ir::substitute(nest(std::move(kept), init_block(call, block, dropped)), renamed));
}

BlockHandle decompose_reduction(Schedule& schedule, Origin origin, const BlockHandle& block_handle,
                                const LoopHandle& loop_handle) {
  Call call(schedule, "decompose_reduction", origin, block_handle.function);
  const BlockSite block = call.locate(block_handle);
  const LoopSite loop = call.locate(loop_handle);
  require_reduction(call, Scope::around(block, origin), block);
  const ir::Stmt init = init_nest(call, *block, loops_from(call, block, loop));
  check_predicate(call, *block);

  call.commit(edit_block(insert(loop.path(), 0, init), block->label, make_update));
  const BlockSite made(ir::find_path(init, [](const ir::Stmt& stmt) { return stmt.as<ir::Block>() != nullptr; }));
  return call.handle(made->label);
}

}  // namespace heddle::schedule
