#include <algorithm>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/base/limit.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"
#include "analysis/te/plan.h"

namespace heddle::te {
namespace {

using ir::Expr;

/// So that every walk over the function may recurse.
constexpr size_t kMaxDepth = 200;

/// The loop of an axis, without its extent.
Loop open_loop(Nest& nest, const Axis& leaf, std::unordered_set<ir::Var>& taken) {
  const AxisMarks* marks = nest.stage->marks_of(leaf);
  const std::vector<Axis> roots = roots_of(*nest.stage, leaf);
  const auto reduces = [](const Axis& root) { return root.kind == AxisKind::Reduce; };
  Loop loop{.axis = leaf,
            .var = taken.insert(leaf.var).second ? leaf.var : leaf.var.fresh(),
            .marks = marks != nullptr ? *marks : AxisMarks{.axis = leaf},
            .reduces = llvm::any_of(roots, reduces),
            .spreads = roots.empty() || !llvm::all_of(roots, reduces)};
  if (leaf.kind == AxisKind::Thread) nest.ranges[leaf.var] = leaf.domain;
  // Threads that do not share the stage's memory each have a range of their own already, and all start at its first
  // element. TVM goes by the scope that was set.
  const std::optional<ir::ThreadAxis> axis = loop.thread();
  const bool stands_still = axis && axis->level != ir::ThreadLevel::Virtual && !loop.reduces && !nest.around.empty() &&
                            !ir::shared_along(*ir::parse_storage(nest.stage->scope), *axis);
  nest.offsets[leaf.var] = stands_still ? ir::int_literal(0, loop.var.type()) : loop.var;
  return loop;
}

void check_reducing_threads(const Nest& nest, Plan& plan) {
  for (const Loop& loop : nest.loops) {
    const std::optional<ir::ThreadAxis> axis = loop.thread();
    if (!loop.reduces || !axis || nest.ranges.at(loop.axis.var).extent.is_int(1)) continue;
    const bool can_meet = axis->level == ir::ThreadLevel::Thread;
    if (can_meet && nest.op.reduction->init.empty()) continue;
    (can_meet ? plan.errors : plan.build_errors)
        .push_back(
            {.rule = "parallel-reduction",
             .message = concat(
                 "the reduce loop ", quote(loop.var.name()), " is bound to ", loop.marks.thread->thread,
                 can_meet ? ", and its reduction has an init" : ", whose iterations cannot combine their results"),
             .origin = loop.marks.origin,
             .help = can_meet ? "add the init in a stage of its own"
                              : "bind it to threadIdx, or rfactor it into a stage of its own"});
  }
}

/// Where two thread axes of one name differ in extent, TVM launches the later one's. That harms no loop of one
/// iteration.
void release_unit_threads(Nest& nest) {
  for (auto loop = nest.loops.begin(); loop != nest.loops.end(); ++loop) {
    if (!loop->thread() || loop->thread()->level == ir::ThreadLevel::Virtual || !loop->extent.is_int(1)) continue;
    const auto takes_over = [&](const Loop& later) {
      return later.thread() == loop->thread() && later.marks.thread != loop->marks.thread && !later.extent.is_int(1);
    };
    if (std::any_of(loop + 1, nest.loops.end(), takes_over)) loop->marks.thread.reset();
  }
}

void check_overflow(const Nest& nest, Diagnostics& errors) {
  for (const Relation& fuse : nest.stage->relations) {
    const ir::Var& var = fuse.whole.var;
    const Expr& extent = nest.ranges.at(var).extent;
    if (fuse.kind != Relation::Kind::Fuse || extent.type() == var.type()) continue;
    errors.push_back({.rule = "index-overflow",
                      .message = concat("the fused loop ", quote(var.name()), " has ", extent,
                                        " iterations, more than ", var.type(), " holds"),
                      .origin = fuse.origin,
                      .help = "give the shape in int64, or leave the loops apart"});
    return;
  }
}

}  // namespace

void make_loops(Nest& nest, std::unordered_set<ir::Var>& taken, Plan& plan) {
  const Stage& stage = *nest.stage;
  if (nest.around.size() + stage.leaves.size() > kMaxDepth) {
    throw LimitExceeded(concat("loops are nested more than ", kMaxDepth, " deep"));
  }
  const size_t launches = nest.loops.size();
  for (const Axis& leaf : stage.leaves) nest.loops.push_back(open_loop(nest, leaf, taken));
  const auto spread = [&] {
    pass_ranges_down(stage, nest.ranges, nest.inside);
    pass_offsets_up(stage, nest.ranges, nest.offsets);
  };
  for (const Axis& axis : nest.op.reduce_axes()) {
    const std::vector<ir::Var> vars = ir::vars_of(axis.domain.min + axis.domain.extent);
    const bool depends = llvm::any_of(vars, [&](const ir::Var& var) { return nest.ranges.contains(var); });
    if (depends) spread();
    const ir::VarMap values = depends ? values_of(nest.ranges, nest.offsets) : ir::VarMap();
    nest.ranges[axis.var] = arith::simplify(ir::substitute(axis.domain, values), nest.inside);
  }
  spread();
  check_overflow(nest, plan.errors);
  // The threads combine their results once they have folded their own terms of one element.
  if (nest.reduces_across_threads()) {
    check_reducing_threads(nest, plan);
    std::stable_partition(nest.loops.begin(), nest.loops.end(), [](const Loop& loop) { return !loop.reduces; });
  }
  for (Loop& loop : llvm::drop_begin(nest.loops, launches)) {
    loop.extent = nest.ranges.at(loop.axis.var).extent;
    const auto launches_it = [&](const Loop* other) {
      return other != &loop && other->extent.defined() && other->thread() == loop.thread() &&
             equal(other->extent, loop.extent);
    };
    loop.repeats = nest.offsets.at(loop.axis.var).is_int(0) && llvm::any_of(nest.all_loops(), launches_it);
    nest.inside = nest.inside.with_range(loop.var, ir::range_to(loop.extent));
  }
  release_unit_threads(nest);
  const auto is_tensorized = [&](const Loop& loop) {
    return nest.op.kind == OperationKind::Compute && loop.marks.intrinsic;
  };
  nest.outer_loops = llvm::find_if(nest.loops, is_tensorized) - nest.loops.begin();
}

std::vector<Expr> guards_of(const Nest& nest) {
  std::vector<Expr> guards = split_guards(*nest.stage, nest.ranges, nest.offsets, nest.inside);
  const arith::Facts facts = nest.inside.assuming(ir::all_of(guards));
  for (const Axis& axis : nest.op.axes) {
    if (axis.kind != AxisKind::Spatial) continue;
    const ir::Range& range = nest.ranges.at(axis.var);
    const Expr value = range.min + nest.offsets.at(axis.var);
    const auto require = [&](const Expr& of_range, const Expr& of_value) {
      if (arith::evidently(of_range, nest.inside) || arith::evidently(of_value, facts)) return;
      guards.push_back(ir::with_origin(of_value, nest.placed.or_else(nest.op.origin)));
    };
    require(ir::le(0, range.min), ir::le(0, value));
    require(ir::le(range.min + range.extent, axis.domain.extent), ir::lt(value, axis.domain.extent));
  }
  return guards;
}

}  // namespace heddle::te
