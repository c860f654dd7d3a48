#pragma once

#include <string>

#include "codegen/launch/plan.h"

namespace heddle::codegen::cuda {

/// The text of NAME.cu. Throws Fault.
std::string source_text(const launch::Plan& plan);

}  // namespace heddle::codegen::cuda
