#pragma once

#include "analysis/schedule/site.h"

namespace heddle::schedule {

/// Whether a footprint is that of one thread, or of all those that share a buffer that is not global.
enum class Threads : uint8_t { One, Sharing };

/// The box that one of a block's declared regions covers in one run of the statement at `depth` of the block's path.
/// The loops from there down run, and so may the `threads` above. The box is
/// over the other loops. `facts` are those at the block; its predicate narrows the box only if it is among them.
ir::Region footprint(const BlockSite& block, const ir::Region& region, size_t depth, const arith::Facts& facts,
                     Threads threads = Threads::Sharing);

/// The hull of the footprints of those among `regions` that are of `buffer`. There must be one.
ir::Region footprint(const BlockSite& block, std::span<const ir::Region> regions, const ir::Buffer& buffer,
                     size_t depth, const arith::Facts& facts);

}  // namespace heddle::schedule
