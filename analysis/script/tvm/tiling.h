#pragma once

#include "analysis/script/tvm/invocation.h"

namespace heddle::tvm {

/// Splits and reorders a block's loops so that the innermost ones are those of an intrinsic, and gives the first of
/// these; None if they do not fit.
Value tile_with_tensor_intrin(Invocation& in);

}  // namespace heddle::tvm
