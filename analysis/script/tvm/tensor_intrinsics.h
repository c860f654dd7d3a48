#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/script/tvm/run.h"

namespace heddle::tvm {

/// TVM's package `tensor_intrin`, if that is what `meaning` names.
std::optional<Value> intrinsic_package(Run& run, std::string_view meaning);

/// A function of an intrinsic, as a value. It is a pattern, and is not checked as a program.
Value pattern(Interpreter& vm, const ir::Function& function);

/// The help for a name that is none of `names`.
std::string suggestion(std::string_view name, const std::vector<std::string>& names, std::string_view otherwise);

}  // namespace heddle::tvm
