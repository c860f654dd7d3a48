#pragma once

#include <span>
#include <vector>

#include "analysis/schedule/call.h"

namespace heddle::schedule {

/// The values that one of a block's iterators must take.
struct IterDemand {
  ir::Range needed;  ///< May reach past `limit`.
  ir::Range limit;   ///< The part of the iterator's domain that stays inside the buffers.
};

/// For each of the block's iterators, the values at which its `regions` meet the `boxes` of the same buffers. An
/// iterator that the boxes say nothing about needs its whole domain. `facts` are those where the boxes are given.
std::vector<IterDemand> solve_demand(Call& call, const ir::Block& block, std::span<const ir::Region> regions,
                                     std::span<const ir::Region> boxes, const arith::Facts& facts);

}  // namespace heddle::schedule
