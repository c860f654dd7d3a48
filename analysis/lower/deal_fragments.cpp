#include <algorithm>

#include "analysis/ir/build.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/warp_passes.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// The tile that one instruction fills. It is a stack of 8 x 8 matrices, each of which is one register or two sums of
/// each lane; four lanes hold a row of one, or else a column.
struct Tiling {
  std::string_view scope;
  std::array<int, 2> extents;
  bool by_columns = false;
};

constexpr std::array kTilings = std::to_array<Tiling>(
    {{"m16n8k8.matrixA", {32, 8}}, {"m16n8k8.matrixB", {8, 32}, true}, {"m16n8k8.matrixC", {16, 8}}});

/// Whether the buffer is used only in loops over the lanes, and there by element.
bool is_used_by_lanes(const Stmt& stmt, const Buffer& buffer, bool in_lanes) {
  if (const For* loop = thread_loop({&stmt, 1}, 0)) in_lanes = loop->range.extent.is_int(kWarpSize);
  bool fits = in_lanes || stmt.kind() != StmtKind::Store || stmt.as<Store>()->buffer != buffer;
  for_each_expr(stmt, [&](const Expr& root) {
    fits = fits && !contains(root, [&](const Expr& expr) {
             return (expr.is(Op::Pointer) || (expr.is(Op::Load) && !in_lanes)) && expr.buffer() == buffer;
           });
  });
  for_each_child(stmt, [&](const Stmt& child) { fits = fits && is_used_by_lanes(child, buffer, in_lanes); });
  return fits;
}

std::optional<View> dealt(const Buffer& buffer, const Tiling& tiling) {
  const size_t rank = buffer->shape.size();
  if (rank < 2 || !buffer->type.is_scalar()) return std::nullopt;
  BufferInfo info = *buffer;
  for (size_t i = 0; i < 2; ++i) info.shape[rank - 2 + i] = ceil_div(info.shape[rank - 2 + i], tiling.extents[i]);
  info.shape.insert(info.shape.end(), {kWarpSize, tiling.extents[0] * tiling.extents[1] / kWarpSize});
  info.strides.clear();
  info.scope = "warp";
  return View{Buffer(std::move(info)), [tiling, rank](std::span<const Expr> old) {
                std::vector<Expr> indices(old.begin(), old.end());
                for (size_t i = 0; i < 2; ++i) indices[rank - 2 + i] = floor_div(old[rank - 2 + i], tiling.extents[i]);
                const size_t stacked = tiling.by_columns ? 1 : 0;
                const Expr line = floor_mod(old[rank - 2 + stacked], tiling.extents[stacked]);
                const Expr along = floor_mod(old[rank - 1 - stacked], 8);
                indices.push_back(floor_mod(line, 8) * 4 + floor_div(along, 2));
                indices.push_back(floor_div(line, 8) * 2 + floor_mod(along, 2));
                return indices;
              }};
}

}  // namespace

Stmt deal_fragments(const Stmt& body) {
  Views views;
  walk(body, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    for (const Tiling& tiling : kTilings) {
      if (allocate == nullptr || allocate->buffer->scope != tiling.scope) continue;
      const std::optional<View> view = dealt(allocate->buffer, tiling);
      if (view && is_used_by_lanes(body, allocate->buffer, false)) views.emplace(allocate->buffer, *view);
    }
  });
  return redirect(body, views);
}

}  // namespace heddle::lower
