#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analysis/ir/type.h"

namespace heddle::codegen {

/// A dense row-major array in the host's byte order. A bool takes a byte.
struct Array {
  ir::Type type;  ///< A scalar type. The lanes of a buffer of vectors are the last dimension.
  std::vector<int64_t> shape;
  std::vector<uint8_t> bytes;

  int64_t size() const { return static_cast<int64_t>(bytes.size()) / type.bytes(); }
  bool operator==(const Array&) const = default;
};

/// As Python writes it: "(3, 4)", "(3,)", "()".
std::string shape_text(std::span<const int64_t> shape);

}  // namespace heddle::codegen
