#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/schedule/affine.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/primitives.h"
#include "analysis/schedule/scope.h"

namespace heddle::schedule {
namespace {

bool is_among(const ir::For& loop, const std::vector<LoopSite>& loops) {
  return std::any_of(loops.begin(), loops.end(), [&](const LoopSite& other) { return other->var == loop.var; });
}

std::vector<LoopSite> locate_distinct(const Call& call, std::span<const LoopHandle> handles) {
  std::vector<LoopSite> loops;
  for (const LoopHandle& handle : handles) {
    LoopSite loop = call.locate(handle);
    if (is_among(*loop, loops)) {
      call.refuse({.rule = "repeated-loop",
                   .message = concat("reorder is given ", named(*loop), " twice"),
                   .help = "name each loop once"});
    }
    loops.push_back(std::move(loop));
  }
  return loops;
}

/// The loops from `top` to `bottom`, each of which must be the whole body of the one before.
std::vector<ir::For> perfect_nest(const Call& call, const LoopSite& top, const LoopSite& bottom) {
  std::vector<ir::For> loops;
  for (const ir::Stmt& stmt : std::span(bottom.path()).subspan(top.depth())) {
    if (const auto* loop = stmt.as<ir::For>()) {
      loops.push_back(*loop);
      continue;
    }
    Fault fault{.rule = "not-nested", .message = concat("cannot reorder ", named(*top), " and ", named(*bottom), ": ")};
    if (const auto* block = stmt.as<ir::Block>()) {
      fault.message += concat("the block ", named(*block), " is between them");
      fault.help = "reorder the loops on each side of the block apart";
    } else {
      std::vector<BlockSite> others = blocks_under(ir::find_loop(call.function().body, loops.back().var));
      std::erase_if(others, [&](const BlockSite& other) { return bottom.holds(other); });
      fault.message += concat(named(loops.back()), " holds more than the next loop");
      fault.help = concat("reorder before attaching other blocks to ", named(loops.back()));
      fault.notes = notes_at(others, "is there too");
    }
    call.refuse(std::move(fault));
  }
  return loops;
}

void require_any_order(Call& call, const BlockSite& block, const LoopSite& top) {
  const std::string start = concat("cannot reorder the loops of ", named(*block), ": ");
  const std::vector<Note> notes = notes_at({block}, "is here");
  for (const ir::BlockIter& iter : block->iters) {
    if (iter.kind == ir::IterKind::Spatial || iter.kind == ir::IterKind::Reduce) continue;
    call.refuse({.rule = "ordered-iterator",
                 .message = concat(start, "its iterator ", iter.var.name(), " is neither spatial nor reduce"),
                 .help = "declare it spatial or reduce, if the order of its iterations does not matter",
                 .notes = notes});
  }
  if (const auto reason = why_not_affine(call, block, &top)) {
    call.refuse({.rule = "non-affine-binding",
                 .message = start + *reason,
                 .help = "bind each iterator to a plain loop, and move the arithmetic into the indices",
                 .notes = notes});
  }
}

void require_ranges_defined(const Call& call, const std::vector<ir::For>& loops) {
  for (auto outer = loops.begin(); outer != loops.end(); ++outer) {
    for (auto inner = outer + 1; inner != loops.end(); ++inner) {
      if (!ir::uses(outer->range.min, inner->var) && !ir::uses(outer->range.extent, inner->var)) continue;
      call.refuse(
          {.rule = "dependent-loop",
           .message = concat("cannot put ", named(*outer), " outside ", named(*inner), ", which its range depends on"),
           .help = concat("keep ", named(*inner), " before ", named(*outer))});
    }
  }
}

}  // namespace

void reorder(Schedule& schedule, Origin origin, std::span<const LoopHandle> handles) {
  Call call(schedule, "reorder", origin, handles.empty() ? 0 : handles.front().function);
  const std::vector<LoopSite> wanted = locate_distinct(call, handles);
  if (wanted.size() < 2) {
    if (!schedule.module().functions.empty()) call.commit(call.function().body);
    return;
  }
  const auto ends = std::minmax_element(wanted.begin(), wanted.end(),
                                        [](const LoopSite& a, const LoopSite& b) { return a.depth() < b.depth(); });
  const LoopSite& top = *ends.first;
  const LoopSite& bottom = *ends.second;
  for (const LoopSite& loop : wanted) {
    if (loop.holds(bottom)) continue;
    call.refuse(
        {.rule = "not-nested",
         .message = concat("cannot reorder ", named(*loop), " and ", named(*bottom), ": neither is inside the other"),
         .help = "take the loops from one call of get_loops"});
  }
  std::vector<ir::For> loops = perfect_nest(call, top, bottom);
  auto next = wanted.begin();
  for (ir::For& loop : loops) {
    if (is_among(loop, wanted)) loop = **next++;
  }
  require_ranges_defined(call, loops);
  for (const BlockSite& block : blocks_under(bottom.path())) require_any_order(call, block, top);
  call.commit(ir::replace_at(top.path(), nest(std::move(loops), bottom->body)));
}

}  // namespace heddle::schedule
