#pragma once

#include <string>
#include <vector>

#include "analysis/ide/file.h"

namespace heddle::ide {

struct Completion {
  enum class Kind : uint8_t {
    Method,
    Keyword,   ///< The name of a parameter, with its `=`.
    Variable,  ///< A handle, an axis or a tensor.
    Name,      ///< A string: a block, a thread axis, a scope, an intrinsic.
    Number,
  };

  Kind kind = Kind::Name;
  std::string label;
  std::string detail;         ///< One line.
  std::string documentation;  ///< Markdown. May be empty.
  /// Replaces a piece of the cursor's line that has the cursor, and may be empty. Its text also serves to filter.
  Edit edit;
};

/// The best come first. Empty on what is not TVM's. The statement at the offset need not parse. The script is
/// evaluated again, though not checked, which may throw Cancelled.
std::vector<Completion> complete(const File& file, uint32_t offset);

}  // namespace heddle::ide
