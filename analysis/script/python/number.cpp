#include "analysis/script/python/number.h"

#include <array>
#include <cmath>
#include <limits>

#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

__extension__ using Wide = __int128;

constexpr double kTwoTo63 = 9223372036854775808.0;
constexpr int64_t kLargestExactInFloat = int64_t{1} << 53;

bool fits(Wide value) {
  return value >= std::numeric_limits<int64_t>::min() && value <= std::numeric_limits<int64_t>::max();
}
Value narrow(Interpreter& vm, Wide value) {
  return fits(value) ? Value::integer(static_cast<int64_t>(value)) : too_big(vm);
}

Value integer_power(Interpreter& vm, Wide base, int64_t exponent) {
  Wide result = 1;
  for (; exponent != 0; exponent /= 2) {
    if (!fits(base) || !fits(result)) return too_big(vm);
    if (exponent % 2 != 0) result *= base;
    base *= base;
  }
  return narrow(vm, result);
}

Value real_power(Interpreter& vm, double base, double exponent) {
  if (base == 0 && exponent < 0) vm.raise("ZeroDivisionError", "0.0 cannot be raised to a negative power");
  const double result = std::pow(base, exponent);
  return std::isfinite(result) ? Value::real(result) : not_modelled(vm, "a power that is complex or not finite");
}

std::optional<Value> real_arithmetic(Interpreter& vm, BinaryOp op, double left, double right) {
  if (op == BinaryOp::Add) return Value::real(left + right);
  if (op == BinaryOp::Sub) return Value::real(left - right);
  if (op == BinaryOp::Mul) return Value::real(left * right);
  if (op == BinaryOp::Pow) return real_power(vm, left, right);
  if (op != BinaryOp::Div && op != BinaryOp::FloorDiv && op != BinaryOp::Mod) return {};
  if (right == 0) vm.raise("ZeroDivisionError", "division by zero");
  if (op == BinaryOp::Div) return Value::real(left / right);
  const double remainder = std::fmod(left, right);
  const bool wraps = remainder != 0 && (remainder < 0) != (right < 0);
  if (op == BinaryOp::Mod) return Value::real(std::copysign(wraps ? remainder + right : remainder, right));
  return Value::real(std::copysign(std::round((left - remainder) / right - (wraps ? 1 : 0)), left / right));
}

std::optional<Value> integer_arithmetic(Interpreter& vm, BinaryOp op, int64_t left, int64_t right) {
  const Wide wide = left;
  if ((op == BinaryOp::FloorDiv || op == BinaryOp::Mod) && right == 0) {
    vm.raise("ZeroDivisionError", "integer division or modulo by zero");
  }
  if ((op == BinaryOp::LShift || op == BinaryOp::RShift) && right < 0) vm.raise("ValueError", "negative shift count");
  const auto wraps = [&] { return wide % right != 0 && (left < 0) != (right < 0); };
  const auto exact = [](int64_t value) { return value >= -kLargestExactInFloat && value <= kLargestExactInFloat; };
  // clang-format off
  switch (op) {
    case BinaryOp::Add: return narrow(vm, wide + right);
    case BinaryOp::Sub: return narrow(vm, wide - right);
    case BinaryOp::Mul: return narrow(vm, wide * right);
    case BinaryOp::FloorDiv: return narrow(vm, wide / right - (wraps() ? 1 : 0));
    case BinaryOp::Mod: return narrow(vm, wide % right + (wraps() ? right : 0));
    case BinaryOp::LShift: return left != 0 && right > 63 ? too_big(vm) : narrow(vm, wide * (Wide{1} << (right & 63)));
    case BinaryOp::RShift: return Value::integer(left >> std::min<int64_t>(right, 63));
    case BinaryOp::BitOr: return Value::integer(left | right);
    case BinaryOp::BitXor: return Value::integer(left ^ right);
    case BinaryOp::BitAnd: return Value::integer(left & right);
    case BinaryOp::Pow: if (right >= 0) return integer_power(vm, left, right); break;
    case BinaryOp::Div: if (!exact(left) || !exact(right)) return not_modelled(vm, "a quotient of huge integers"); break;
    case BinaryOp::MatMul: break;
  }
  // clang-format on
  return real_arithmetic(vm, op, static_cast<double>(left), static_cast<double>(right));
}

}  // namespace

Spelling spelling(BinaryOp op) {
  // clang-format off
  static constexpr auto kSpellings = std::to_array<Spelling>({
      {"+", "add"}, {"-", "sub"}, {"*", "mul"}, {"@", "matmul"}, {"/", "truediv"}, {"//", "floordiv"}, {"%", "mod"},
      {"**", "pow"}, {"<<", "lshift"}, {">>", "rshift"}, {"|", "or"}, {"^", "xor"}, {"&", "and"}});
  // clang-format on
  return kSpellings.at(static_cast<size_t>(op));
}

Spelling spelling(CompareOp op) {
  static constexpr auto kSpellings =
      std::to_array<Spelling>({{"==", "eq"}, {"!=", "ne"}, {"<", "lt"}, {"<=", "le"}, {">", "gt"}, {">=", "ge"}});
  return kSpellings.at(static_cast<size_t>(op));
}

Unknown* too_big(Interpreter& vm) { return vm.unknown("an integer needs more than 64 bits"); }

Value truncate(Interpreter& vm, double value) {
  return value >= -kTwoTo63 && value < kTwoTo63 ? Value::integer(static_cast<int64_t>(value)) : too_big(vm);
}

std::optional<Value> arithmetic(Interpreter& vm, BinaryOp op, Value left, Value right) {
  if (left.is_float() || right.is_float()) return real_arithmetic(vm, op, *left.as_number(), *right.as_number());
  const std::optional<Value> result = integer_arithmetic(vm, op, *left.as_int(), *right.as_int());
  const bool bitwise = op == BinaryOp::BitOr || op == BinaryOp::BitXor || op == BinaryOp::BitAnd;
  return bitwise && left.is_bool() && right.is_bool() ? Value::boolean(result->as_int() != 0) : result;
}

}  // namespace heddle::python
