#include "codegen/sim/compare.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "codegen/scalar.h"

namespace heddle::codegen::sim {
namespace {

constexpr double kLastPlaces = 2;
/// Jitter is about 2.4 times the difference between two orders of a sum, so this allows 7 standard deviations.
constexpr double kNoiseFactor = 3;
/// The standard deviation of a normal distribution, over the median of its magnitude.
constexpr double kDeviationsInMedian = 1.48;

Scalar at(const Array& array, int64_t position) { return read_element(array.bytes.data(), position, array.type); }

double typical(std::vector<double> magnitudes) {
  if (magnitudes.empty()) return 0;
  const auto middle = magnitudes.begin() + (std::ssize(magnitudes) - 1) / 2;
  std::nth_element(magnitudes.begin(), middle, magnitudes.end());
  return kDeviationsInMedian * *middle;
}

}  // namespace

Comparison::Comparison(std::string name, Array expected, Array got)
    : name_(std::move(name)), expected_(std::move(expected)), got_(std::move(got)) {}

void Comparison::allow(const Array& jittered) {
  if (!expected_.type.is_float()) return;
  noise_.resize(expected_.size());
  std::vector<double> absolute;
  std::vector<double> relative;
  for (int64_t i = 0; i < expected_.size(); ++i) {
    const double value = at(expected_, i).real;
    const double moved = std::fabs(at(jittered, i).real - value);
    if (!std::isfinite(moved) || moved == 0) continue;
    noise_[i] = std::max(noise_[i], moved);
    absolute.push_back(moved);
    relative.push_back(moved / std::max(std::fabs(value), moved));
  }
  // One element may have moved little by chance, so each gets at least what is typical of all.
  const double floor = typical(std::move(absolute));
  const double share = typical(std::move(relative));
  for (int64_t i = 0; i < expected_.size(); ++i) {
    noise_[i] = std::max({noise_[i], floor, share * std::fabs(at(expected_, i).real)});
  }
}

bool Comparison::agrees(int64_t position) const {
  const ir::Type type = expected_.type;
  // Bytes, since a poisoned bool reads as true.
  const int64_t first = position * type.bytes();
  if (std::memcmp(&expected_.bytes[first], &got_.bytes[first], type.bytes()) == 0) return true;
  if (!type.is_float()) return false;
  const double expected = at(expected_, position).real;
  const double got = at(got_, position).real;
  if (!std::isfinite(expected)) return std::isnan(expected) && std::isnan(got) && is_poison(expected) == is_poison(got);
  const double noise = noise_.empty() ? 0 : noise_[position];
  return std::fabs(got - expected) <= kLastPlaces * spacing(expected, type) + kNoiseFactor * noise;
}

bool Comparison::is_only_inexact() const {
  for (int64_t i = 0; i < expected_.size(); ++i) {
    if (agrees(i)) continue;
    if (!expected_.type.is_float() || !std::isfinite(at(expected_, i).real - at(got_, i).real)) return false;
  }
  return true;
}

std::optional<Mismatch> Comparison::mismatch() const {
  if (expected_.bytes == got_.bytes) return std::nullopt;
  const auto show = [](const Array& array, int64_t position) {
    const Scalar value = at(array, position);
    const bool unwritten =
        array.type.is_float() ? is_poison(value.real) : array.type.is_bool() && array.bytes[position] > 1;
    return unwritten ? "unwritten (or made from an unwritten value)" : to_string(value, array.type);
  };
  Mismatch result{.buffer = name_, .total = expected_.size()};
  for (int64_t i = 0; i < result.total; ++i) {
    if (agrees(i) || result.count++ > 0) continue;
    result.index = index_at(i, expected_.shape);
    result.expected = show(expected_, i);
    result.got = show(got_, i);
  }
  return result.count > 0 ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace heddle::codegen::sim
