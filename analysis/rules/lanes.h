#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "analysis/arith/evaluate.h"
#include "analysis/lower/program.h"
#include "analysis/rules/arch.h"

/// Which lane of a warp touches which address, found by evaluating a kernel's indices at single moments. The cost does
/// not depend on any extent.
namespace heddle::rules {

/// One load or store of global or shared memory, as one warp makes it once.
struct WarpAccess {
  ir::Buffer buffer;  ///< Flat.
  bool writes = false;
  Origin origin;
  /// The element at which each lane starts; none for a lane that a guard keeps out, or that the block lacks.
  std::array<std::optional<int64_t>, kWarpLanes> elements;
  int width = 1;            ///< The elements that a lane moves at once.
  int64_t run = 1;          ///< The same, with those of the vectors that directly follow this one.
  arith::Assignment where;  ///< The sizes, block, thread and iterations of the warp's first lane.

  int active_lanes() const;
};

/// Symbolic sizes are given this value.
inline constexpr int64_t kTypicalSize = 1024;

/// One for each place in the script and buffer, in order of execution. It is taken with every block, warp and loop at
/// its start, or else at its middle or end if more lanes take part there. Left out are the accesses whose address
/// depends on data, and the operands of wmma calls.
std::vector<WarpAccess> warp_accesses(const lower::Kernel& kernel, std::span<const ir::Var> sizes);

struct Sectors {
  int64_t touched = 0;
  int64_t needed = 0;  ///< If the same bytes lay side by side.
};

/// For global memory, whose buffers start at a sector.
Sectors sectors_of(const WarpAccess& access);

/// For shared memory: the most words that one bank must serve in one phase; 1 if there is no conflict. A warp is served
/// in two phases if a lane moves 8 bytes, and in four if 16.
int conflict_degree(const WarpAccess& access);

/// "lanes 0, 1, 2, 3 read at the offsets 0, 64, 128, 192".
std::string first_lanes(const WarpAccess& access);

}  // namespace heddle::rules
