// The methods of Schedule for blockize, tensorize and tensor intrinsics.

#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/schedule.h"
#include "analysis/script/tvm/tensor_intrinsics.h"

namespace heddle::tvm {

std::span<const Method> tensor_methods() { return {}; }

std::span<const Binding> tensor_bindings() { return {}; }

std::optional<Value> intrinsic_package(Run&, std::string_view) { return {}; }

}  // namespace heddle::tvm
