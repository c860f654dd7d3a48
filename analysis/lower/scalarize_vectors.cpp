#include <bit>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/lanes.h"
#include "analysis/lower/externs.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"

namespace heddle::lower {

using namespace ir;

namespace {

Refusal cannot_split(const Expr& vector, Origin origin) {
  return not_analyzed(concat("the vector ", vector, " cannot be computed lane by lane"),
                      vector.origin().or_else(origin));
}

Expr lane_of(const Expr& expr, const Expr& lane, Origin origin) {
  if (expr.type().is_scalar()) return expr;
  if (expr.is(Op::Ramp)) return expr[0] + lane * expr[1];
  if (expr.is(Op::Broadcast)) return expr[0];
  // As in TVM, an extern function that gives a vector is called for each lane.
  const bool is_opaque = expr.is(Op::Call) && find_intrinsic(expr.name()) == nullptr && !as_extern_call(expr);
  if (expr.is(Op::Var) || expr.is(Op::Let) || is_opaque || (expr.is(Op::Load) && !expr.buffer()->type.is_scalar())) {
    throw cannot_split(expr, origin);
  }
  std::vector<Expr> operands;
  for (const Expr& operand : expr.operands()) {
    if (!operand.type().is_scalar() && operand.type().lanes != expr.type().lanes) throw cannot_split(expr, origin);
    operands.push_back(lane_of(operand, lane, origin));
  }
  if (expr.is(Op::Cast)) return cast(expr.type().element(), operands[0]);
  if (expr.is(Op::Call)) return call(expr.name(), expr.type().element(), operands, expr.origin());
  return with_operands(expr, operands);
}

Stmt lane_by_lane(const Store& store) {
  const Var lane("lane");
  Store scalar = store;
  scalar.indices.back() = lane_of(store.indices.back(), lane, store.origin);
  scalar.value = lane_of(store.value, lane, store.origin);
  return For{.var = lane,
             .range = range_to(store.indices.back().type().lanes),
             .kind = LoopKind::Vectorized,
             .body = scalar,
             .origin = store.origin};
}

Stmt scalarized(const Store& store) {
  const Expr& index = store.indices.back();
  const bool overlaps = contains(store.value, [&](const Expr& expr) {
    return expr.is(Op::Load) && expr.buffer() == store.buffer && !equal(expr.operands(), store.indices);
  });
  if (!overlaps) return lane_by_lane(store);
  // All lanes are read before any is written.
  const int lanes = index.type().lanes;
  const Buffer staged(
      {.name = "lanes", .type = store.buffer->type, .shape = {lanes}, .scope = "local", .origin = store.origin});
  const std::vector<Expr> all{ramp(0, 1, lanes)};
  const Stmt fill = lane_by_lane({staged, all, store.value, store.origin});
  const Stmt drain = lane_by_lane({store.buffer, store.indices, load(staged, all, store.origin), store.origin});
  return Allocate{staged, sequence({fill, drain}), store.origin};
}

/// The vector as one aligned access if it can be that, and else put together from its lanes.
Expr as_argument(const Expr& vector, Origin origin) {
  const int lanes = vector.type().lanes;
  std::vector<Expr> scalars;
  scalars.reserve(lanes);
  for (int lane = 0; lane < lanes; ++lane) scalars.push_back(lane_of(vector, lane, origin));
  bool is_one_access = vector.is(Op::Load) && vector.operands().size() == 1 &&
                       std::has_single_bit(vector.type().lanes) && vector.type().bytes() <= 16 &&
                       arith::simplify(floor_mod(scalars[0][0], lanes)).is_int(0);
  for (int lane = 1; is_one_access && lane < lanes; ++lane) {
    is_one_access = arith::simplify(scalars[lane][0] - scalars[0][0]).is_int(lane);
  }
  return is_one_access ? load(vector.buffer(), std::array{ramp(scalars[0][0], 1, lanes)}, vector.origin())
                       : vector_of(scalars);
}

/// Resolves what takes a vector and gives a scalar.
Expr consume_vectors(const Expr& expr) {
  if (is_extracted_lane(expr)) return lane_of(expr[0], expr[1], expr.origin());
  if (!as_extern_call(expr) || !expr.type().is_scalar()) return expr;
  return map_operands(expr, [&](const Expr& argument) {
    return argument.type().is_scalar() ? argument : as_argument(argument, expr.origin());
  });
}

/// An opaque call may take vectors, such as `__dp4a`'s.
void check_scalar(const Expr& expr, Origin origin) {
  if (!expr.type().is_scalar()) throw cannot_split(expr, origin);
  if (expr.is(Op::Call) && find_intrinsic(expr.name()) == nullptr) return;
  for (const Expr& operand : expr.operands()) check_scalar(operand, origin);
}

}  // namespace

Stmt scalarize_vectors(const Stmt& nest) {
  const Stmt spilled = rewrite(nest, [](const Stmt& stmt) {
    const auto* let = stmt.as<Let>();
    if (let == nullptr || let->var.type().is_scalar()) return stmt;
    const Stmt slot = spill(*let);
    const Buffer& buffer = slot.as<Allocate>()->buffer;
    return redirect(slot, {{buffer, flat_view(buffer)}});
  });
  Stmt result = rewrite(rewrite_exprs(spilled, consume_vectors), [](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    return store != nullptr && !store->indices.empty() && !store->indices.back().type().is_scalar() ? scalarized(*store)
                                                                                                    : stmt;
  });
  walk(result,
       [](const Stmt& stmt) { for_each_expr(stmt, [&](const Expr& root) { check_scalar(root, stmt.origin()); }); });
  return result;
}

}  // namespace heddle::lower
