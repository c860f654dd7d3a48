/// The CUDA compiler unrolls short loops by itself, but only after it has hoisted parts of their indices, and then it
/// no longer sees that the addresses differ by constants. A loop that is marked is unrolled first.

#include <algorithm>

#include "analysis/lower/edit.h"
#include "analysis/lower/speed_passes.h"

namespace heddle::lower {

using namespace ir;

namespace {

constexpr const char* kPragma = "pragma_auto_unroll_max_step";

/// A step is a store or a call. Any loop is unrolled up to so many,
constexpr double kFewSteps = 16;
/// and one that indexes a local array, or has no more than kFewTrips, up to so many.
constexpr double kManySteps = 512;
constexpr double kFewTrips = 3;
/// No pragma raises the limit past this.
constexpr double kMostSteps = 4096;

Stmt spread(const Stmt& stmt, Expr limit) {
  if (const auto* attr = stmt.as<Attr>(); attr != nullptr && attr->key == kPragma) limit = attr->value;
  const auto* loop = stmt.as<For>();
  if (loop != nullptr && loop->annotations.contains(kPragma)) limit = loop->annotations.at(kPragma).scalar;
  Stmt result = map_children(stmt, [&](const Stmt& child) { return spread(child, limit); });
  if (loop == nullptr || !limit.is(Op::Int)) return result;
  For marked = *result.as<For>();
  marked.annotations[kPragma] = {.scalar = limit};
  return marked;
}

bool indexes_registers(const For& loop) {
  const auto in_registers = [&](const Buffer& buffer, const Expr& index) {
    return storage_of(buffer) >= Storage::Local && uses(index, loop.var);
  };
  bool found = contains(loop.body, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    return store != nullptr && in_registers(store->buffer, store->indices[0]);
  });
  if (found) return true;
  walk_exprs(loop.body,
             [&](const Expr& expr) { found = found || (expr.is(Op::Load) && in_registers(expr.buffer(), expr[0])); });
  return found;
}

bool pays_to_unroll(const For& loop, double trips, double steps) {
  const auto pragma = loop.annotations.find(kPragma);
  const auto allowed =
      static_cast<double>(pragma == loop.annotations.end() ? 0 : pragma->second.scalar.as_int().value_or(0));
  if (steps <= std::min(allowed, kMostSteps)) return true;
  if (steps > kManySteps || has_barrier(loop.body)) return false;
  return steps <= kFewSteps || trips <= kFewTrips || indexes_registers(loop);
}

/// Adds the statement's steps to `total`. A loop that stays has more than any limit.
Stmt unrolled(const Stmt& stmt, double& total) {
  double steps = stmt.kind() == StmtKind::Store || stmt.kind() == StmtKind::Evaluate ? 1 : 0;
  Stmt result = map_children(stmt, [&](const Stmt& child) { return unrolled(child, steps); });
  bool stays = stmt.kind() == StmtKind::While;
  if (const auto* loop = result.as<For>()) {
    const auto trips = static_cast<double>(loop->range.extent.as_int().value_or(0));
    steps *= trips;
    if (loop->kind == LoopKind::Serial && trips > 0 && pays_to_unroll(*loop, trips, steps)) {
      For marked = *loop;
      marked.kind = LoopKind::Unrolled;
      result = marked;
    }
    stays = trips <= 0 || result.as<For>()->kind != LoopKind::Unrolled;
  }
  total += stays ? kMostSteps + 1 : steps;
  return result;
}

}  // namespace

Stmt spread_unroll_pragmas(const Stmt& nest) { return spread(nest, {}); }

Stmt unroll_loops(const Stmt& nest) {
  double steps = 0;
  return is_launched(nest) ? unrolled(nest, steps) : nest;
}

}  // namespace heddle::lower
