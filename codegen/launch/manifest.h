#pragma once

#include <span>
#include <string>

#include "codegen/launch/plan.h"

namespace heddle::codegen::launch {

/// The files for one architecture.
struct Target {
  std::string arch;
  std::string ptx;
  std::string cubin;
};

/// The text of NAME.json.
std::string manifest_text(const Plan& plan, std::span<const Target> targets);

}  // namespace heddle::codegen::launch
