#pragma once

#include "codegen/sim/compile.h"

namespace heddle::codegen::sim {

/// Kernels for one setting of the sizes, which may exist where none do for all sizes. The loops that the host would run
/// are written out, up to some thousand launches. The kernels keep their faults, and are only for the simulator.
std::optional<lower::Program> lower_at(const ir::Function& placed, const Bindings& bindings);

}  // namespace heddle::codegen::sim
