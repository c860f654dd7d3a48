#include "codegen/sim/sample.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include <llvm/ADT/STLExtras.h>

namespace heddle::codegen::sim {
namespace {

constexpr int kDraws = 60;

bool overlap(const Patch& a, const Patch& b) {
  if (a.argument != b.argument) return false;
  for (size_t axis = 0; axis < a.first.size(); ++axis) {
    if (a.first[axis] >= b.first[axis] + b.shape[axis] || b.first[axis] >= a.first[axis] + a.shape[axis]) return false;
  }
  return true;
}

bool is_apart(const Patch& patch, std::span<const Patch> others) {
  return llvm::none_of(others, [&](const Patch& other) { return overlap(patch, other); });
}

/// Wider than it is high, as the tiles of a warp are.
std::vector<int64_t> patch_shape(std::span<const int64_t> whole, int64_t size) {
  constexpr int64_t kAspect = 4;
  std::vector<int64_t> shape(whole.size());
  for (size_t axis = whole.size(); axis-- > 0;) {
    const bool leaves_rows = axis > 0 && axis + 1 == whole.size() && whole[axis - 1] > 1;
    int64_t extent = size;
    while (leaves_rows && extent * extent > size * kAspect) extent /= 2;
    shape[axis] = std::min(extent, whole[axis]);
    size /= shape[axis];
  }
  return shape;
}

}  // namespace

std::vector<Patch> sample_of(size_t argument, std::span<const int64_t> shape, int64_t size, uint64_t seed) {
  if (element_count(shape) == 0) return {};
  enum class Where : uint8_t { Inside, Face, Corner };
  constexpr std::array kTurns = {Where::Inside, Where::Face, Where::Corner};
  std::mt19937_64 chance(seed + argument);
  const Patch first{argument, std::vector<int64_t>(shape.size()), patch_shape(shape, size)};
  Patch last = first;
  for (size_t axis = 0; axis < shape.size(); ++axis) last.first[axis] = shape[axis] - first.shape[axis];
  std::vector<Patch> sample{last};
  if (is_apart(first, sample)) sample.push_back(first);
  for (int draw = 0; draw < kDraws && !shape.empty(); ++draw) {
    const Where where = kTurns[draw % kTurns.size()];
    const size_t face = chance() % shape.size();
    Patch patch = first;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const bool is_outermost = where == Where::Corner || (where == Where::Face && axis == face);
      const uint64_t places = is_outermost ? 2 : shape[axis] / patch.shape[axis];
      patch.first[axis] = static_cast<int64_t>(chance() % places) * (is_outermost ? last.first : patch.shape)[axis];
    }
    if (is_apart(patch, sample)) sample.push_back(std::move(patch));
  }
  return sample;
}

std::vector<Patch> unwritten_in(size_t argument, const Array& output, std::span<const Patch> sample) {
  const int width = output.type.bytes();
  std::vector<uint8_t> mark(width);
  poison(mark, output.type);
  const auto is_unwritten = [&](int64_t position) {
    return output.type.is_float() ? is_poison(read_element(output.bytes.data(), position, output.type).real)
                                  : std::memcmp(&output.bytes[position * width], mark.data(), width) == 0;
  };
  int64_t first = 0;
  int64_t last = output.size() - 1;
  while (first <= last && !is_unwritten(first)) ++first;
  while (first < last && !is_unwritten(last)) --last;
  if (first > last) return {};
  std::vector<Patch> found;
  for (const int64_t position : {first, last}) {
    Patch patch{argument, index_at(position, output.shape), std::vector<int64_t>(output.shape.size(), 1)};
    if (is_apart(patch, sample) && is_apart(patch, found)) found.push_back(std::move(patch));
  }
  return found;
}

}  // namespace heddle::codegen::sim
