#include "analysis/proof/sample.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "analysis/ir/fold.h"
#include "analysis/ir/intrinsic.h"

namespace heddle::proof {
namespace {

using ir::Op;
using Standing = Sample::Standing;

/// Eight orders of magnitude above a double's rounding.
constexpr double kTolerance = 1e-8;

Sample doubtful() { return {.standing = Standing::Doubtful}; }

Sample of_integer(std::optional<int64_t> value) { return value ? Sample{.integer = *value} : doubtful(); }

Sample on_reals(Op op, const Sample& a, const Sample& b) {
  // clang-format off
  switch (op) {
    case Op::Add: return {.real = a.real + b.real, .scale = a.scale + b.scale};
    case Op::Sub: return {.real = a.real - b.real, .scale = a.scale + b.scale};
    case Op::Mul: return {.real = a.real * b.real, .scale = a.scale * b.scale};
    case Op::Div: return {.real = a.real / b.real, .scale = a.scale * b.scale / (b.real * b.real)};
    case Op::Min: return a.real < b.real ? a : b;
    case Op::Max: return a.real < b.real ? b : a;
    case Op::Eq: case Op::Ne: return of_integer((a.real == b.real) == (op == Op::Eq));
    case Op::Lt: return of_integer(a.real < b.real);
    case Op::Le: return of_integer(a.real <= b.real);
    case Op::Gt: return of_integer(a.real > b.real);
    case Op::Ge: return of_integer(a.real >= b.real);
    default: return doubtful();
  }
  // clang-format on
}

Sample convert(ir::Type to, ir::Type from, const Sample& value) {
  if (to.is_float()) return from.is_float() ? value : Sample::of_real(static_cast<double>(value.integer));
  if (!from.is_float()) return of_integer(ir::convert(to, value.integer));
  if (to.is_bool() || std::abs(value.real) > 1e9 || !differ(value, Sample::of_real(std::round(value.real))))
    return doubtful();
  return of_integer(ir::convert(to, static_cast<int64_t>(value.real)));
}

/// Both sides of a comparison call the same functions, so only the common smooth ones are worked out.
Sample call(const ir::Expr& expr, std::span<const Sample> operands) {
  struct Function {
    std::string_view name;
    double (*body)(double);
  };
  static constexpr std::array kFunctions = std::to_array<Function>({
      {"exp", [](double x) { return std::exp(x); }},
      {"log", [](double x) { return std::log(x); }},
      {"sqrt", [](double x) { return std::sqrt(x); }},
      {"rsqrt", [](double x) { return 1 / std::sqrt(x); }},
      {"tanh", [](double x) { return std::tanh(x); }},
      {"erf", [](double x) { return std::erf(x); }},
      {"sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"abs", [](double x) { return std::abs(x); }},
  });
  if (ir::find_intrinsic(expr.name()) == nullptr) throw Inconclusive();
  for (const Function& function : kFunctions) {
    if (function.name != expr.name() || !expr.type().is_float()) continue;
    const Sample& x = operands[0];
    const double result = function.body(x.real);
    const double slope = (function.body(x.real + x.scale * kTolerance) - result) / kTolerance;
    return {.real = result, .scale = std::abs(result) + std::abs(slope)};
  }
  return doubtful();
}

Sample compute(const ir::Expr& expr, std::span<const Sample> operands) {
  const ir::Type type = expr[0].type();
  if (expr.is(Op::Cast)) return convert(expr.type(), type, operands[0]);
  if (expr.is(Op::Not)) return of_integer(operands[0].integer == 0);
  if (expr.is(Op::BitNot)) return of_integer(ir::convert(type, ~operands[0].integer));
  if (!ir::is_binary(expr.op())) throw Inconclusive();
  const Sample& a = operands[0];
  const Sample& b = operands[1];
  // Which of two equal inputs an argmax keeps depends on the order, and either is right.
  const bool compares_inputs = ir::is_comparison(expr.op()) && std::max(a.standing, b.standing) == Standing::Input;
  if (compares_inputs && !differ(a, b)) return doubtful();
  return type.is_float() ? on_reals(expr.op(), a, b) : of_integer(ir::fold(expr.op(), type, a.integer, b.integer));
}

}  // namespace

Sample Sample::input(ir::Type type, uint64_t seed, int series) {
  seed += static_cast<uint64_t>(series) << 56;
  for (int round = 0; round < 3; ++round) seed = (seed ^ (seed >> 29)) * 0xBF58476D1CE4E5B9ULL + 1;
  const auto bits = static_cast<int64_t>(seed >> 24);
  // Integers are small enough to be indices, and not to overflow.
  Sample sample = type.is_float() ? of_real(std::ldexp(static_cast<double>(bits), -39) - 1)
                                  : Sample{.integer = bits % std::min<int64_t>(type.max_value(), 7) + (bits >> 30 & 1)};
  if (series == 1) sample.real = std::abs(sample.real);
  if (series == 2) sample.real = -std::abs(sample.real);
  if (series >= 2 && series % 2 == 0 && type.min_value() < 0 && !type.is_float()) sample.integer -= series == 2 ? 8 : 4;
  if (series >= 6 && type.is_float()) sample = of_real(std::ldexp(sample.real, series == 6 ? -6 : 6));
  if (series == 7 && !type.is_float() && type.max_value() > 100)
    sample.integer = bits % 127 - (type.min_value() < 0 ? 63 : 0);
  sample.standing = Standing::Input;
  return sample;
}

Sample Sample::one_of_few(ir::Type type, uint64_t seed) {
  const int64_t value = std::min(input(ir::kInt32, seed, 0).integer % 3 + 1, type.is_bool() ? int64_t{1} : 3);
  return type.is_float() ? of_real(static_cast<double>(value)) : Sample{.integer = value};
}

Sample apply(const ir::Expr& expr, std::span<const Sample> operands) {
  Sample result = expr.is(Op::Call) ? call(expr, operands) : compute(expr, operands);
  const auto by_standing = [](const Sample& a, const Sample& b) { return a.standing < b.standing; };
  const Sample& worst = *std::max_element(operands.begin(), operands.end(), by_standing);
  if (!worst.is_known()) return worst;
  if (std::isnan(result.real) || std::isnan(result.scale)) return doubtful();
  result.standing = std::max(result.standing, worst.standing);
  return result;
}

bool differ(const Sample& a, const Sample& b) {
  return a.integer != b.integer || std::abs(a.real - b.real) > kTolerance * std::max(a.scale, b.scale);
}

std::string to_string(const Sample& sample, ir::Type type) {
  if (!type.is_float()) return std::to_string(sample.integer);
  std::array<char, 32> digits{};
  char* const first = digits.data();
  return {first, std::to_chars(first, first + digits.size(), sample.real, std::chars_format::general, 6).ptr};
}

}  // namespace heddle::proof
