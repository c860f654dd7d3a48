#pragma once

#include <cstdint>

namespace heddle {

/// The bytes [begin, end) of a source file. File 0 is the one being checked. The default value means "nowhere".
struct Origin {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t file = 0;

  bool known() const { return end != 0; }
  /// This origin if it is known, else `fallback`.
  Origin or_else(Origin fallback) const { return known() ? *this : fallback; }
  bool operator==(const Origin&) const = default;
};

}  // namespace heddle
