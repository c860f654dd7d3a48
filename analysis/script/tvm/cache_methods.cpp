// The methods of Schedule for the special kinds of cache.

#include "analysis/script/tvm/schedule.h"

namespace heddle::tvm {

std::span<const Method> cache_methods() { return {}; }

}  // namespace heddle::tvm
