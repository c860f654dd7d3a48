#pragma once

#include <string>
#include <vector>

#include "analysis/ide/file.h"

namespace heddle::ide {

struct InlayHint {
  uint32_t offset = 0;
  std::string label;    ///< Plain text on one line.
  bool padded = false;  ///< Whether a gap belongs before it.
};

/// Those whose offsets are in [begin, end], in order.
std::vector<InlayHint> inlay_hints(const File& file, uint32_t begin, uint32_t end);

}  // namespace heddle::ide
