#pragma once

#include <optional>
#include <string_view>

#include "analysis/script/tvm/run.h"

namespace heddle::tvm {

/// TVM's package `tensor_intrin`, if that is what `meaning` names.
std::optional<Value> intrinsic_package(Run& run, std::string_view meaning);

/// A function of an intrinsic, as a value. It is a pattern, and is not checked as a program.
Value pattern(Interpreter& vm, const ir::Function& function);

}  // namespace heddle::tvm
