#include "analysis/ir/build.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "analysis/base/text.h"
#include "analysis/ir/fold.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/node.h"

namespace heddle::ir {
namespace {

bool is_number(Type type) { return type.is_integer() || type.is_float() || type.is_bool(); }
bool is_division(Op op) { return op >= Op::Div && op <= Op::FloorMod; }

/// The wider type; a float before an integer; and unsigned before signed of one width.
Type common_type(Type a, Type b) {
  if (a == b) return a;
  if (!is_number(a) || !is_number(b) || (!a.is_scalar() && !b.is_scalar() && a.lanes != b.lanes)) {
    throw TypeError(concat("cannot combine ", a, " with ", b));
  }
  const auto rank = [](Type type) {
    return std::tuple(type.is_float(), type.bits, type.kind == TypeKind::UInt || type.kind == TypeKind::Float);
  };
  return (rank(a) < rank(b) ? b : a).with_lanes(std::max(a.lanes, b.lanes));
}

void check_operands(Op op, Type type) {
  if (!is_number(type) && op != Op::Eq && op != Op::Ne) throw TypeError(concat("cannot compute with a ", type));
  if ((op == Op::And || op == Op::Or) && !type.is_bool()) {
    throw TypeError(concat(op == Op::And ? "\"and\"" : "\"or\"", " needs conditions, not ", type));
  }
  if (op >= Op::BitAnd && op <= Op::ShiftRight && type.is_float()) {
    throw TypeError(concat("bitwise operators need integers, not ", type));
  }
}

void check_condition(const Expr& condition) {
  if (!condition.type().is_bool()) {
    throw TypeError(concat("a condition must be a bool, but ", condition, " is ", condition.type()));
  }
}

bool is_literal(const Expr& expr, int value) {
  return expr.is_int(value) || (expr.is(Op::Float) && expr.float_value() == value);
}

Expr fold_floats(Op op, Type type, double a, double b) {
  if (type != kFloat32 && type != kFloat64) return {};
  const auto round = [&](double value) { return type == kFloat32 ? static_cast<float>(value) : value; };
  a = round(a);
  b = round(b);
  if (op == Op::Add) return float_literal(round(a + b), type);
  if (op == Op::Sub) return float_literal(round(a - b), type);
  if (op == Op::Mul) return float_literal(round(a * b), type);
  if (op == Op::Div && b != 0) return float_literal(round(a / b), type);
  return {};
}

/// The result where literals decide it, else none.
Expr fold_binary(Op op, const Expr& a, const Expr& b) {
  const Type type = a.type();
  if (a.is(Op::Int) && b.is(Op::Int)) {
    const Type result_type = is_comparison(op) ? kBool : type;
    const std::optional<int64_t> value = fold(op, type, *a.as_int(), *b.as_int());
    return value && result_type.holds(*value) ? make_literal(Op::Int, result_type, *value) : Expr();
  }
  if (a.is(Op::Float) && b.is(Op::Float)) return fold_floats(op, type, a.float_value(), b.float_value());
  const bool adds = op == Op::Add || op == Op::Or;
  const bool multiplies = op == Op::Mul || op == Op::And;
  if ((adds && is_literal(a, 0)) || (multiplies && is_literal(a, 1))) return b;
  if ((adds || op == Op::Sub) && is_literal(b, 0)) return a;
  if ((multiplies || op == Op::Div) && is_literal(b, 1)) return a;
  if (op == Op::FloorDiv && b.is_int(1)) return a;
  // What remains drops an operand.
  if ((multiplies && a.is_int(0)) || (op == Op::Or && a.is_true())) return has_effects(b) ? Expr() : a;
  if ((multiplies && b.is_int(0)) || (op == Op::Or && b.is_true())) return has_effects(a) ? Expr() : b;
  if ((op == Op::Mod || op == Op::FloorMod) && b.is_int(1) && !has_effects(a)) return int_literal(0, type);
  return {};
}

Expr make_binary(Op op, const Expr& a, const Expr& b, Origin origin) {
  const Type type = common_type(a.type(), b.type());
  check_operands(op, type);
  const std::array operands = {cast(type, a), cast(type, b)};
  if (Expr folded = fold_binary(op, operands[0], operands[1]); folded.defined()) return folded;
  return make_node(op, is_comparison(op) ? kBool.with_lanes(type.lanes) : type, operands, origin);
}

Expr make_choice(Op op, const Expr& condition, const Expr& a, const Expr& b) {
  check_condition(condition);
  Type type = common_type(a.type(), b.type());
  if (!condition.type().is_scalar()) type = common_type(type, type.with_lanes(condition.type().lanes));
  if (condition.is(Op::Int)) return cast(type, condition.is_true() ? a : b);
  return make_node(op, type, std::array{condition, cast(type, a), cast(type, b)});
}

/// A pure intrinsic follows its operands' lanes.
Expr remake_call(const Expr& expr, std::span<const Expr> operands) {
  if (find_intrinsic(expr.name()) == nullptr) return call(expr.name(), expr.type(), operands, expr.origin());
  int lanes = 1;
  for (const Expr& operand : operands) lanes = std::max<int>(lanes, operand.type().lanes);
  std::vector<Expr> arguments;
  for (const Expr& operand : operands) arguments.push_back(broadcast(operand, lanes));
  return call(expr.name(), expr.type().with_lanes(lanes), arguments, expr.origin());
}

}  // namespace

Expr int_literal(int64_t value, Type type) {
  if (type.is_float()) return float_literal(static_cast<double>(value), type);
  if (!is_number(type) || !type.holds(value)) throw TypeError(concat(value, " does not fit in ", type));
  return broadcast(make_literal(Op::Int, type.element(), value), type.lanes);
}

Expr bool_literal(bool value) { return make_literal(Op::Int, kBool, value ? 1 : 0); }

Expr float_literal(double value, Type type) {
  if (!type.is_float()) throw TypeError(concat("a floating-point literal cannot have type ", type));
  return broadcast(make_literal(Op::Float, type.element(), std::bit_cast<int64_t>(value)), type.lanes);
}

Expr string_literal(std::string text) { return make_named(Op::String, kHandle, std::move(text), {}, {}); }

Expr load(Buffer buffer, std::span<const Expr> indices, Origin origin) {
  if (indices.size() != buffer->shape.size()) {
    throw TypeError(concat(quote(buffer->name), " has ", count_of(std::ssize(buffer->shape), "dimension"),
                           ", but is indexed in ", indices.size()));
  }
  for (const Expr& index : indices) {
    if (!index.type().is_integer() && !index.type().is_bool()) {
      throw TypeError(concat("an index must be an integer, but ", index, " is ", index.type()));
    }
    if (!index.type().is_scalar() && &index != &indices.back()) throw TypeError("only the last index may be a vector");
  }
  const Type type = buffer->type.with_lanes(buffer->type.lanes * (indices.empty() ? 1 : indices.back().type().lanes));
  return make_access(Op::Load, type, std::move(buffer), indices, origin);
}

Expr pointer_to(Buffer buffer, Origin origin) {
  return make_access(Op::Pointer, kHandle, std::move(buffer), {}, origin);
}

Expr call(std::string name, Type type, std::span<const Expr> arguments, Origin origin) {
  return make_named(Op::Call, type, std::move(name), arguments, origin);
}

Expr cast(Type type, const Expr& value) {
  const Type from = value.type();
  if (from == type) return value;
  if (from.is_scalar() && !type.is_scalar()) return broadcast(cast(type.element(), value), type.lanes);
  if (from.lanes != type.lanes || from == kVoid) throw TypeError(concat("cannot cast ", from, " to ", type));
  if (value.is(Op::Float) && type.is_float() && type.bits <= from.bits) return float_literal(value.float_value(), type);
  if (value.is(Op::Float) && type.is_float() && value.float_value() == std::trunc(value.float_value()) &&
      std::abs(value.float_value()) <= 8) {
    return float_literal(value.float_value(), type);  // Every type holds these exactly, so widening loses no rounding.
  }
  if (const std::optional<int64_t> number = value.as_int(); number && is_number(type)) {
    if (type.is_float()) return int_literal(*number, type);
    if (const std::optional<int64_t> converted = convert(type, *number)) return int_literal(*converted, type);
  }
  if (value.is(Op::Broadcast)) return broadcast(cast(type.element(), value[0]), type.lanes);
  if (value.is(Op::Ramp) && type.element() == kInt64) return ramp(cast(kInt64, value[0]), value[1], type.lanes);
  if (value.is(Op::Cast) && type == kInt32 && from == kInt64 && value[0].type() == kInt32) return value[0];
  return make_node(Op::Cast, type, {&value, 1});
}

Expr binary(Op op, const Expr& a, const Expr& b) {
  if (is_division(op) && b.is_int(0) && !a.type().is_float()) throw TypeError("division by zero");
  return make_binary(op, a, b, {});
}

Expr logical_not(const Expr& condition) {
  check_condition(condition);
  if (condition.is(Op::Int)) return bool_literal(condition.is_false());
  return make_node(Op::Not, condition.type(), {&condition, 1});
}

Expr bit_not(const Expr& value) {
  if (value.type().is_bool()) return logical_not(value);
  check_operands(Op::BitXor, value.type());
  return make_node(Op::BitNot, value.type(), {&value, 1});
}

Expr select(const Expr& condition, const Expr& a, const Expr& b) { return make_choice(Op::Select, condition, a, b); }

Expr if_then_else(const Expr& condition, const Expr& a, const Expr& b) {
  return make_choice(Op::IfThenElse, condition, a, b);
}

Expr ramp(const Expr& base, const Expr& stride, int lanes) {
  if (!base.type().is_scalar() || !stride.type().is_scalar() || lanes < 1) {
    throw TypeError("a ramp needs a scalar base and stride, and at least one lane");
  }
  if (lanes == 1) return base;
  return make_node(Op::Ramp, base.type().with_lanes(lanes), std::array{base, cast(base.type(), stride)});
}

Expr broadcast(const Expr& value, int lanes) {
  if (value.type().lanes == lanes) return value;
  if (!value.type().is_scalar() || lanes < 1) {
    throw TypeError(concat("cannot broadcast ", value.type(), " to ", count_of(lanes, "lane")));
  }
  return make_node(Op::Broadcast, value.type().with_lanes(lanes), {&value, 1});
}

Expr let(const Var& var, const Expr& value, const Expr& body) {
  return make_node(Op::Let, body.type(), std::array<Expr, 3>{var, value, body});
}

Expr with_operands(const Expr& expr, std::span<const Expr> operands) {
  const auto same = [](const Expr& a, const Expr& b) { return a.same(b); };
  if (std::equal(operands.begin(), operands.end(), expr.operands().begin(), expr.operands().end(), same)) return expr;
  // clang-format off
  switch (expr.op()) {
    case Op::Load: return load(expr.buffer(), operands, expr.origin());
    case Op::Call: return remake_call(expr, operands);
    case Op::Cast: return cast(expr.type().with_lanes(operands[0].type().lanes), operands[0]);
    case Op::Not: return logical_not(operands[0]);
    case Op::BitNot: return bit_not(operands[0]);
    case Op::Select: case Op::IfThenElse: return make_choice(expr.op(), operands[0], operands[1], operands[2]);
    case Op::Ramp: return ramp(operands[0], operands[1], expr.type().lanes);
    case Op::Broadcast: return broadcast(operands[0], expr.type().lanes);
    case Op::Let: return let(operands[0].var(), operands[1], operands[2]);
    // A divisor may become zero where a guard keeps it from being evaluated, so that is no error here.
    default: return make_binary(expr.op(), operands[0], operands[1], expr.origin());
  }
  // clang-format on
}

Expr with_origin(const Expr& expr, Origin origin) {
  if (expr.is(Op::Load) || expr.is(Op::Pointer)) {
    return make_access(expr.op(), expr.type(), expr.buffer(), expr.operands(), origin);
  }
  if (expr.is(Op::Call)) return call(expr.name(), expr.type(), expr.operands(), origin);
  return expr.operands().empty() ? expr : make_node(expr.op(), expr.type(), expr.operands(), origin);
}

Expr operator-(const Expr& a) {
  if (a.is(Op::Float)) return float_literal(-a.float_value(), a.type());
  if (a.type().kind == TypeKind::UInt || a.type().is_bool()) return int_literal(0, a.type()) - a;
  return a * int_literal(-1, a.type());
}

Expr all_of(std::span<const Expr> conditions) {
  Expr result = bool_literal(true);
  for (const Expr& condition : conditions) result = logical_and(result, condition);
  return result;
}

std::vector<Expr> conjuncts(const Expr& condition) {
  if (!condition.defined() || condition.is_true()) return {};
  if (!condition.is(Op::And)) return {condition};
  std::vector<Expr> parts = conjuncts(condition[0]);
  for (Expr& part : conjuncts(condition[1])) parts.push_back(std::move(part));
  return parts;
}

Expr product(std::span<const Expr> factors) {
  Expr result = 1;
  for (const Expr& factor : factors) {
    const bool literals = result.is(Op::Int) && factor.is(Op::Int);
    result = literals && !(result * factor).is(Op::Int) ? cast(kInt64, result) * factor : result * factor;
  }
  return result;
}

Expr in_range(const Expr& value, const Range& range) {
  return logical_and(le(range.min, value), lt(value, range.min + range.extent));
}

Range range_to(const Expr& extent) { return {int_literal(0, extent.type()), extent}; }

Range point_range(const Expr& index) {
  if (index.is(Op::Broadcast)) return point_range(index[0]);
  if (!index.is(Op::Ramp)) return {index, int_literal(1, index.type().element())};
  const Expr reach = index[1] * (index.type().lanes - 1);
  return {index[0] + minimum(reach, 0), maximum(reach, -reach) + 1};
}

Region whole_region(const Buffer& buffer) {
  Region region{.buffer = buffer};
  for (const Expr& extent : buffer->shape) region.ranges.push_back(range_to(extent));
  return region;
}

Region point_region(const Buffer& buffer, std::span<const Expr> indices) {
  Region region{.buffer = buffer};
  for (size_t i = 0; i < indices.size(); ++i) {
    const bool scattered = !indices[i].type().is_scalar() && !indices[i].is(Op::Ramp) && !indices[i].is(Op::Broadcast);
    region.ranges.push_back(scattered ? range_to(buffer->shape[i]) : point_range(indices[i]));
  }
  return region;
}

}  // namespace heddle::ir
