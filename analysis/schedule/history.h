#pragma once

#include <string>
#include <vector>

#include "analysis/ir/function.h"

namespace heddle::schedule {

/// One transforming call that was applied.
struct Step {
  std::string primitive;  ///< "split".
  Origin origin;          ///< The call.
  size_t function = 0;    ///< Which of the module's functions it changed.
  ir::Function after;
};

/// Every state that a schedule has been in. The states share all that they have in common.
struct History {
  ir::Module initial;
  std::vector<Step> steps;

  /// The module after the first `count` steps.
  ir::Module after(size_t count) const {
    ir::Module module = initial;
    for (size_t i = 0; i < count; ++i) module.functions[steps[i].function] = steps[i].after;
    return module;
  }
  ir::Module latest() const { return after(steps.size()); }
};

}  // namespace heddle::schedule
