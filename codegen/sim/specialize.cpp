#include "codegen/sim/specialize.h"

#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/lower.h"

namespace heddle::codegen::sim {
namespace {

constexpr int64_t kMaxIterations = 2048;

/// A loop for which there is no `room` left stays, and lowering then refuses it.
ir::Stmt without_host_loops(const ir::Stmt& stmt, int64_t& room) {
  const auto* loop = stmt.as<ir::For>();
  if ((loop != nullptr && loop->kind == ir::LoopKind::Thread) || !contains(stmt, lower::is_launched)) return stmt;
  const std::optional<int64_t> trips = loop != nullptr ? try_evaluate(loop->range.extent, {}) : std::nullopt;
  if (!trips || *trips > room) {
    return ir::map_children(stmt, [&](const ir::Stmt& child) { return without_host_loops(child, room); });
  }
  room -= std::max<int64_t>(*trips, 0);
  std::vector<ir::Stmt> iterations;
  for (int64_t trip = 0; trip < *trips; ++trip) {
    const ir::Stmt body = substitute(loop->body, {{loop->var, loop->range.min + trip}});
    iterations.push_back(without_host_loops(duplicate(body), room));
  }
  return ir::sequence(iterations);
}

}  // namespace

std::optional<lower::Program> lower_at(const ir::Function& placed, const Bindings& bindings) {
  ir::VarMap sizes;
  for (const auto& [var, value] : bindings) {
    if (var.type().is_index()) sizes[var] = ir::int_literal(value.integer, var.type());
  }
  ir::Function special = placed;
  int64_t room = kMaxIterations;
  special.body = without_host_loops(substitute(placed.body, sizes), room);
  arith::Prover prover;
  lower::Lowered lowered = lower::lower(special, prover);
  return std::move(lowered.program ? lowered.program : lowered.faulty);
}

}  // namespace heddle::codegen::sim
