#include "analysis/ir/fold.h"

#include <algorithm>

namespace heddle::ir {
namespace {

__extension__ using Wide = __int128;

std::optional<Wide> divide(Op op, Wide a, Wide b) {
  if (b == 0) return std::nullopt;
  const bool rounds_down = (op == Op::FloorDiv || op == Op::FloorMod) && a % b != 0 && (a < 0) != (b < 0);
  const Wide quotient = a / b - (rounds_down ? 1 : 0);
  return op == Op::Div || op == Op::FloorDiv ? quotient : a - quotient * b;
}

std::optional<Wide> exact(Op op, Type type, Wide a, Wide b) {
  const bool shift_fits = b >= 0 && b < type.bits;
  // clang-format off
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: case Op::Mod: case Op::FloorDiv: case Op::FloorMod: return divide(op, a, b);
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::BitAnd: case Op::And: return a & b;
    case Op::BitOr: case Op::Or: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::ShiftLeft: return shift_fits ? std::optional(a * (Wide{1} << b)) : std::nullopt;
    case Op::ShiftRight: return shift_fits ? std::optional(a >> b) : std::nullopt;
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    case Op::Gt: return a > b;
    case Op::Ge: return a >= b;
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace

std::optional<int64_t> fold(Op op, Type type, int64_t a, int64_t b) {
  const std::optional<Wide> result = exact(op, type, a, b);
  if (!result) return std::nullopt;
  const auto low = static_cast<int64_t>(*result);
  if (is_comparison(op)) return low;
  if (!type.is_index()) return convert(type, low);
  return low == *result ? std::optional(low) : std::nullopt;
}

std::optional<int64_t> convert(Type type, int64_t value) {
  if (type.is_bool()) return value != 0 ? 1 : 0;
  if (type.bits == 64) return type.holds(value) ? std::optional(value) : std::nullopt;
  const int64_t low = value & ((int64_t{1} << type.bits) - 1);
  return low > type.max_value() ? low - (int64_t{1} << type.bits) : low;
}

}  // namespace heddle::ir
