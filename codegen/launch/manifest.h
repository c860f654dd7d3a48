#pragma once

#include <span>
#include <string>
#include <vector>

#include "codegen/launch/plan.h"
#include "codegen/resources.h"

namespace heddle::codegen::launch {

/// The files for one architecture.
struct Target {
  std::string arch;
  std::string ptx;
  std::string cubin;
  std::vector<Usage> kernels;
};

/// The text of NAME.json.
std::string manifest_text(const Plan& plan, std::span<const Target> targets);

}  // namespace heddle::codegen::launch
