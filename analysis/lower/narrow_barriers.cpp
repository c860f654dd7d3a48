#include <llvm/ADT/STLExtras.h>

#include "analysis/access/context.h"
#include "analysis/ir/build.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/shared_memory.h"
#include "analysis/lower/sharing.h"
#include "analysis/lower/warp_ops.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// The number of a thread's warp in its block. None unless the block has a constant shape.
Expr warp_of(const Stmt& nest) {
  Expr thread = 0;
  for (Stmt stmt = nest; is_launched(stmt); stmt = Stmt(stmt.as<For>()->body)) {
    const For& loop = *stmt.as<For>();
    if (!is_bound_to(loop, ThreadLevel::Thread)) continue;
    if (loop.range.extent.as_int().value_or(INT64_MAX) > INT16_MAX) return {};
    thread = cast(kInt64, thread) * loop.range.extent + loop.var;
  }
  return floor_div(thread, kWarpSize);
}

/// Each life, and whether its buffer overlaps another. The barrier between two such may stand anywhere from the start
/// of one to the end of the other, so a life starts with the first that it overlaps.
std::vector<std::pair<Life, bool>> widened(const std::vector<Life>& lives, std::span<const Overlay> overlays) {
  std::vector<std::pair<Life, bool>> result;
  std::vector<const Overlay*> pieces;
  for (const Life& life : lives) {
    result.emplace_back(life, false);
    pieces.push_back(find_overlay(overlays, life.buffer));
  }
  for (size_t a = 0; a < lives.size(); ++a) {
    auto& [life, overlaps] = result[a];
    for (size_t b = 0; b < lives.size() && pieces[a] != nullptr; ++b) {
      const bool tells_more = !overlaps || lives[b].first < life.first;
      if (!tells_more || !overlap(pieces[a], pieces[b])) continue;
      life.first = std::min(life.first, lives[b].first);
      overlaps = true;
    }
  }
  return result;
}

}  // namespace

Stmt narrow_barriers(const Stmt& nest, std::span<const Overlay> overlays, const arith::Facts& facts) {
  const Expr warp = has_barrier(nest) ? warp_of(nest) : Expr();
  if (!warp.defined()) return nest;
  arith::Facts launched = facts;
  for (Stmt stmt = nest; is_launched(stmt); stmt = Stmt(stmt.as<For>()->body)) {
    launched = access::facts_inside(stmt, stmt.as<For>()->body, launched);
  }
  const Sharing sharing(nest, false);
  const std::vector<Touch> shared = sharing.touches(nest, facts, is_shared);
  std::vector<int> places;
  std::vector<Life> wide;
  for (const auto& [life, overlaps] : widened(lives_of(nest, Lives::ByLoop, &places), overlays)) {
    if (overlaps || !sharing.element_tells_owner(shared, life.buffer, warp, launched)) wide.push_back(life);
  }
  const auto is_narrow = [&](int place) {
    return llvm::none_of(wide, [&](const Life& life) { return life.first < place && place <= life.last; });
  };
  if (llvm::none_of(places, is_narrow)) return nest;

  // A script may count on these barriers for global memory too.
  const std::vector<Touch> global = sharing.touches(nest, facts, is_global);
  for (const Touch& a : global) {
    if (!llvm::all_of(global, [&](const Touch& b) { return sharing.evidently_apart(a, b, launched); })) return nest;
  }
  size_t next = 0;
  return rewrite(nest, [&](const Stmt& stmt) {
    return stmt.kind() == StmtKind::Barrier && is_narrow(places[next++]) ? Barrier{"warp", stmt.origin()} : stmt;
  });
}

}  // namespace heddle::lower
