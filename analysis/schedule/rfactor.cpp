#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/dataflow.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/loop_primitives.h"
#include "analysis/schedule/pipeline.h"
#include "analysis/schedule/reducer.h"

namespace heddle::schedule {
namespace {

/// The reduction, and where the factored loop goes in its buffers.
struct Plan {
  BlockSite block;
  std::vector<LoopSite> loops;
  const ir::For& factored;
  Reduction reduction;
  ptrdiff_t axis = 0;
  std::vector<ir::Buffer> partials;  ///< One for each of the reduction's buffers.
};

[[noreturn]] void refuse_factor(const Call& call, const ir::For& loop, std::string_view reason, std::string help) {
  call.refuse({.rule = "not-factorable",
               .message = concat("cannot rfactor ", named(loop), ": ", reason),
               .help = std::move(help)});
}

bool feeds(const ir::For& loop, const ir::Block& block, ir::IterKind kind) {
  return std::any_of(block.iters.begin(), block.iters.end(),
                     [&](const ir::BlockIter& iter) { return iter.kind == kind && ir::uses(iter.value, loop.var); });
}

BlockSite only_block_under(const Call& call, const ir::For& factored, const LoopSite& loop) {
  const std::vector<BlockSite> blocks = blocks_under(loop.path());
  if (blocks.size() == 1) return blocks[0];
  refuse_factor(call, factored,
                concat(named(*loop), " must hold one block, and holds ", blocks.empty() ? "none" : named(blocks)),
                "call rfactor before other blocks are attached to the loop");
}

void check_loops(const Call& call, const ir::For& factored, const BlockSite& block, std::span<const LoopSite> loops) {
  if (factored.kind != ir::LoopKind::Serial) {
    refuse_factor(call, factored, "it is not a serial loop", "call rfactor first, and mark the loops that it makes");
  }
  if (feeds(factored, *block, ir::IterKind::Spatial)) {
    refuse_factor(call, factored, concat("it runs over the outputs of ", named(*block)), "pass a loop that reduces");
  }
  if (const BlockSite first = blocks_under(loops[0].path())[0]; first->label != block->label) {
    refuse_factor(call, factored, concat(named(*first), " comes before ", named(*block), " in ", named(*loops[0])),
                  "call rfactor before other blocks are attached to the loop");
  }
  bool is_reducing = false;
  for (const LoopSite& loop : loops) {
    const bool spatial = feeds(*loop, *block, ir::IterKind::Spatial);
    const bool reduces = feeds(*loop, *block, ir::IterKind::Reduce);
    if (spatial && reduces) {
      refuse_factor(call, factored, concat(named(*loop), " feeds both a spatial and a reduce iterator"),
                    "do not fuse spatial loops with those that reduce");
    }
    if (is_reducing && !spatial && !reduces && !loop->range.extent.is_int(1)) {
      refuse_factor(call, factored, concat(named(*loop), " feeds no iterator, and is inside a loop that reduces"),
                    "move it outside those with reorder");
    }
    if (ir::uses(factored.range.extent, loop->var)) {
      refuse_factor(call, factored, concat("its extent depends on ", named(*loop)),
                    "split it, and pass the inner part");
    }
    if (reduces && !std::exchange(is_reducing, true)) only_block_under(call, factored, loop);
  }
}

/// The copy of the loops has none of the statements between them, and those that stay lose the loops that reduce.
void require_loops_alone(const Call& call, const Plan& plan) {
  for (size_t depth = plan.loops[0].depth(); depth < plan.block.depth(); ++depth) {
    const ir::Stmt& stmt = plan.block.path()[depth];
    if (stmt.as<ir::For>() != nullptr) continue;
    bool is_needed = stmt.as<ir::Let>() != nullptr && ir::uses(plan.block.path().back(), stmt.as<ir::Let>()->var);
    ir::for_each_expr(stmt, [&](const ir::Expr& expr) {
      for (const LoopSite& loop : plan.loops) {
        is_needed = is_needed || (ir::uses(expr, loop->var) && feeds(*loop, *plan.block, ir::IterKind::Reduce));
      }
    });
    if (!is_needed) continue;
    refuse_factor(call, plan.factored, concat(named(*plan.block), " depends on a statement between its loops"),
                  "write a condition as T.where, and a value inside the block");
  }
}

ptrdiff_t normalized_axis(const Call& call, const Plan& plan, int64_t axis) {
  const int64_t places = std::ssize(plan.reduction.indices) + 1;
  if (-places <= axis && axis < places) return (axis + places) % places;
  refuse_factor(call, plan.factored,
                concat(named(plan.reduction.buffers[0]), " has no place ", axis, " for the new axis"),
                concat("pass a factor_axis from ", -places, " to ", places - 1));
}

ir::Buffer partial_buffer(const Call& call, const Plan& plan, const ir::Buffer& buffer) {
  ir::BufferInfo info{.name = buffer->name + ".rf",
                      .type = buffer->type,
                      .shape = buffer->shape,
                      .scope = buffer->scope,
                      .alignment = buffer->alignment,
                      .origin = call.origin()};
  info.shape.insert(info.shape.begin() + plan.axis, plan.factored.range.extent);
  return ir::Buffer(std::move(info));
}

ir::BlockIter iter_over(const Call& call, const ir::For& loop, ir::IterKind kind) {
  return {ir::Var("v" + loop.var.name(), loop.var.type(), call.origin()), kind, loop.range, loop.var};
}

/// The same fold into the partial results at `part`.
Reduction into_partials(const Plan& plan, const ir::Var& part) {
  Reduction partial = plan.reduction;
  partial.buffers = plan.partials;
  partial.indices.insert(partial.indices.begin() + plan.axis, part);
  return partial;
}

std::vector<ir::Region> elements_of(const Reduction& reduction) {
  std::vector<ir::Region> regions;
  for (const ir::Buffer& buffer : reduction.buffers) regions.push_back(ir::point_region(buffer, reduction.indices));
  return regions;
}

/// The block's iterators, with those that the factored loop feeds taken apart into one for each of their loops. The
/// factored loop's comes first, and is spatial. `values` gets what the old ones are in terms of the new.
std::vector<ir::BlockIter> partial_iters(const Call& call, const Plan& plan, ir::VarMap& values) {
  std::vector<ir::BlockIter> iters{iter_over(call, plan.factored, ir::IterKind::Spatial)};
  ir::VarMap of_loops{{plan.factored.var, iters[0].var}};
  for (const ir::BlockIter& iter : plan.block->iters) {
    if (!ir::uses(iter.value, plan.factored.var)) {
      iters.push_back(iter);
      continue;
    }
    for (const ir::Var& var : ir::vars_of(iter.value)) {
      const auto loop =
          std::find_if(plan.loops.begin(), plan.loops.end(), [&](const LoopSite& site) { return site->var == var; });
      if (loop == plan.loops.end() || of_loops.contains(var)) continue;
      of_loops.emplace(var, iters.emplace_back(iter_over(call, **loop, ir::IterKind::Reduce)).var);
    }
    values.emplace(iter.var, ir::substitute(iter.value, of_loops));
  }
  return iters;
}

ir::Stmt partial_block(const Call& call, const Plan& plan) {
  ir::Block block = *plan.block;
  ir::VarMap values;
  block.label = ir::Label(block.label.name() + "_rf");
  block.origin = call.origin();
  block.iters = partial_iters(call, plan, values);
  const Reduction partial = into_partials(plan, block.iters[0].var);
  const bool reduces = std::any_of(block.iters.begin(), block.iters.end(),
                                   [](const ir::BlockIter& iter) { return iter.kind == ir::IterKind::Reduce; });
  block.init = reduces ? partial.store(partial.identities) : ir::Stmt();
  block.body = reduces ? partial.update() : partial.store(partial.terms);
  block.writes = elements_of(partial);
  for (ir::Region& region : block.reads) {
    const std::vector<ir::Buffer>& own = plan.reduction.buffers;
    const auto found = std::find(own.begin(), own.end(), region.buffer);
    if (found != own.end()) region = block.writes[found - own.begin()];
  }
  return ir::substitute(ir::Stmt(std::move(block)), values);
}

/// As in TVM, it has no predicate.
ir::Block combining_block(const Call& call, const Plan& plan) {
  ir::Block block{.label = plan.block->label,
                  .iters = {iter_over(call, plan.factored, ir::IterKind::Reduce)},
                  .writes = elements_of(plan.reduction),
                  .annotations = plan.block->annotations,
                  .origin = plan.block->origin};
  std::copy_if(plan.block->iters.begin(), plan.block->iters.end(), std::back_inserter(block.iters),
               [](const ir::BlockIter& iter) { return iter.kind == ir::IterKind::Spatial; });
  const Reduction partial = into_partials(plan, block.iters[0].var);
  Reduction total = plan.reduction;
  total.terms = partial.loads();
  block.reads = elements_of(partial);
  block.init = total.store(total.identities);
  block.body = total.update();
  return block;
}

/// The old loop nest around the combining block, without the other loops that reduce.
ir::Stmt combining_nest(const Call& call, const Plan& plan) {
  const std::span<const ir::Stmt> path = plan.block.path();
  ir::Stmt body = combining_block(call, plan);
  for (size_t depth = plan.block.depth(); depth-- > plan.loops[0].depth();) {
    body = ir::replace_at(path.subspan(depth, 2), body);
    const auto* loop = body.as<ir::For>();
    if (loop != nullptr && loop->var != plan.factored.var && feeds(*loop, *plan.block, ir::IterKind::Reduce)) {
      body = ir::Stmt(loop->body);
    }
  }
  return body;
}

/// TVM takes the new block's bindings for affine without looking. They are not, by its own test, where the predicate
/// bounds an iterator that was taken apart.
void check_cached_flags(Call& call, const Plan& plan) {
  for (const ir::Expr& condition : ir::conjuncts(ir::predicate_of(*plan.block))) {
    if (!ir::uses(condition, plan.factored.var) || ir::vars_of(condition).size() < 2) continue;
    call.tvm_refuses(concat("its debug checks cannot read the predicate ", condition),
                     "leave out debug_mask, or split by a factor that divides the extent");
    return;
  }
}

/// TVM takes any block that has no loop of its own for the reduction, and fails when it is not. `stmt` is at that depth
/// in the block's scope.
void check_neighbours(Call& call, const BlockSite& block, const ir::Stmt& stmt, size_t depth) {
  const bool is_on_path = depth <= block.depth() && stmt.same(block.path()[depth]);
  if (const auto* other = stmt.as<ir::Block>()) {
    if (is_on_path) return;
    call.tvm_refuses(concat("it fails beside ", named(*other), ", which has no loop of its own"),
                     "call rfactor first, or give that block a loop with add_unit_loop");
  } else if (is_on_path || stmt.kind() != ir::StmtKind::For) {
    ir::for_each_child(stmt, [&](const ir::Stmt& child) { check_neighbours(call, block, child, depth + 1); });
  }
}

}  // namespace

BlockHandle rfactor(Schedule& schedule, Origin origin, const LoopHandle& handle, int64_t factor_axis, Verify verify) {
  Call call(schedule, "rfactor", origin, handle.function);
  const LoopSite factored = call.locate(handle);
  const BlockSite block = only_block_under(call, *factored, factored);
  const Scope scope = Scope::around(block, origin);
  require_stage_pipeline(call, scope);
  require_reduction(call, scope, block);
  const std::vector<LoopSite> loops = loops_around(block);
  check_loops(call, *factored, block, loops);

  Plan plan{.block = block, .loops = loops, .factored = *factored, .reduction = read_reduction(call, *block)};
  require_loops_alone(call, plan);
  plan.axis = normalized_axis(call, plan, factor_axis);
  for (const ir::Buffer& buffer : plan.reduction.buffers) plan.partials.push_back(partial_buffer(call, plan, buffer));
  check_neighbours(call, block, scope.root()->body, scope.root().depth() + 1);
  if (verify == Verify::CachedFlags) check_cached_flags(call, plan);

  std::vector<ir::For> copies;
  for (const LoopSite& loop : loops) copies.push_back(*loop);
  const ir::Stmt partial = ir::duplicate(nest(std::move(copies), partial_block(call, plan)));
  const ir::Stmt body = ir::replace_at(loops[0].path(), ir::sequence({partial, combining_nest(call, plan)}));
  call.commit(edit_block(body, scope.root()->label, [&](ir::Block& root) { root.allocations.add(plan.partials); }));
  return call.handle(blocks_under({partial})[0]->label);
}

}  // namespace heddle::schedule
