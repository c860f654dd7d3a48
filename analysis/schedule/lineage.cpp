#include "analysis/schedule/lineage.h"

#include <algorithm>

#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"

namespace heddle::schedule {
namespace {

using ir::Expr;

bool has(std::span<const ir::For> loops, const ir::Var& var) {
  return std::any_of(loops.begin(), loops.end(), [&](const ir::For& loop) { return loop.var == var; });
}

/// The least count of steps, from `first` to `last`, after which the block is as it is after `last`.
size_t steps_until_settled(const Call& call, const ir::Stmt& block, size_t first, size_t last) {
  const auto stands_after = [&](size_t count) {
    const ir::Path path = ir::find_block(call.after(count).body, block.as<ir::Block>()->label);
    return !path.empty() && path.back().same(block);
  };
  if (first == last || !stands_after(last - 1)) return last;
  if (stands_after(first)) return first;
  // A node that a step has replaced never comes back, so halving finds the step that made it.
  while (last - first > 1) {
    const size_t middle = first + (last - first) / 2;
    (stands_after(middle) ? last : first) = middle;
  }
  return last;
}

/// After how many steps the block was placed. `known` is an earlier answer.
size_t steps_to_placement(const Call& call, ir::Stmt block, const Recollection::Placement& known) {
  for (size_t count = call.step_count();; --count) {
    count = steps_until_settled(call, block, known.steps, count);
    if (count == known.steps) return known.placed_after;
    const ir::Path before = ir::find_block(call.after(count - 1).body, known.block);
    if (before.empty()) return count;
    const bool is_rebound = !ir::equal(values_of(*before.back().as<ir::Block>()), values_of(*block.as<ir::Block>()));
    if (is_rebound && call.step(count - 1).exchange == nullptr) return count;
    block = before.back();
  }
}

Expr renumbered(const Expr& binding, const Renumbering& change, const arith::Facts& facts) {
  return ir::rewrite(ir::substitute(binding, change.values()), [&](const Expr& part) {
    const Expr plain = is_digit(part) ? arith::simplify(part, facts) : part;
    return ir::contains(plain, is_digit) ? part : plain;
  });
}

}  // namespace

bool is_digit(const Expr& expr) { return expr.is(ir::Op::FloorDiv) || expr.is(ir::Op::FloorMod); }

std::vector<Expr> values_of(const ir::Block& block) {
  std::vector<Expr> values;
  values.reserve(block.iters.size());
  for (const ir::BlockIter& iter : block.iters) values.push_back(iter.value);
  return values;
}

Placement placement_of(const Call& call, const BlockSite& block) {
  std::vector<Recollection::Placement>& all = call.recollection().placements;
  const size_t function = call.handle(block->label).function;
  auto known = std::find_if(all.begin(), all.end(),
                            [&](const auto& one) { return one.block == block->label && one.function == function; });
  if (known == all.end()) known = all.insert(known, {function, block->label});
  const size_t count = steps_to_placement(call, block.path().back(), *known);
  *known = {function, block->label, call.step_count(), count};
  return {count == call.step_count() ? block : BlockSite(ir::find_block(call.after(count).body, block->label)), count};
}

bool Renumbering::is_ragged() const {
  Expr covered = 1;
  for (const ir::For& loop : after) covered = covered * loop.range.extent;
  return is_split() && !arith::evidently_equal(covered, before[0].range.extent);
}

ir::VarMap Renumbering::values() const {
  Expr count = after[0].var;
  for (const ir::For& loop : after.subspan(1)) count = count * loop.range.extent + loop.var;
  ir::VarMap result;
  for (size_t i = before.size(); i-- > 0;) {
    result[before[i].var] = i == 0 ? count : ir::floor_mod(count, before[i].range.extent);
    if (i > 0) count = ir::floor_div(count, before[i].range.extent);
  }
  return result;
}

Lineage::Lineage(const Call& call, const ir::Label& label) {
  const Placement placement = placement_of(call, call.locate(call.handle(label)));
  bindings_ = values_of(*placement.block);
  for (size_t i = 0; i < call.step_count(); ++i) {
    const Step& step = call.step(i);
    if (step.exchange == nullptr) continue;
    const auto& [before, after] = *step.exchange;
    changes_.push_back({&step, before, after, !ir::find_block(before.back().body, label).empty()});
    if (!changes_.back().is_own || i < placement.steps) continue;
    const arith::Facts facts = ranges_at(*step.after, ir::find_block(step.after->body, label));
    for (Expr& binding : bindings_) binding = renumbered(binding, changes_.back(), facts);
  }
}

Expr Lineage::descendants(const ir::Var& loop) const {
  Expr value = loop;
  const auto is_used = [&](const ir::For& old) { return ir::uses(value, old.var); };
  for (const Renumbering& change : changes_) {
    if (std::any_of(change.before.begin(), change.before.end(), is_used))
      value = ir::substitute(value, change.values());
  }
  return value;
}

const Renumbering* Lineage::fuse_of(const ir::Var& loop) const {
  const auto made_it = [&](const Renumbering& change) { return !change.is_split() && has(change.after, loop); };
  const auto found = std::find_if(changes_.begin(), changes_.end(), made_it);
  return found == changes_.end() ? nullptr : &*found;
}

const Renumbering* Lineage::split_behind(const Expr& culprit, const arith::Cut& cut) const {
  const Renumbering* found = nullptr;
  for (const Renumbering& change : changes_) {
    if (!change.is_own || !change.is_split()) continue;
    const Expr loops = descendants(change.before[0].var);
    if (!cut.is_straddled_by(loops) || !ir::uses_any(loops, ir::vars_of(culprit))) continue;
    if (change.is_ragged() || fuse_of(change.before[0].var) != nullptr) return &change;
    found = &change;
  }
  return found;
}

const Renumbering* Lineage::ragged_split_above(const Expr& culprit, const arith::Cut& cut) const {
  std::vector<ir::Var> used = cut.outer;
  std::erase_if(used, [&](const ir::Var& loop) { return !ir::uses(culprit, loop); });
  for (const Renumbering& change : changes_) {
    if (change.is_own || !change.is_ragged()) continue;
    const bool has_part_elsewhere = !ir::uses_any(descendants(change.after.back().var), cut.outer);
    if (has_part_elsewhere && ir::uses_any(descendants(change.after[0].var), used)) return &change;
  }
  return nullptr;
}

const Renumbering* Lineage::split_of_fused_tiles(const arith::Cut& cut) const {
  const auto moves = [](const ir::For& loop) { return !loop.range.extent.is_int(1); };
  for (const Renumbering& change : changes_) {
    const Renumbering* fuse = change.is_own && change.is_split() ? fuse_of(change.before[0].var) : nullptr;
    if (fuse == nullptr || std::count_if(fuse->before.begin(), fuse->before.end(), moves) < 2) continue;
    const Expr loops = descendants(change.before[0].var);
    if (!ir::uses_any(loops, cut.inner) && ir::vars_of(loops).size() > 1) return &change;
  }
  return nullptr;
}

}  // namespace heddle::schedule
