#pragma once

#include <optional>
#include <string>

#include "analysis/ide/file.h"

namespace heddle::ide {

struct Hover {
  Origin origin;  ///< What it is about.
  std::string markdown;
};

/// Empty on what is not TVM's.
std::optional<Hover> hover(const File& file, uint32_t offset);

}  // namespace heddle::ide
