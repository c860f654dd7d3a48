#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string_view>

namespace heddle::ir {

/// A set of variables, buffers, labels or names that may hold too many, and never too few: a Bloom filter, with a bit
/// in each half for a member. The bits follow addresses, so a filter only tells where a search can be spared.
using Filter = uint64_t;
inline constexpr Filter kFullFilter = ~Filter{0};

inline Filter filter_of_hash(uint64_t hash) {
  hash *= 0x9E3779B97F4A7C15ULL;
  return (Filter{1} << (hash >> 59)) | (Filter{1} << (32 + ((hash >> 54) & 31)));
}
inline Filter filter_of(const void* identity) { return filter_of_hash(std::bit_cast<uintptr_t>(identity)); }
inline Filter filter_of_name(std::string_view name) { return filter_of_hash(std::hash<std::string_view>()(name)); }

/// False only if they have no member in common.
inline bool may_meet(Filter a, Filter b) { return static_cast<uint32_t>(a & b) != 0 && ((a & b) >> 32) != 0; }

}  // namespace heddle::ir
