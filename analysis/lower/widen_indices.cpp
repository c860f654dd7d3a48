#include <bit>

#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/lower/edges.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/speed_passes.h"

namespace heddle::lower {

using namespace ir;
using arith::Interval;

namespace {

Interval range_of(Type type) { return type.is_integer() ? Interval{type.min_value(), type.max_value()} : Interval{}; }

bool fits_int32(Interval values) { return values.within(range_of(kInt32)); }

/// A shortcut in 32 bits serves at least so many blocks along x.
constexpr int64_t kFewestBlocks = 1 << 16;

int count_wide(const Stmt& body) {
  int count = 0;
  walk_exprs(body, [&](const Expr& expr) { count += expr.type() == kInt64 ? 1 : 0; });
  return count;
}

/// Bitwise arithmetic on what is not negative, as in a permuted layout.
std::optional<Interval> apply_to_bits(Op op, Interval a, Interval b) {
  if (a.lo < 0 || b.lo < 0) return std::nullopt;
  if (op == Op::BitAnd) return Interval{0, std::min(a.hi, b.hi)};
  if (op == Op::ShiftRight) return b.hi < kInt32.bits ? std::optional(Interval{0, a.hi}) : std::nullopt;
  if (op == Op::ShiftLeft || !a.has_hi() || !b.has_hi()) return std::nullopt;
  return Interval{0, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max(a.hi, b.hi)) + 1) - 1)};
}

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
      return op <= Op::ShiftRight ? apply_to_bits(op, a, b) : std::nullopt;
  }
}

/// The simplifier takes int32 arithmetic not to overflow, so the values are followed here without its help.
class Widener {
 public:
  explicit Widener(std::span<const Var> sizes) : sizes_(sizes) {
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
    if (thread_axis_of(loop) == ThreadAxis{ThreadLevel::Block, 0}) block_ = old;
    loop.body = is_thread && !is_launched(loop.body) ? kernel_body(loop.body) : visit(loop.body);
    return loop;
  }

  /// A division of 64 bits costs more than all else in a simple kernel, and few launches are large enough to need it.
  Stmt kernel_body(const Stmt& body) {
    Stmt general = visit(body);
    if (!divides_wide(general) || !may_be_copied(body)) return general;
    Widener narrow = *this;
    std::vector<Expr> tests;
    for (const Var& size : sizes_) {
      if (size.type() != kInt64 || !uses(body, size)) continue;
      narrow.vars_[size] = {cast(kInt32, size), {0, kInt32.max_value()}};
      tests.push_back(le(size, kInt32.max_value()));
    }
    const Stmt fast = narrow.in_first_blocks(kFewestBlocks, body);
    if (divides_wide(fast)) return general;
    int64_t blocks = kFewestBlocks;
    if (block_.defined()) {
      const Value& block = vars_.at(block_);
      while (blocks <= block.values.hi && count_wide(narrow.in_first_blocks(blocks * 2, body)) == count_wide(fast))
        blocks *= 2;
      if (blocks <= block.values.hi) tests.insert(tests.begin(), lt(block.expr, blocks));
    }
    return shortcut(all_of(tests), narrow.in_first_blocks(blocks, body), without_shortcuts(general));
  }

  Stmt in_first_blocks(int64_t count, const Stmt& body) const {
    Widener first = *this;
    if (block_.defined()) first.vars_.at(block_).values = intersect(vars_.at(block_).values, {0, count - 1});
    return first.visit(body);
  }

  /// One of sizes alone is done once, and one by a power of two is a shift.
  bool divides_wide(const Stmt& body) const {
    const auto varies = [&](const Expr& part) { return part.is(Op::Var) && !uses_any(part, sizes_); };
    bool found = false;
    walk_exprs(body, [&](const Expr& expr) {
      if (expr.op() < Op::Div || expr.op() > Op::FloorMod || expr.type() != kInt64 || !is_pure(expr)) return;
      found = found ||
              (!std::has_single_bit(static_cast<uint64_t>(expr[1].as_int().value_or(0))) && contains(expr, varies));
    });
    return found;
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
    if (on_indices) return widen_binary(expr, in_index);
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
    if (is_comparison(expr.op())) return {binary(expr.op(), a.expr, b.expr), {0, 1}};
    if (!values)
      return {binary(expr.op(), cast(expr.type(), a.expr), cast(expr.type(), b.expr)), range_of(expr.type())};
    if (!fits_int32(*values)) return {binary(expr.op(), cast(kInt64, a.expr), cast(kInt64, b.expr)), *values};
    return {cast(kInt32, binary(expr.op(), a.expr, b.expr)), *values};
  }

  std::span<const Var> sizes_;
  Var block_;  ///< That of blockIdx.x, before widening.
  std::unordered_map<Var, Value> vars_;
};

}  // namespace

Stmt widen_indices(const Stmt& nest, std::span<const Var> sizes) { return Widener(sizes).visit(nest); }

}  // namespace heddle::lower
