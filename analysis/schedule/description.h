#pragma once

#include <string>
#include <vector>

#include "analysis/schedule/call.h"
#include "analysis/schedule/tensor_primitives.h"

/// Matching a block against the description of a tensor intrinsic.
namespace heddle::schedule {

/// A buffer of the description, and the tile of the program's buffer that it stands for.
struct Operand {
  ir::Buffer described;
  ir::Region tile;
};

/// One thing about the block and about the intrinsic, to be shown side by side.
struct Difference {
  std::string what;  ///< "the extent of a loop".
  std::string ours;
  std::string theirs;
  Origin our_origin;
  Origin their_origin;
  std::string help;
};

Fault mismatch(const ir::Block& block, const TensorIntrinsic& intrinsic, Difference difference);

/// The description's buffers with their tiles. `facts` hold inside the block. Refuses at the first difference.
std::vector<Operand> match_description(Call& call, const ir::Block& block, const TensorIntrinsic& intrinsic,
                                       const arith::Facts& facts);

}  // namespace heddle::schedule
