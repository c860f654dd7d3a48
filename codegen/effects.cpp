#include "codegen/effects.h"

#include <algorithm>

#include <llvm/ADT/STLExtras.h>

#include "analysis/ir/visit.h"
#include "analysis/lower/speed_passes.h"
#include "analysis/lower/warp_ops.h"
#include "codegen/expand.h"

namespace heddle::codegen {
namespace {

/// What wmma asks of a pointer, in bytes.
constexpr int kMatrixAlignment = 32;

void write(Use& use) {
  use.written_first = use.written_first || !use.read;
  use.written = true;
}

}  // namespace

Use& Effects::touch(const ir::Buffer& buffer, std::span<const ir::Expr> indices) {
  if (const auto source = sources_.find(buffer); source != sources_.end()) return touch(source->second, indices);
  Use& use = uses_[buffer];
  const int lanes = !indices.empty() && is_contiguous(indices.back()) ? indices.back().type().lanes : 1;
  use.widest_bytes = std::max(use.widest_bytes, buffer->type.bytes() * lanes);
  return use;
}

void Effects::add(const ir::Stmt& stmt) {
  const auto note_load = [&](const ir::Expr& expr) {
    if (expr.is(ir::Op::Load) || expr.is(ir::Op::Pointer)) touch(expr.buffer(), expr.operands()).read = true;
    if (expr.is(ir::Op::Pointer)) touch(expr.buffer(), {}).written = true;
    const bool is_address = expr.is(ir::Op::Call) && expr.name() == "address_of" && expr.operands().size() == 1;
    if (is_address && expr[0].is(ir::Op::Load)) touch(expr[0].buffer(), {}).written = true;
  };
  ir::walk(stmt, [&](const ir::Stmt& part) {
    const auto* evaluate = part.as<ir::Evaluate>();
    if (const auto op = evaluate != nullptr ? lower::as_matrix_op(evaluate->value) : std::nullopt) {
      ir::walk(op->value, note_load);
      for (const lower::Place& place : llvm::reverse(op->places)) {
        ir::walk(place.index, note_load);
        Use& use = touch(place.buffer, {});
        use.widest_bytes = kMatrixAlignment;
        if (&place == op->places.data()) write(use);
        use.read = use.read || &place != op->places.data();
      }
      return;
    }
    ir::for_each_expr(part, [&](const ir::Expr& expr) { ir::walk(expr, note_load); });
    if (const auto* block = part.as<ir::Block>()) {
      for (const ir::Match& match : block->matches) sources_[match.buffer] = match.source.buffer;
    } else if (const auto* store = part.as<ir::Store>()) {
      write(touch(store->buffer, store->indices));
    }
  });
}

Use Effects::of(const ir::Buffer& buffer) const {
  const auto found = uses_.find(buffer);
  return found == uses_.end() ? Use() : found->second;
}

Effects effects_of(const lower::Program& program) {
  Effects effects;
  for (const lower::Kernel& kernel : program.kernels) effects.add(lower::without_shortcuts(kernel.body));
  return effects;
}

std::vector<ir::Var> sizes_of(const lower::Program& program) {
  ir::Function signature;
  for (const lower::Argument& argument : program.arguments) signature.params.push_back(argument.declared);
  return ir::sizes_of(signature);
}

}  // namespace heddle::codegen
