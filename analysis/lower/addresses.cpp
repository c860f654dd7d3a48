#include <algorithm>

#include "analysis/access/context.h"
#include "analysis/access/register_calls.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/warp_passes.h"

namespace heddle::lower {

using namespace ir;

namespace {

// The questions. No script can write these names.
constexpr const char* kData = "<data>";        // (first element, last element)
constexpr const char* kAddress = "<address>";  // (element, first element, last element)
constexpr const char* kOffset = "<offset>";    // (element)
constexpr const char* kStride = "<stride>";    // (element, how many dimensions follow)

bool is_call(const Expr& expr, std::string_view name, size_t arity) {
  return expr.is(Op::Call) && expr.name() == name && expr.operands().size() == arity;
}

bool is_address_of(const Expr& expr) { return is_call(expr, "address_of", 1) && expr[0].is(Op::Load); }

Stmt marked(const Buffer& view, const Stmt& body) {
  const size_t rank = view->shape.size();
  std::vector<Expr> far;
  for (const Expr& extent : view->shape) far.push_back(extent - 1);
  const Expr first = load(view, std::vector<Expr>(rank, 0));
  const Expr last = load(view, far);

  VarMap layout;
  const auto ask = [&](const Expr& field, const char* question, const std::vector<Expr>& operands) {
    const auto is_it = [&](const Expr& extent) { return extent.same(field); };
    if (!field.is(Op::Var) || std::any_of(view->shape.begin(), view->shape.end(), is_it)) return;
    if (uses(body, field.var())) layout.emplace(field.var(), call(question, field.type(), operands));
  };
  ask(view->elem_offset, kOffset, {first});
  for (size_t dim = 0; dim < rank && view->strides.size() == rank; ++dim) {
    ask(view->strides[dim], kStride, {first, rank - 1 - dim});
  }
  return rewrite_exprs(substitute(body, layout), [&](const Expr& expr) {
    if (expr.is(Op::Pointer) && expr.buffer() == view) {
      return call(kData, kHandle, std::array{first, last}, expr.origin());
    }
    const bool is_inside = is_address_of(expr) && expr[0].buffer() == view;
    return is_inside ? call(kAddress, kHandle, std::array{expr[0], first, last}, expr.origin()) : expr;
  });
}

/// How many elements come before this one. A variable offset of the buffer is part of the address that is passed.
Expr offset_of(const Expr& element) {
  const Buffer& buffer = element.buffer();
  const std::vector<Expr> strides = strides_of(buffer);
  Expr sum = buffer->elem_offset.defined() && !buffer->elem_offset.is(Op::Var) ? buffer->elem_offset : Expr(0);
  for (size_t dim = 0; dim < strides.size(); ++dim) sum = sum + element[dim] * strides[dim];
  return sum;
}

/// Whether the call is `view.access_ptr(...)`, which points at the view's first element.
bool points_at_view(const Expr& expr) {
  if (!is_call(expr, "tvm_access_ptr", 5) || !is_call(expr[1], kData, 2)) return false;
  const Expr& offset = expr[2].is(Op::Cast) ? expr[2][0] : expr[2];
  return expr[0].type() == expr[1][0].type() && is_call(offset, kOffset, 1) && equal(offset[0], expr[1][0]);
}

Expr resolved(const Expr& expr) {
  if (points_at_view(expr)) return call("address_of", kHandle, std::array{resolved(expr[1][0])}, expr.origin());
  Expr inner = map_operands(expr, resolved);
  if (is_call(inner, kData, 2)) return pointer_to(inner[0].buffer(), inner.origin());
  if (is_call(inner, kAddress, 3)) return call("address_of", kHandle, inner.operands().first(1), inner.origin());
  if (is_call(inner, kOffset, 1)) return cast(inner.type(), offset_of(inner[0]));
  if (!is_call(inner, kStride, 2)) return inner;
  const std::vector<Expr> strides = strides_of(inner[0].buffer());
  return cast(inner.type(), strides[strides.size() - 1 - *inner[1].as_int()]);
}

Expr element_numbered(const Buffer& buffer, Expr offset, Origin origin) {
  if (buffer->elem_offset.defined() && !buffer->elem_offset.is(Op::Var)) offset = offset - buffer->elem_offset;
  std::vector<Expr> indices;
  for (const Expr& stride : strides_of(buffer)) {
    indices.push_back(floor_div(offset, stride));
    offset = floor_mod(offset, stride);
  }
  return load(buffer, indices, origin);
}

/// Whether each place in the buffer's span has one set of indices, which division finds.
bool is_row_major(const Buffer& buffer) {
  const std::vector<Expr> strides = strides_of(buffer);
  for (size_t dim = 1; dim < strides.size(); ++dim) {
    if (!buffer->strides.empty() && !arith::evidently(ge(strides[dim - 1], strides[dim] * buffer->shape[dim]))) {
      return false;
    }
  }
  return !strides.empty() && strides.back().is_int(1) && buffer->type.is_scalar();
}

/// Finds the wmma calls whose arguments may name another tile than their block matched.
class TileChecker {
 public:
  explicit TileChecker(Diagnostics& doubts) : doubts_(doubts) {}

