#pragma once

#include <span>
#include <vector>

#include "analysis/arith/facts.h"
#include "analysis/ir/stmt.h"

/// The boxes of buffers that blocks read and write.
namespace heddle::access {

struct Regions {
  std::vector<ir::Region> reads;
  std::vector<ir::Region> writes;
};

/// Whether a block with an init counts the buffers that it accumulates into among its reads. TVM 0.8 does.
enum class Accumulators : uint8_t { WrittenOnly, AlsoRead };

/// The regions that TVM infers for a block that declares none: one for each buffer in order of first use, over the
/// block's iterators, relaxed over the loops inside. A block inside counts by its own declared regions, a matched
/// buffer as its source, and an opaque access as a read and a write of the whole buffer. What the block allocates is
/// left out.
Regions infer_regions(const ir::Block& block, Accumulators accumulators = Accumulators::WrittenOnly);

/// The region as `vars` run over their ranges in `facts`. A dimension that has no bound becomes the whole dimension;
/// the others are not clipped to the buffer.
ir::Region relax(const ir::Region& region, std::span<const ir::Var> vars, const arith::Facts& facts);

/// Widens the region that `regions` has for the same buffer, or appends this one.
void add_region(std::vector<ir::Region>& regions, const ir::Region& region, const arith::Facts& facts);

/// The first region of `buffer`, or null.
const ir::Region* find_region(std::span<const ir::Region> regions, const ir::Buffer& buffer);

/// An access to a matched buffer, as one to the match's source.
std::vector<ir::Expr> source_indices(const ir::Match& match, std::span<const ir::Expr> indices);
ir::Region source_region(const ir::Match& match, const ir::Region& region);

}  // namespace heddle::access
