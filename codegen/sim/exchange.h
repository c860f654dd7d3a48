#pragma once

#include <span>

#include "codegen/sim/machine.h"

namespace heddle::codegen::sim {

/// Carries out the shuffles, votes and products at which the lanes of a warp wait. `waiting` has the instruction at
/// which each has stopped, and gets null for those that may go on. False if none waits at such an instruction. Throws
/// Fault if some do and none can go on.
bool exchange(std::span<Thread> lanes, std::span<const Instruction*> waiting);

}  // namespace heddle::codegen::sim
