#pragma once

#include <cstddef>

#include "analysis/ir/stmt.h"

namespace heddle::schedule {

/// What a script holds of a block. It is valid in a schedule, and in the schedule's copies, while the block exists.
struct BlockHandle {
  size_t function = 0;  ///< Which of the module's functions has the block.
  ir::Label label;
  Origin origin;  ///< The call that gave the handle.
};

/// What a script holds of a loop.
struct LoopHandle {
  size_t function = 0;
  ir::Var var;
  Origin origin;
};

}  // namespace heddle::schedule
