#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/lower/passes.h"

namespace heddle::lower {

using namespace ir;
using arith::Interval;

namespace {

Interval range_of(Type type) { return type.is_integer() ? Interval{type.min_value(), type.max_value()} : Interval{}; }

bool fits_int32(Interval values) { return values.within(range_of(kInt32)); }

/// The values of the operation, if it is arithmetic that indices are made of.
std::optional<Interval> apply(Op op, Interval a, Interval b) {
  switch (op) {
    case Op::Add:
      return a + b;
    case Op::Sub:
      return a + -b;
    case Op::Mul:
      return a * b;
    case Op::Div:
      return trunc_div(a, b);
    case Op::Mod:
      return trunc_mod(a, b);
    case Op::FloorDiv:
      return floor_div(a, b);
    case Op::FloorMod:
      return floor_mod(a, b);
    case Op::Min:
      return minimum(a, b);
    case Op::Max:
      return maximum(a, b);
    default:
      return std::nullopt;
  }
}

/// The simplifier takes int32 arithmetic not to overflow, so the values are followed here without its help.
class Widener {
 public:
  explicit Widener(std::span<const Var> sizes) {
    for (const Var& size : sizes) vars_[size] = {size, {0, size.type().max_value()}};
  }

  Stmt visit(const Stmt& stmt) {
    if (const auto* loop = stmt.as<For>()) return visit_for(*loop);
    if (const auto* store = stmt.as<Store>()) {
      return Store{store->buffer, {widen(store->indices[0], true).expr}, same_type(store->value), store->origin};
    }
    const Stmt header = map_exprs(stmt, [&](const Expr& expr) { return same_type(expr); });
    return map_children(header, [&](const Stmt& child) { return visit(child); });
  }

 private:
  struct Value {
    Expr expr;
    Interval values;
  };

  Stmt visit_for(For loop) {
    const Value min = widen(loop.range.min, true);
    const Value extent = widen(loop.range.extent, true);
    const Interval end = min.values + extent.values;
    Interval values{min.values.lo, std::max(min.values.lo, (end + Interval::point(-1)).hi)};
    const Var old = loop.var;
    const bool is_thread = loop.kind == LoopKind::Thread;
    // No launch has more along one axis.
    if (is_thread) values = intersect(values, {0, kInt32.max_value() - 1});
    const bool fits = is_thread || (fits_int32(end) && fits_int32(min.values) && fits_int32(extent.values));
    const Type type = !old.type().is_index() ? old.type() : fits ? kInt32 : kInt64;
    if (type != old.type()) loop.var = Var(old.name(), type, old.origin());
    loop.range = is_thread ? Range{min.expr, extent.expr} : Range{cast(type, min.expr), cast(type, extent.expr)};
    vars_[old] = {loop.var, values};
    loop.body = visit(loop.body);
    return loop;
  }

  Expr same_type(const Expr& expr) { return cast(expr.type(), widen(expr, false).expr); }

  /// An index comes back as an int32 where that holds it, and else as an int64. Arithmetic on data stays as it is,
  /// except in an index.
  Value widen(const Expr& expr, bool in_index) {
    if (const std::optional<int64_t> value = expr.as_int())
      return {expr.type().is_index() ? Expr(*value) : expr, Interval::point(*value)};
    if (expr.is(Op::Var)) {
      const auto found = vars_.find(expr.var());
      return found == vars_.end() ? Value{expr, range_of(expr.type())} : found->second;
    }
    const bool on_indices = is_binary(expr.op()) && expr[0].type().is_index() && (in_index || is_pure(expr));
    if (on_indices && (is_comparison(expr.op()) || expr.op() <= Op::Max)) return widen_binary(expr, in_index);
    const bool is_address =
        expr.is(Op::Load) || (in_index && (expr.is(Op::Ramp) || expr.is(Op::IfThenElse) || expr.is(Op::Select)));
    if (expr.is(Op::Cast) && expr[0].type().is_index() && expr.type().is_index()) {
      const Value inner = widen(expr[0], in_index);
      if (fits_int32(inner.values)) return {cast(kInt32, inner.expr), inner.values};
      if (in_index || expr.type() == kInt64) return {cast(kInt64, inner.expr), inner.values};
      return {cast(kInt32, inner.expr), range_of(kInt32)};
    }
    const Expr result = map_operands(
        expr, [&](const Expr& operand) { return is_address ? widen(operand, true).expr : same_type(operand); });
    return {result, range_of(result.type())};
  }

  Value widen_binary(const Expr& expr, bool in_index) {
    const Value a = widen(expr[0], in_index);
    const Value b = widen(expr[1], in_index);
    const std::optional<Interval> values = apply(expr.op(), a.values, b.values);
    if (!values) return {binary(expr.op(), a.expr, b.expr), {0, 1}};
    if (!fits_int32(*values)) return {binary(expr.op(), cast(kInt64, a.expr), cast(kInt64, b.expr)), *values};
    return {cast(kInt32, binary(expr.op(), a.expr, b.expr)), *values};
  }

  std::unordered_map<Var, Value> vars_;
};

}  // namespace

Stmt widen_indices(const Stmt& nest, std::span<const Var> sizes) { return Widener(sizes).visit(nest); }

}  // namespace heddle::lower
