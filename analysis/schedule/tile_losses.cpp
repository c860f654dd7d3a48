#include "analysis/schedule/tile_losses.h"

#include <algorithm>

#include "analysis/arith/range_of.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/affine.h"
#include "analysis/schedule/lineage.h"
#include "analysis/schedule/scope.h"

namespace heddle::schedule {
namespace {

using ir::Expr;

/// The cut's loops that the expression uses.
std::vector<ir::Var> loops_in(const Expr& expr, const arith::Cut& cut) {
  std::vector<ir::Var> loops = cut.outer;
  loops.insert(loops.end(), cut.inner.begin(), cut.inner.end());
  std::erase_if(loops, [&](const ir::Var& loop) { return !ir::uses(expr, loop); });
  return loops;
}

/// Whether the condition bounds loops that move no iterator, so that without it the block is only repeated.
bool bounds_repeats(const Expr& condition, const ir::Block& block, const arith::Cut& cut) {
  const std::vector<ir::Var> loops = loops_in(condition, cut);
  const auto shares = [&](const ir::BlockIter& iter) { return ir::uses_any(without_units(iter.value, cut), loops); };
  return condition.is(ir::Op::Lt) && !loops.empty() && std::none_of(block.iters.begin(), block.iters.end(), shares);
}

bool accumulates(const ir::Block& block) {
  const auto is_read = [&](const ir::Region& region) { return reads(block, region.buffer); };
  return block.init.defined() || std::any_of(block.writes.begin(), block.writes.end(), is_read);
}

bool is_dropped(const Expr& condition, const ir::Block& block, const arith::Cut& cut) {
  if (!condition.is(ir::Op::Lt) || loops_in(condition, cut).empty()) return false;
  if (bounds_repeats(condition, block, cut)) return accumulates(block);
  const Expr bounded = arith::simplify(condition[0], cut.facts, arith::UnitVars::Keep);
  // Of a loop that was split, fused and split again, TVM sees the fused one.
  const bool is_rejoined = ir::contains(condition[0], is_digit) && !ir::contains(bounded, is_digit);
  return bounded.is(ir::Op::Var) || is_digit(bounded) || is_rejoined || !is_in_bindings(condition, block, cut);
}

/// Whether the index is a sum of loops of one side, in which a step of one is less than what those below it span.
bool overlaps(const Expr& index, const ir::Block& block, const arith::Cut& cut) {
  const arith::Facts guarded = cut.facts.assuming(without_units(ir::predicate_of(block), cut));
  std::vector<ir::Var> loops = loops_in(index, cut);
  std::erase_if(loops, [&](const ir::Var& loop) { return arith::evidently(ir::lt(loop, 1), guarded); });
  const auto by_stride = [&](const ir::Var& a, const ir::Var& b) { return stride_of(index, a) < stride_of(index, b); };
  std::stable_sort(loops.begin(), loops.end(), by_stride);
  if (loops.empty() || cut.is_straddled_by(index) || stride_of(index, loops[0]) != 1) return false;
  Expr lower = loops[0];
  for (const ir::Var& loop : std::span(loops).subspan(1)) {
    const int64_t stride = stride_of(index, loop);
    if (!arith::evidently(ir::lt(lower, stride), guarded)) return true;
    lower = lower + loop * stride;
  }
  return false;
}

}  // namespace

Expr without_units(const Expr& expr, const arith::Cut& cut) {
  ir::VarMap values;
  for (const ir::Var& loop : loops_in(expr, cut)) {
    const ir::Range& range = arith::range_of(loop, cut.facts);
    if (range.extent.is_int(1)) values.emplace(loop, range.min);
  }
  return ir::substitute(expr, values);
}

bool is_in_bindings(const Expr& condition, const ir::Block& block, const arith::Cut& cut) {
  const std::vector<ir::Var> loops = loops_in(condition, cut);
  return std::all_of(loops.begin(), loops.end(), [&](const ir::Var& loop) {
    return std::any_of(block.iters.begin(), block.iters.end(),
                       [&](const ir::BlockIter& iter) { return ir::uses(iter.value, loop); });
  });
}

Expr kept_predicate(const ir::Block& block, const arith::Cut& cut) {
  std::vector<Expr> conditions = ir::conjuncts(ir::predicate_of(block));
  const auto is_lost = [&](const Expr& condition) { return bounds_repeats(condition, block, cut); };
  if (accumulates(block) || std::erase_if(conditions, is_lost) == 0) return ir::predicate_of(block);
  return ir::all_of(conditions);
}

void check_offsets(Call& call, const ir::Block& block, const arith::Division& division) {
  for (size_t i = 0; i < block.iters.size(); ++i) {
    const Expr& offset = division.indices[i].offset;
    if (offset.is_int(0)) continue;
    const ir::BlockIter& iter = block.iters[i];
    call.report(Severity::Warning,
                {.rule = "dropped-offset",
                 .message = concat("TVM's ", call.primitive(), " leaves the offset ", offset, " out of ",
                                   iter.var.name(), " = ", iter.value, ", and so changes the result"),
                 .help = concat("add ", offset, " in the indices that use ", iter.var.name(), ", not in its binding")});
  }
}

void check_predicate(Call& call, const ir::Block& block, const arith::Cut& cut, bool preserve_unit_iters) {
  arith::Facts guarded = cut.facts;
  std::vector<Expr> dropped;
  for (const Expr& written : ir::conjuncts(ir::predicate_of(block))) {
    const Expr condition = preserve_unit_iters ? written : without_units(written, cut);
    if (is_dropped(condition, block, cut)) {
      dropped.push_back(condition);
    } else {
      guarded = guarded.assuming(condition);
    }
  }
  for (const Expr& condition : dropped) {
    arith::Verdict is_implied = call.prover().prove(condition, guarded);
    if (!is_implied.refuted()) continue;
    return call.report(Severity::Warning,
                       {.rule = "dropped-predicate",
                        .message = concat("TVM's ", call.primitive(), " leaves out the condition ", condition, " of ",
                                          named(block), ", which then runs where it must not"),
                        .help = "split by factors that divide the loop's extent, so that no condition is needed",
                        .witness = std::move(is_implied.witness)});
  }
}

void check_init_predicate(Call& call, const ir::Block& block, const arith::Cut& cut, bool preserve_unit_iters) {
  for (const Expr& written : ir::conjuncts(ir::predicate_of(block))) {
    const Expr condition = without_units(written, cut);
    if (is_dropped(preserve_unit_iters ? written : condition, block, cut)) continue;
    for (const ir::Var& loop : cut.inner) {
      const auto is_spatial = [&](const ir::BlockIter& iter) {
        return iter.kind == ir::IterKind::Spatial && ir::uses(iter.value, loop);
      };
      if (!ir::uses(condition, loop) || std::any_of(block.iters.begin(), block.iters.end(), is_spatial)) continue;
      return call.report(Severity::Warning, {.rule = "tvm-refuses",
                                             .message = concat("TVM cannot build what this ", call.primitive(),
                                                               " makes: the init of ", named(block), " keeps ", written,
                                                               ", but not the loop ", quote(loop.name())),
                                             .help = "call decompose_reduction first"});
    }
  }
}

bool check_overlaps(Call& call, const ir::Block& block, const arith::Cut& cut) {
  for (const ir::BlockIter& iter : block.iters) {
    if (!overlaps(without_units(iter.value, cut), block, cut)) continue;
    call.report(Severity::Warning,
                {.rule = "changes-result",
                 .message = concat("TVM's ", call.primitive(), " rebuilds ", iter.var.name(), " = ", iter.value,
                                   " as if its loops did not overlap, so ", named(block), " computes other elements"),
                 .help = concat("call ", call.primitive(), " before the block is attached to overlapping tiles")});
    return true;
  }
  return false;
}

}  // namespace heddle::schedule
