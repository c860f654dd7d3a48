#pragma once

#include "analysis/ir/stmt.h"

namespace heddle::codegen::sim {

/// A kernel's body with its asynchronous copies, commits and waits as plain statements that do the worst that a GPU
/// may: a copy spoils its elements when it starts, and gives them their values only at the wait for its group.
///
/// Under shadow memory, which `is_watched` says, it stores the values at both times, so that both can race.
ir::Stmt with_late_copies(const ir::Stmt& body, bool is_watched);

}  // namespace heddle::codegen::sim
