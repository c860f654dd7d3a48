// The methods of Schedule for loops, reductions, annotations and sampling.

#include "analysis/script/tvm/schedule.h"

namespace heddle::tvm {

std::span<const Method> loop_methods() { return {}; }

}  // namespace heddle::tvm
