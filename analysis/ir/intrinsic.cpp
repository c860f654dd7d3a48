#include "analysis/ir/intrinsic.h"

#include <array>

#include "analysis/ir/visit.h"

namespace heddle::ir {
namespace {

using enum Intrinsic::Domain;

// clang-format off
constexpr std::array kIntrinsics = std::to_array<Intrinsic>({
    {"exp"}, {"exp2"}, {"exp10"}, {"log"}, {"log2"}, {"log10"}, {"log1p"},
    {"sin"}, {"cos"}, {"tan"}, {"asin"}, {"acos"}, {"atan"},
    {"sinh"}, {"cosh"}, {"tanh"}, {"asinh"}, {"acosh"}, {"atanh"},
    {"erf"}, {"sigmoid"}, {"sqrt"}, {"rsqrt"},
    {"floor"}, {"ceil"}, {"trunc"}, {"round"}, {"nearbyint"},
    {"pow", 2}, {"fmod", 2}, {"atan2", 2}, {"hypot", 2}, {"copysign", 2}, {"nextafter", 2}, {"ldexp", 2}, {"fma", 3},
    {"isnan", 1, Float, true}, {"isinf", 1, Float, true}, {"isfinite", 1, Float, true},
    {"abs", 1, Any},
    {"popcount", 1, Integer}, {"clz", 1, Integer},
    // (x, y, q, s) is x * y * 2^(s - q), where y has q fraction bits, computed in 64 bits with halves rounded up.
    {"q_multiply_shift", 4, Integer},
    // (x, y, left, right, q, shifts_left, shifts_right) is the same with the shift in two parts. The last is not used.
    {"q_multiply_shift_per_axis", 7, Integer},
    // The bits of the argument; the one intrinsic whose type is the call's own.
    {"reinterpret", 1, Any},
});
// clang-format on

bool is_opaque_call(const Expr& expr) { return expr.is(Op::Call) && find_intrinsic(expr.name()) == nullptr; }

}  // namespace

std::span<const Intrinsic> intrinsics() { return kIntrinsics; }

const Intrinsic* find_intrinsic(std::string_view name) {
  for (const Intrinsic& intrinsic : kIntrinsics) {
    if (intrinsic.name == name) return &intrinsic;
  }
  return nullptr;
}

bool has_effects(const Expr& expr) { return contains(expr, is_opaque_call); }

bool is_pure(const Expr& expr) {
  return !contains(expr, [](const Expr& part) { return part.is(Op::Load) || is_opaque_call(part); });
}

}  // namespace heddle::ir
