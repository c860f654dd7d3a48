#include "analysis/schedule/affine.h"

#include <algorithm>

#include "analysis/arith/iter_map.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/schedule/lineage.h"

namespace heddle::schedule {
namespace {

using arith::Truth;

/// A block's bindings as a function of some of its loops.
struct Bindings {
  std::vector<ir::Expr> values;
  std::vector<ir::Var> loops;
  ir::Expr predicate;
  arith::Facts facts;
};

Bindings bindings_from(const Call& call, const BlockSite& block, size_t depth) {
  Bindings bindings{values_of(*block), {}, ir::predicate_of(*block), ranges_at(call.function(), block.path())};
  for (const LoopSite& loop : loops_around(block)) {
    if (loop.depth() >= depth && !loop->range.extent.is_int(1)) bindings.loops.push_back(loop->var);
  }
  return bindings;
}

/// TVM takes the bindings that rfactor makes for affine without a look, until its next survey.
bool is_trusted(const Call& call, const Placement& placement) {
  return placement.steps > call.steps_surveyed() && call.step(placement.steps - 1).primitive == "rfactor";
}

Truth fills_box(std::span<const ir::Expr> values, const Bindings& bindings, arith::Prover& prover) {
  auto under = [&](const ir::Expr& predicate) {
    const auto map = arith::IterMap::detect(values, bindings.loops, predicate, bindings.facts);
    return map ? map->is_onto(prover) : Truth::Refuted;
  };
  const Truth unguarded = under(ir::bool_literal(true));
  if (unguarded == Truth::Proved || bindings.predicate.is_true()) return unguarded;
  const Truth guarded = under(bindings.predicate);
  return guarded == Truth::Refuted ? unguarded : guarded;
}

bool has_digits(const ir::Expr& value) { return ir::contains(value, is_digit); }

/// Whether each binding fills its own range, as `i // 3, i % 3` do even where their last row is short.
Truth fill_own_ranges(const Bindings& bindings, arith::Prover& prover) {
  if (std::none_of(bindings.values.begin(), bindings.values.end(), has_digits)) return Truth::Refuted;
  Truth each = Truth::Proved;
  for (const ir::Expr& value : bindings.values) {
    const Truth truth = fills_box({&value, 1}, bindings, prover);
    if (truth == Truth::Refuted) return truth;
    if (truth == Truth::Unknown) each = truth;
  }
  return each;
}

/// Whether this is `loop // c`, where the last value has fewer than `c` iterations.
bool is_ragged_quotient(const ir::Expr& part, const arith::Facts& facts) {
  if (!part.is(ir::Op::FloorDiv) || !part[0].is(ir::Op::Var) || part[1].as_int() < 2) return false;
  const arith::Facts::Bound* loop = facts.find(part[0].var());
  const bool has_extent = loop != nullptr && loop->range.extent.defined();
  return has_extent && loop->range.extent.as_int().value_or(0) % part[1].as_int().value_or(1) != 0;
}

/// Whether only the last value passes the lower bound, which TVM then simplifies to an equality.
bool leaves_last_value(const ir::Expr& condition, const arith::Facts& facts) {
  if (!condition.is(ir::Op::Le) && !condition.is(ir::Op::Ge)) return false;
  const size_t low = condition.is(ir::Op::Le) ? 0 : 1;
  const ir::Expr& value = condition[1 - low];
  return condition[low].as_int() && (value.is(ir::Op::Var) || is_digit(value)) &&
         arith::evidently(ir::le(value, condition[low]), facts);
}

/// What TVM fails to read in bindings that do fill a box, if anything.
std::optional<std::string> unreadable_part(const Bindings& bindings) {
  for (const ir::Expr& value : bindings.values) {
    for (const ir::Var& loop : bindings.loops) {
      const auto stride = arith::stride_in(value, loop, bindings.facts);
      if (stride && stride->as_int().value_or(0) < 0) return concat("the binding ", value, ", which counts down");
    }
  }
  for (const ir::Expr& condition : ir::conjuncts(bindings.predicate)) {
    if (!ir::uses_any(condition, bindings.loops)) continue;
    const auto ties = std::count_if(bindings.values.begin(), bindings.values.end(), [&](const ir::Expr& value) {
      return value.is(ir::Op::Var) && ir::uses_any(value, bindings.loops) && ir::uses(condition, value.var());
    });
    const bool is_bound = condition.op() >= ir::Op::Lt && condition.op() <= ir::Op::Ge;
    if (!is_bound || ties > 1) return concat("the predicate ", condition, ", which is not a bound on one iterator");
    if (leaves_last_value(condition, bindings.facts)) {
      return concat("the predicate ", condition, ", which it turns into an equality");
    }
    const auto is_ragged = [&](const ir::Expr& part) { return is_ragged_quotient(part, bindings.facts); };
    if (ir::vars_of(condition).size() > 1 && ir::contains(condition, is_ragged)) {
      return concat("the predicate ", condition, ", whose quotient does not divide its loop");
    }
  }
  return std::nullopt;
}

/// What TVM failed to read when it last looked at all bindings again, if that was after the block was placed. It does
/// so in a survey, and in decompose_reduction.
std::optional<std::string> unread_at_survey(const Call& call, const BlockSite& block, const Placement& placement) {
  const size_t count = std::max(call.steps_surveyed(), call.steps_until_last("decompose_reduction"));
  if (placement.steps > count) return std::nullopt;
  return why_guard_is_unread(BlockSite(ir::find_block(call.after(count).body, block->label)));
}

}  // namespace

int64_t stride_of(const ir::Expr& index, const ir::Var& var) {
  return arith::stride_in(index, var).value_or(0).as_int().value_or(0);
}

std::optional<std::string> why_guard_is_unread(const BlockSite& block, size_t depth) {
  for (const ir::Expr& condition : ir::conjuncts(ir::predicate_of(*block))) {
    if (!condition.is(ir::Op::Lt) || has_digits(condition)) continue;
    std::vector<ir::Var> units;
    std::vector<ir::Var> others;
    for (const LoopSite& loop : loops_around(block)) {
      if (loop.depth() < depth || !ir::uses(condition, loop->var)) continue;
      (loop->range.extent.is_int(1) ? units : others).push_back(loop->var);
    }
    for (const ir::BlockIter& iter : block->iters) {
      const auto is_missing = [&](const ir::Var& unit) {
        return !ir::uses(iter.value, unit) && std::any_of(others.begin(), others.end(), [&](const ir::Var& other) {
          return ir::uses(iter.value, other) && stride_of(condition[0], other) < stride_of(condition[0], unit);
        });
      };
      const auto missing = std::find_if(units.begin(), units.end(), is_missing);
      if (missing == units.end() || has_digits(iter.value)) continue;
      return concat("the predicate ", condition, ", since the binding ", iter.value, " lacks ", missing->name());
    }
  }
  return std::nullopt;
}

std::optional<std::string> why_not_affine(Call& call, const BlockSite& block, const LoopSite* top) {
  const Placement placement = placement_of(call, block);
  if (is_trusted(call, placement)) return std::nullopt;
  const BlockSite& placed = placement.block;
  std::vector<Bindings> readings{bindings_from(call, placed, 0)};
  const bool has_loops_above = top != nullptr && loops_around(block).front().depth() < top->depth();
  if (has_loops_above) readings.push_back(bindings_from(call, block, top->depth()));

  const std::optional<std::string> unread = unread_at_survey(call, block, placement);
  if (unread && (!has_loops_above || why_guard_is_unread(block, top->depth()))) {
    call.tvm_refuses(concat("in ", named(*block), " it cannot read ", *unread), "split with preserve_unit_iters=True");
    return std::nullopt;
  }

  bool undecided = false;
  std::optional<std::string> unreadable;
  for (const Bindings& bindings : readings) {
    const Truth together = fills_box(bindings.values, bindings, call.prover());
    const Truth each = together == Truth::Proved ? together : fill_own_ranges(bindings, call.prover());
    undecided = undecided || each == Truth::Unknown || (together == Truth::Unknown && each == Truth::Refuted);
    if (each != Truth::Proved) continue;
    unreadable = together == Truth::Refuted
                     ? concat("the bindings ", join(bindings.values, ", "), ", which fill only a part of their box")
                     : unreadable_part(bindings);
    if (!unreadable) return std::nullopt;
  }
  if (undecided) {
    call.unproved(concat("the bindings of ", named(*block), " are affine"));
  } else if (unreadable) {
    call.tvm_refuses(concat("in ", named(*block), " it cannot read ", *unreadable),
                     "bind the iterators to the loops plainly, and move the rest into the block's body");
  } else {
    return concat(
        "its bindings (",
        join(placed->iters, ", ", [](const ir::BlockIter& iter) { return concat(iter.var.name(), " = ", iter.value); }),
        ") are not affine: they do not fill a box as split and fuse do");
  }
  return std::nullopt;
}

void check_unit_strides(Call& call, const ir::Block& block, const ir::Expr& index, const arith::Facts& facts) {
  auto step_of = [&](const ir::BlockIter& iter) { return std::abs(stride_of(index, iter.var)); };
  for (const ir::BlockIter& unit : block.iters) {
    const int64_t stride = unit.domain.extent.is_int(1) ? step_of(unit) : 0;
    if (stride < 2) continue;
    const bool fits = std::any_of(block.iters.begin(), block.iters.end(), [&](const ir::BlockIter& lower) {
      return lower.var != unit.var && arith::evidently_equal(lower.domain.extent * step_of(lower), stride, facts);
    });
    if (fits) continue;
    call.tvm_refuses(
        concat("it cannot invert the index ", index, ", although ", unit.var.name(), " has only one value"),
        concat("leave ", unit.var.name(), " out of that index"));
  }
}

}  // namespace heddle::schedule