  void visit(const Stmt& stmt, const arith::Facts& facts) {
    if (!contains(stmt, [](const Stmt& inner) { return inner.kind() == StmtKind::Evaluate; })) return;
    for_each_child(stmt, [&](const Stmt& child) { visit(child, access::facts_inside(stmt, child, facts)); });
    const auto* evaluate = stmt.as<Evaluate>();
    if (evaluate == nullptr || names_its_tiles(evaluate->value, facts)) return;
    doubts_.push_back({.rule = "unproved",
                       .severity = Severity::Hint,
                       .message = concat("could not prove that the offsets and strides of ", evaluate->value.name(),
                                         " are those of the tiles that it is matched to"),
                       .origin = evaluate->origin});
  }

 private:
  bool names_its_tiles(const Expr& call, const arith::Facts& facts) {
    if (is_call(call, "tvm_fill_fragment", 6)) return numbers(call[0], call[4], facts);
    if (is_call(call, "tvm_load_matrix_sync", 8) || is_call(call, "tvm_store_matrix_sync", 8)) {
      return numbers(call[0], call[4], facts) && (!is_call(call[0], kData, 2) || spans(call[5], call[6], facts));
    }
    for (size_t i = 0; i < 8 && is_call(call, "tvm_mma_sync", 8); i += 2) {
      if (!numbers(call[i], call[i + 1], facts)) return false;
    }
    return true;
  }

  /// Whether `number` counts, row by row, the tiles into which every call cuts the buffer alike.
  bool numbers(const Expr& data, const Expr& number, const arith::Facts& facts) {
    if (!is_call(data, kData, 2)) return true;
    const Buffer& buffer = data[0].buffer();
    const size_t rank = buffer->shape.size();
    Expr count = 0;
    std::vector<Expr> tile;
    for (size_t dim = 0; dim < rank; ++dim) {
      tile.push_back(arith::simplify(data[1][dim] - data[0][dim] + 1, facts));
      const Expr rests = floor_mod(data[0][dim], tile[dim]) + floor_mod(buffer->shape[dim], tile[dim]);
      if (!arith::evidently_equal(rests, 0, facts)) return false;
      count = count * floor_div(buffer->shape[dim], tile[dim]) + floor_div(data[0][dim], tile[dim]);
    }
    return equal(tiles_.try_emplace(buffer, tile).first->second, tile) &&
           arith::evidently_equal(resolved(number), count, facts);
  }

  static bool spans(const Expr& pointer, const Expr& stride, const arith::Facts& facts) {
    const bool is_first = is_call(pointer, kAddress, 3) && equal(pointer[0], pointer[1]);
    if (!is_first && !points_at_view(pointer)) return false;
    const std::vector<Expr> strides = strides_of((is_first ? pointer[0] : pointer[1][0]).buffer());
    return strides.size() > 1 && arith::evidently_equal(resolved(stride), strides[strides.size() - 2], facts);
  }

  Diagnostics& doubts_;
  std::unordered_map<Buffer, std::vector<Expr>> tiles_;
};

}  // namespace

Stmt mark_addresses(const Stmt& body) {
  return rewrite(body, [](const Stmt& stmt) -> Stmt {
    const auto* old = stmt.as<Block>();
    if (old == nullptr || old->matches.empty()) return stmt;
    Block block = *old;
    for (const Match& match : block.matches) block.body = marked(match.buffer, block.body);
    return block.body.same(old->body) ? stmt : Stmt(std::move(block));
  });
}

Stmt resolve_addresses(const Stmt& body, const arith::Facts& facts, Diagnostics& doubts) {
  TileChecker(doubts).visit(body, facts);
  return rewrite(body, [](const Stmt& stmt) { return map_exprs(stmt, resolved); });
}

Expr element_at(const Expr& pointer, const Expr& offset, const Expr& rows, const Expr& stride) {
  const Buffer buffer = access::buffer_at(pointer);
  if (!buffer.defined() || !is_row_major(buffer)) return {};
  Expr start = is_call(pointer, "tvm_access_ptr", 5) ? pointer[2] : Expr(0);
  if (buffer->elem_offset.is(Op::Var)) start = substitute(start, {{buffer->elem_offset.var(), 0}});
  if (is_address_of(pointer)) {
    const std::vector<Expr> strides = strides_of(buffer);
    for (size_t dim = strides.size() - 1; dim-- > 0;) {
      if (!arith::evidently_equal(strides[dim], stride)) continue;
      std::vector<Expr> indices(pointer[0].operands().begin(), pointer[0].operands().end());
      indices[dim] = indices[dim] + rows;
      indices.back() = indices.back() + offset;
      return load(buffer, indices, pointer.origin());
    }
    start = offset_of(pointer[0]);
  }
  return element_numbered(buffer, start + rows * stride + offset, pointer.origin());
}

}  // namespace heddle::lower
