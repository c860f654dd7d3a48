#include "codegen/sim/overlays.h"

#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/visit.h"
#include "analysis/lower/shared_memory.h"
#include "analysis/lower/warp_ops.h"

namespace heddle::codegen::sim {

using namespace ir;

namespace {

/// What a statement stores to: so many rows of so many elements, `stride` apart.
struct Rows {
  lower::Place start;
  int length = 1;
  int count = 1;
  Expr stride = 0;
};

std::optional<Rows> stored_by(const Stmt& stmt) {
  if (const auto* store = stmt.as<Store>()) {
    const Expr& index = store->indices[0];
    return Rows{{store->buffer, index.is(Op::Ramp) ? index[0] : index}, index.type().lanes};
  }
  const auto* evaluate = stmt.as<Evaluate>();
  const auto op = evaluate != nullptr ? lower::as_matrix_op(evaluate->value) : std::nullopt;
  if (!op || op->kind != lower::MatrixOp::Kind::Store) return std::nullopt;
  return Rows{op->places[0], op->shape[op->transposed ? 0 : 1], op->shape[op->transposed ? 1 : 0], op->value};
}

/// `shift` is how many bytes the buffer of the rows starts after `under`.
Stmt spoil(const Rows& rows, const Buffer& under, int64_t shift, const Buffer& unwritten, Origin origin) {
  const int64_t theirs = under->type.bytes();
  const int64_t ours = rows.start.buffer->type.bytes();
  const Var row("row");
  const Var step("step");
  const Expr index = floor_div((rows.start.index + row * rows.stride) * ours + shift, theirs) + step;
  const Expr first = 0;
  const Stmt store = Store{under, {index}, load(unwritten, {&first, 1}, origin), origin};
  const Stmt line = For{.var = step,
                        .range = range_to((rows.length * ours + theirs - 1) / theirs),
                        .body = guarded(in_range(index, range_to(under->shape[0])), store)};
  return For{.var = row, .range = range_to(rows.count), .body = line};
}

}  // namespace

Stmt with_overlays(const Stmt& body, std::span<const lower::Overlay> overlays) {
  std::vector<Buffer> unwritten;
  for (const lower::Overlay& overlay : overlays) {
    unwritten.emplace_back(BufferInfo{overlay.buffer->name, overlay.buffer->type, {1}, "local"});
  }
  Stmt result = rewrite(body, [&](const Stmt& stmt) {
    const std::optional<Rows> rows = stored_by(stmt);
    if (!rows || has_effects(rows->start.index)) return stmt;
    std::vector<Stmt> stmts;
    for (size_t i = 0; i < overlays.size(); ++i) {
      if (!lower::overlap(overlays, rows->start.buffer, overlays[i].buffer)) continue;
      const int64_t shift = lower::find_overlay(overlays, rows->start.buffer)->offset - overlays[i].offset;
      stmts.push_back(spoil(*rows, overlays[i].buffer, shift, unwritten[i], stmt.origin()));
    }
    stmts.push_back(stmt);
    return sequence(stmts);
  });
  for (const Buffer& buffer : unwritten) result = Allocate{buffer, result};
  return result;
}

}  // namespace heddle::codegen::sim
