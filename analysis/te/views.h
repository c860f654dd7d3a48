#pragma once

#include "analysis/ir/function.h"
#include "analysis/te/blocks.h"
#include "analysis/te/plan.h"

namespace heddle::te {

/// What TVM demands of the buffers that an intrinsic is given: their scopes, offsets and strides. `buffers` leads from
/// a tensor's buffer to that of `function`. Throws Refusal.
void check_views(const Nest& nest, const Tile& tile, const Plan& plan, const ir::BufferMap& buffers,
                 const ir::Function& function);

}  // namespace heddle::te
