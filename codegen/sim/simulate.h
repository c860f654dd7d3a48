#pragma once

#include "codegen/sim/compile.h"
#include "codegen/sim/machine.h"

namespace heddle::codegen::sim {

struct Cost {
  double operations = 0;
  double bytes = 0;  ///< Besides the global buffers.
};

Cost cost_of(const KernelCode& kernel);

/// Runs the blocks one after another, and in each block one thread at a time up to its next barrier. So what a thread
/// reads without a barrier is unwritten or stale. `globals` has the kernel's arguments and workspace. Throws Fault.
void launch(const KernelCode& kernel, const Memories& globals, Meter& meter);

}  // namespace heddle::codegen::sim
