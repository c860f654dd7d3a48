// The methods of Schedule for blockize, tensorize and tensor intrinsics.

#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/schedule.h"

namespace heddle::tvm {

std::span<const Method> tensor_methods() { return {}; }

std::span<const Binding> tensor_bindings() { return {}; }

}  // namespace heddle::tvm
