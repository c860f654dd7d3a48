#pragma once

#include "analysis/ir/function.h"
#include "analysis/te/blocks.h"
#include "analysis/te/plan.h"
#include "analysis/te/translate.h"

namespace heddle::te {

/// What TVM demands of the buffers that an intrinsic is given: their scopes, offsets and strides. `buffers` leads from
/// a tensor's buffer to that of `function`. Throws Refusal. Returns warnings for the strides that may
/// yet fit: TVM may hold more of a tensor than is needed, and an unseen caller may make it an argument.
Diagnostics check_views(const Nest& nest, const Tile& tile, const Plan& plan, const ir::BufferMap& buffers,
                        const Signature& signature, const ir::Function& function);

}  // namespace heddle::te
