#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/base/diagnostic.h"

namespace heddle::driver {

/// Some runs of whole lines of a file, joined into a text of their own.
class Excerpt {
 public:
  /// Adds the bytes of the file that `run` covers, which lie after those added before.
  void append(Origin run);

  std::string text(std::string_view file) const;

  /// Empty if the excerpt lacks that byte. The end of the file belongs to the excerpt that has its last byte.
  std::optional<uint32_t> from_file(uint32_t offset, size_t file_size) const;
  uint32_t to_file(uint32_t offset) const;
  /// An origin that is nowhere, or in another file, stays as it is.
  Origin to_file(Origin origin) const;
  Fix to_file(Fix fix) const;
  Diagnostic to_file(Diagnostic diagnostic) const;

 private:
  struct Run {
    uint32_t begin = 0;  ///< In the excerpt.
    Origin place;        ///< In the file.
  };

  std::vector<Run> runs_;
};

}  // namespace heddle::driver
