#pragma once

#include <optional>

#include "codegen/run.h"
#include "codegen/sim/compile.h"

namespace heddle::codegen::sim {

/// The function with its loops cut down to the iterations that a patch can depend on. The patch comes out as in a whole
/// run; the other elements do not. Empty if what it depends on keeps growing, as in a scan.
std::optional<ir::Function> slice(const ir::Function& function, const Bindings& bindings, const Patch& patch);
/// The same for kernels, and their grids.
std::optional<lower::Program> slice(const lower::Program& program, const Bindings& bindings, const Patch& patch);

}  // namespace heddle::codegen::sim
