#include "analysis/ir/extreme.h"

#include <array>
#include <limits>

#include "analysis/ir/build.h"

namespace heddle::ir {

Expr extreme_value(Type type, bool greatest) {
  static constexpr std::array kLargest = std::to_array<std::pair<Type, double>>({
      {kFloat64, std::numeric_limits<double>::max()},
      {kFloat32, std::numeric_limits<float>::max()},
      {kFloat16, 0x1.ffcp15},
      {kBFloat16, 0x1.fep127},
  });
  for (const auto& [known, largest] : kLargest) {
    if (known == type) return float_literal(greatest ? largest : -largest, type);
  }
  if (type.is_float() || (greatest && type.kind == TypeKind::UInt && type.bits == 64)) return {};
  return int_literal(greatest ? type.max_value() : type.min_value(), type);
}

}  // namespace heddle::ir
