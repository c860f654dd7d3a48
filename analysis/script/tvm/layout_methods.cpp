// The methods of Schedule for layouts and padding.

#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/schedule.h"

namespace heddle::tvm {

std::span<const Method> layout_methods() { return {}; }

std::span<const Binding> layout_bindings() { return {}; }

}  // namespace heddle::tvm
