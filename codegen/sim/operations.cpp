#include "codegen/sim/operations.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <type_traits>

#include <llvm/Support/MathExtras.h>

namespace heddle::codegen::sim {
namespace {

using ir::Op;

/// Each of these turns a function without state into an Operation.
template <class Integer, class Function>
Operation on(Function /*unused*/) {
  return [](Scalar a, Scalar b, Scalar, const Instruction&) {
    return Scalar{static_cast<int64_t>(Function()(static_cast<Integer>(a.integer), static_cast<Integer>(b.integer)))};
  };
}

template <class Function>
Operation on_reals(Function /*unused*/) {
  return [](Scalar a, Scalar b, Scalar, const Instruction& self) {
    const auto result = Function()(a.real, b.real);
    if constexpr (std::is_same_v<decltype(result), const bool>) {
      return Scalar{result};
    } else {
      return Scalar{.real = round_to(result, self.type)};
    }
  };
}

/// Types of 16 bits are computed in float32, as the emitted code does.
template <class Function>
constexpr Operation math(Function /*unused*/) {
  return [](Scalar a, Scalar b, Scalar c, const Instruction& self) {
    const auto apply = [](auto... arguments) -> double {
      return [](auto x, [[maybe_unused]] auto y, [[maybe_unused]] auto z) {
        if constexpr (std::is_invocable_v<Function, float>) {
          return Function()(x);
        } else if constexpr (std::is_invocable_v<Function, float, float>) {
          return Function()(x, y);
        } else {
          return Function()(x, y, z);
        }
      }(arguments...);
    };
    const double result = self.source.bits == 64 ? apply(a.real, b.real, c.real)
                                                 : apply(static_cast<float>(a.real), static_cast<float>(b.real),
                                                         static_cast<float>(c.real));
    return convert({.real = result}, ir::kFloat64, self.type);
  };
}

template <class Integer>
Integer quotient(Integer a, Integer b) {
  if (b == 0) return 0;
  return std::is_signed_v<Integer> && b == static_cast<Integer>(-1) ? wrapping_multiply(a, -1) : a / b;
}

template <class Integer>
Integer remainder(Integer a, Integer b) {
  return b == 0 || (std::is_signed_v<Integer> && b == static_cast<Integer>(-1)) ? 0 : a % b;
}

/// Whether rounding towards zero went up.
template <class Integer>
bool rounded_up(Integer a, Integer b) {
  return std::is_signed_v<Integer> && static_cast<int64_t>(a ^ b) < 0 && remainder(a, b) != 0;
}

template <class T>
Operation integer_operation(Op op) {
  // A shift by the width or more shifts all bits out, as on the GPU.
  // clang-format off
  switch (op) {
    case Op::Div: return on<T>([](T a, T b) { return quotient(a, b); });
    case Op::Mod: return on<T>([](T a, T b) { return remainder(a, b); });
    case Op::FloorDiv: return on<T>([](T a, T b) { return quotient(a, b) - (rounded_up(a, b) ? 1 : 0); });
    case Op::FloorMod: return on<T>([](T a, T b) { return remainder(a, b) + (rounded_up(a, b) ? b : 0); });
    case Op::Min: return on<T>([](T a, T b) { return std::min(a, b); });
    case Op::Max: return on<T>([](T a, T b) { return std::max(a, b); });
    case Op::And: case Op::BitAnd: return on<T>(std::bit_and());
    case Op::Or: case Op::BitOr: return on<T>(std::bit_or());
    case Op::BitXor: return on<T>(std::bit_xor());
    case Op::ShiftLeft: return on<uint64_t>([](uint64_t a, uint64_t b) { return b < 64 ? a << b : 0; });
    case Op::ShiftRight: return on<T>([](T a, uint64_t b) { return b < 64 ? a >> b : a >> 63 >> 1; });
    case Op::Eq: return on<T>(std::equal_to());
    case Op::Ne: return on<T>(std::not_equal_to());
    case Op::Lt: return on<T>(std::less());
    case Op::Le: return on<T>(std::less_equal());
    default: return nullptr;
  }
  // clang-format on
}

/// The GPU's min and max prefer a number to a NaN. An unwritten value must not vanish that way.
double unless_poison(double a, double b, double result) {
  if (is_poison(a)) return a;
  return is_poison(b) ? b : result;
}

Operation float_operation(Op op) {
  // clang-format off
  switch (op) {
    case Op::Add: return on_reals(std::plus());
    case Op::Sub: return on_reals(std::minus());
    case Op::Mul: return on_reals(std::multiplies());
    case Op::Div: return on_reals(std::divides());
    case Op::Min: return on_reals([](double a, double b) { return unless_poison(a, b, std::fmin(a, b)); });
    case Op::Max: return on_reals([](double a, double b) { return unless_poison(a, b, std::fmax(a, b)); });
    case Op::Eq: return on_reals(std::equal_to());
    case Op::Ne: return on_reals(std::not_equal_to());
    case Op::Lt: return on_reals(std::less());
    case Op::Le: return on_reals(std::less_equal());
    default: return nullptr;
  }
  // clang-format on
}

uint64_t bits_of(Scalar value, ir::Type type) { return wrap(value.integer, {ir::TypeKind::UInt, type.bits}); }

Scalar popcount(Scalar a, Scalar /*b*/, Scalar /*c*/, const Instruction& self) {
  return {std::popcount(bits_of(a, self.source))};
}

Scalar clz(Scalar a, Scalar /*b*/, Scalar /*c*/, const Instruction& self) {
  return {std::countl_zero(bits_of(a, self.source)) - (64 - self.source.bits)};
}

Scalar reinterpret(Scalar a, Scalar /*b*/, Scalar /*c*/, const Instruction& self) {
  std::array<uint8_t, sizeof(Scalar)> bytes{};
  write_element(bytes.data(), 0, self.source, a);
  return read_element(bytes.data(), 0, self.type);
}

struct Named {
  std::string_view name;
  Operation operation;
};

#define HEDDLE_MATH_1(name)                          \
  Named {                                            \
#name, math([](auto x) { return std::name(x); }) \
  }
#define HEDDLE_MATH_2(name)                                     \
  Named {                                                       \
#name, math([](auto x, auto y) { return std::name(x, y); }) \
  }

// clang-format off
constexpr std::array kIntrinsics = {
    HEDDLE_MATH_1(exp), HEDDLE_MATH_1(exp2), HEDDLE_MATH_1(log), HEDDLE_MATH_1(log2), HEDDLE_MATH_1(log10),
    HEDDLE_MATH_1(log1p), HEDDLE_MATH_1(sin), HEDDLE_MATH_1(cos), HEDDLE_MATH_1(tan), HEDDLE_MATH_1(asin),
    HEDDLE_MATH_1(acos), HEDDLE_MATH_1(atan), HEDDLE_MATH_1(sinh), HEDDLE_MATH_1(cosh), HEDDLE_MATH_1(tanh),
    HEDDLE_MATH_1(asinh), HEDDLE_MATH_1(acosh), HEDDLE_MATH_1(atanh), HEDDLE_MATH_1(erf), HEDDLE_MATH_1(sqrt),
    HEDDLE_MATH_1(floor), HEDDLE_MATH_1(ceil), HEDDLE_MATH_1(trunc), HEDDLE_MATH_1(round), HEDDLE_MATH_1(nearbyint),
    HEDDLE_MATH_1(abs), HEDDLE_MATH_1(isnan), HEDDLE_MATH_1(isinf), HEDDLE_MATH_1(isfinite),
    HEDDLE_MATH_2(pow), HEDDLE_MATH_2(fmod), HEDDLE_MATH_2(atan2), HEDDLE_MATH_2(hypot), HEDDLE_MATH_2(copysign),
    HEDDLE_MATH_2(nextafter),
    Named{"exp10", math([](auto x) { return std::pow(10.0, x); })},
    Named{"rsqrt", math([](double x) { return 1 / std::sqrt(x); })},
    Named{"ldexp", math([](auto x, double y) {
      return std::ldexp(x, static_cast<int>(convert({.real = y}, ir::kFloat64, ir::kInt32).integer));
    })},
    Named{"fma", math([](auto x, auto y, auto z) { return std::fma(x, y, z); })},
    Named{"popcount", popcount}, Named{"clz", clz}, Named{"reinterpret", reinterpret},
};
// clang-format on

template <auto Overflows>
Scalar stays_in_type(Scalar a, Scalar b, Scalar /*c*/, const Instruction& self) {
  int64_t result = 0;
  return {!Overflows(a.integer, b.integer, result) && wrap(result, self.type) == result};
}

}  // namespace

Operation binary_operation(Op op, ir::Type type) {
  if (type.is_float()) return float_operation(op);
  return type.kind == ir::TypeKind::UInt ? integer_operation<uint64_t>(op) : integer_operation<int64_t>(op);
}

Operation intrinsic_operation(std::string_view name) {
  for (const Named& intrinsic : kIntrinsics) {
    if (intrinsic.name == name) return intrinsic.operation;
  }
  return nullptr;
}

Operation overflow_test(Op op) {
  if (op == Op::Add) return stays_in_type<llvm::AddOverflow<int64_t>>;
  return op == Op::Sub ? stays_in_type<llvm::SubOverflow<int64_t>> : stays_in_type<llvm::MulOverflow<int64_t>>;
}

Scalar signed_less(Scalar a, Scalar b, Scalar /*c*/, const Instruction& /*self*/) { return {a.integer < b.integer}; }

Scalar choose(Scalar a, Scalar b, Scalar c, const Instruction& /*self*/) { return a.integer != 0 ? b : c; }

Scalar cast(Scalar a, Scalar /*b*/, Scalar /*c*/, const Instruction& self) {
  return convert(a, self.source, self.type);
}

}  // namespace heddle::codegen::sim
