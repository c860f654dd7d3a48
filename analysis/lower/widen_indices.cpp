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
    if (loop.kind == LoopKind::Thread) {
      // No launch has more along one axis.
      values = intersect(values, {0, kInt32.max_value() - 1});
    } else if (old.type() == kInt32 && !(fits_int32(end) && fits_int32(min.values))) {
      loop.var = Var(old.name(), kInt64, old.origin());
    }
    const bool is_wide = loop.var.type() != old.type();
    loop.range = {is_wide ? cast(kInt64, min.expr) : min.expr, is_wide ? cast(kInt64, extent.expr) : extent.expr};
    vars_[old] = {loop.var, values};
    loop.body = visit(loop.body);
    return loop;
  }

  Expr same_type(const Expr& expr) { return cast(expr.type(), widen(expr, false).expr); }

  /// The result is an int64 where an int32 might not hold it. Arithmetic on data stays as it is, except in an index.
  Value widen(const Expr& expr, bool in_index) {
    if (const std::optional<int64_t> value = expr.as_int()) return {expr, Interval::point(*value)};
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
      const bool keeps_wide = in_index && !fits_int32(inner.values);
      return {cast(keeps_wide ? kInt64 : expr.type(), inner.expr),
              keeps_wide || inner.values.within(range_of(expr.type())) ? inner.values : range_of(expr.type())};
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
    return {cast(expr.type(), binary(expr.op(), a.expr, b.expr)), *values};
  }

  std::unordered_map<Var, Value> vars_;
};

}  // namespace

Stmt widen_indices(const Stmt& nest, std::span<const Var> sizes) { return Widener(sizes).visit(nest); }

}  // namespace heddle::lower
