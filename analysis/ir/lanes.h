#pragma once

#include <array>
#include <span>

#include "analysis/ir/build.h"

/// Taking vectors apart and putting them together.
namespace heddle::ir {

inline constexpr const char* kExtractLane = "extract_lane";

/// `number` is one of the value's lanes.
inline Expr extract_lane(const Expr& value, int number) {
  if (value.type().is_scalar()) return value;
  return call(kExtractLane, value.type().element(), std::array{value, Expr(number)}, value.origin());
}

inline bool is_extracted_lane(const Expr& expr) { return expr.is(Op::Call) && expr.name() == kExtractLane; }

/// The scalars have one type.
inline Expr vector_of(std::span<const Expr> scalars) {
  const int lanes = static_cast<int>(scalars.size());
  Expr vector = broadcast(scalars.back(), lanes);
  for (int lane = lanes - 1; lane-- > 0;) {
    vector = select(eq(ramp(0, 1, lanes), lane), broadcast(scalars[lane], lanes), vector);
  }
  return vector;
}

/// The lane that a step of `vector_of` sets: to `expr[1][0]`, in `expr[2]`. Empty for any other expression.
inline std::optional<int64_t> lane_set_by(const Expr& expr) {
  if (!expr.is(Op::Select) || !expr[0].is(Op::Eq) || !expr[1].is(Op::Broadcast) || !expr[0][1].is(Op::Broadcast) ||
      !equal(expr[0][0], ramp(0, 1, expr.type().lanes))) {
    return std::nullopt;
  }
  const int64_t lane = expr[0][1][0].as_int().value_or(-1);
  return lane >= 0 && lane < expr.type().lanes ? std::optional(lane) : std::nullopt;
}

}  // namespace heddle::ir
