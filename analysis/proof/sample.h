#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <string>

#include "analysis/ir/expr.h"

/// The values of a probe. Floating-point types are all taken for the reals, since rounding is no fault.
namespace heddle::proof {

/// Thrown where a probe cannot go on: an opaque call, an overrun, a spent budget. It then shows nothing.
struct Inconclusive : std::exception {};

struct Sample {
  /// What a value rests on. A result has the worst standing among its operands.
  enum class Standing : uint8_t {
    Fixed,      ///< Literals and indices.
    Input,      ///< The probe's made-up inputs.
    Unwritten,  ///< Memory that nothing wrote. `integer` then tells which read met it.
    Doubtful,   ///< A tie or a NaN, which a legal change of order may turn either way.
  };

  Standing standing = Standing::Fixed;
  int64_t integer = 0;
  double real = 0;
  double scale = 0;  ///< The size of the numbers that went into `real`, to which its rounding error is proportional.

  static Sample of_real(double value) { return {.real = value, .scale = value < 0 ? -value : value}; }
  /// A maximum or a sign can hide a fault from one series of inputs, so there are several: of both signs, positive,
  /// negative, and of both signs again. The last two have tiny and large values, for reducers that grow or saturate.
  static constexpr int kSeries = 8;
  /// A made-up input, the same for the same seed and series.
  static Sample input(ir::Type type, uint64_t seed, int series);

  /// 1, 2 or 3, as if it were a literal.
  static Sample one_of_few(ir::Type type, uint64_t seed);

  bool is_known() const { return standing <= Standing::Input; }
};

/// The operator, cast or pure intrinsic at the top of `expr`, on these operands.
Sample apply(const ir::Expr& expr, std::span<const Sample> operands);

/// Whether two known values differ by far more than rounding explains.
bool differ(const Sample& a, const Sample& b);

std::string to_string(const Sample& sample, ir::Type type);

}  // namespace heddle::proof
