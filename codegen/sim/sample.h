#pragma once

#include <span>
#include <vector>

#include "codegen/run.h"

/// Which elements of a large output are compared.
namespace heddle::codegen::sim {

/// Patches of about `size` elements that do not overlap, the most telling first: the last and the first corner, and
/// then in turn one from inside, one from a face and one from another corner, all by the seed.
std::vector<Patch> sample_of(size_t argument, std::span<const int64_t> shape, int64_t size, uint64_t seed);

/// The first and the last element of an output that still look unwritten, unless the sample has them. A sample seldom
/// meets a dropped tile, but this does.
std::vector<Patch> unwritten_in(size_t argument, const Array& output, std::span<const Patch> sample);

}  // namespace heddle::codegen::sim
