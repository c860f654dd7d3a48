#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/script/tvm/run.h"

namespace heddle::tvm {

/// TVM's package `tensor_intrin`, if that is what `meaning` names.
std::optional<Value> intrinsic_package(Run& run, std::string_view meaning);

}  // namespace heddle::tvm
