#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/ide/file.h"

namespace heddle::ide {

struct Lane {
  int lane = 0;
  std::array<int64_t, 3> thread{};  ///< Its threadIdx.
  bool active = false;              ///< If not, the rest is empty or 0.
  std::vector<int64_t> elements;    ///< Flat indices.
  int64_t byte = 0;                 ///< Where the first element starts in the buffer.
  int64_t unit = 0;                 ///< The bank of that byte in shared memory; its sector in global memory.

  bool operator==(const Lane&) const = default;
};

/// One load or store of a finished kernel, as one warp makes it once.
struct AccessMap {
  std::string buffer;
  std::string scope;
  bool is_shared = false;
  bool writes = false;
  std::string summary;  ///< Plain text: "2-way bank conflict".
  int element_bytes = 0;
  std::vector<Lane> lanes;  ///< Those that the warp has.

  bool operator==(const AccessMap&) const = default;
};

/// For the element, buffer, block or schedule call at the offset; else for those on its line.
std::vector<AccessMap> access_maps(const File& file, uint32_t offset);

}  // namespace heddle::ide
