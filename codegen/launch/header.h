#pragma once

#include <string>

#include "codegen/launch/plan.h"

namespace heddle::codegen::launch {

/// The text of NAME.h: a launcher in C over the CUDA driver API.
std::string header_text(const Plan& plan);

}  // namespace heddle::codegen::launch
