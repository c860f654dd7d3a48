#pragma once

#include <string>
#include <vector>

#include "analysis/ide/file.h"

namespace heddle::ide {

/// A place that gets code lenses: a build call, or the creation of a schedule or function that is never built.
struct Lens {
  Origin origin;
  uint32_t shown = 0;  ///< An offset at which the views show its last state.
  std::vector<std::string>
      kernels;  ///< The distinct names of its functions that have kernels for a GPU, as `--kernel` takes them.
  bool is_lowered = false;  ///< Whether it has a lowered program to show.
};

/// In order of position.
std::vector<Lens> lenses(const File& file);

}  // namespace heddle::ide
