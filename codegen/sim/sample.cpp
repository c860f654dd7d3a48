#include "codegen/sim/sample.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include <llvm/ADT/STLExtras.h>

#include "codegen/sim/arguments.h"
#include "codegen/sim/simulate.h"
#include "codegen/sim/slice.h"

namespace heddle::codegen::sim {
namespace {

constexpr int kDraws = 60;
constexpr size_t kCornersAndInside = 3;
/// A sample has about this many patches at least, which are as large as that allows.
constexpr double kLeastPatches = 16;
constexpr std::array<int64_t, 3> kPatchSizes = {256, 16, 1};

bool overlap(const Patch& a, const Patch& b) {
  if (a.argument != b.argument) return false;
  for (size_t axis = 0; axis < a.first.size(); ++axis) {
    if (a.first[axis] >= b.first[axis] + b.shape[axis] || b.first[axis] >= a.first[axis] + a.shape[axis]) return false;
  }
  return true;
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

/// Patches of about `size` elements that do not overlap, the most telling first.
std::vector<Patch> sample_of(size_t argument, std::span<const int64_t> shape, int64_t size, uint64_t seed) {
  if (element_count(shape) == 0) return {};
  enum class Where : uint8_t { Inside, Face, Corner };
  constexpr std::array kTurns = {Where::Inside, Where::Face, Where::Corner};
  std::mt19937_64 chance(seed + argument);
  const Patch first{argument, std::vector<int64_t>(shape.size()), patch_shape(shape, size)};
  Patch last = first;
  for (size_t axis = 0; axis < shape.size(); ++axis) last.first[axis] = shape[axis] - first.shape[axis];
  std::vector<Patch> sample{last};
  if (!overlap(first, last)) sample.push_back(first);
  for (int draw = 0; draw < kDraws && !shape.empty(); ++draw) {
    const Where where = kTurns[draw % kTurns.size()];
    const size_t face = chance() % shape.size();
    Patch patch = first;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const bool is_outermost = where == Where::Corner || (where == Where::Face && axis == face);
      const uint64_t places = is_outermost ? 2 : shape[axis] / patch.shape[axis];
      patch.first[axis] = static_cast<int64_t>(chance() % places) * (is_outermost ? last.first : patch.shape)[axis];
    }
    if (llvm::none_of(sample, [&](const Patch& other) { return overlap(patch, other); }))
      sample.push_back(std::move(patch));
  }
  return sample;
}

/// With the reference alone.
std::optional<Trial> trial_of(const Sampler& sampler, const Patch& patch) {
  const std::optional<ir::Function> function = slice(sampler.unscheduled, sampler.bindings, patch);
  if (!function) return std::nullopt;
  return Trial{*function, compile_function(*function, sampler.bindings, Rounding::Exact), {}, patch};
}

std::vector<Patch> patches_of(const Sampler& sampler, size_t argument, double operations) {
  const Layout layout(sampler.program.arguments[argument].declared.buffer, sampler.bindings);
  std::vector<Patch> patches;
  for (const int64_t size : kPatchSizes) {
    patches = sample_of(argument, layout.shape, size, sampler.options.seed);
    const std::optional<Trial> trial = patches.empty() ? std::nullopt : trial_of(sampler, patches.front());
    if (!trial || trial->operations() * kLeastPatches <= operations) break;
  }
  return patches;
}

}  // namespace

double Trial::simulated() const {
  double total = 0;
  for (const KernelCode& kernel : kernels) total += cost_of(kernel).operations;
  return total;
}

double Trial::operations() const { return std::max(simulated(), reference ? reference->operations : 0); }

std::vector<Trial> Sampler::plan(std::span<const size_t> outputs, double limit) const {
  std::vector<Trial> trials;
  for (const size_t argument : outputs) {
    const double share = options.sample_operations / static_cast<double>(outputs.size());
    const std::vector<Patch> patches = patches_of(*this, argument, share);
    double spent = 0;
    for (size_t i = 0; i < patches.size() && (i < kCornersAndInside || spent < share); ++i) {
      std::optional<Trial> trial = trial_of(*this, patches[i]);
      if (!trial) return {};
      if (!options.launcher) {
        const std::optional<lower::Program> part = slice(program, bindings, patches[i]);
        if (!part) return {};
        trial->kernels = compile_kernels(*part, bindings);
      }
      spent += trial->operations();
      if (spent > limit) return {};
      trials.push_back(*std::move(trial));
    }
    limit -= spent;
  }
  return trials;
}

void Sampler::add_unwritten(size_t argument, const Array& output, std::vector<Trial>& trials) const {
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
  if (first > last) return;
  for (const int64_t position : {first, last}) {
    const Patch patch{argument, index_at(position, output.shape), std::vector<int64_t>(output.shape.size(), 1)};
    if (llvm::any_of(trials, [&](const Trial& each) { return overlap(patch, each.patch.value()); })) continue;
    if (std::optional<Trial> trial = trial_of(*this, patch)) trials.push_back(*std::move(trial));
  }
}

}  // namespace heddle::codegen::sim
