#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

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

/// The product of the extents, none of which is negative. It saturates at the largest int64_t.
int64_t element_count(std::span<const int64_t> shape);

/// The strides, in elements, of a dense row-major array.
std::vector<int64_t> dense_strides(std::span<const int64_t> shape);

/// The indices of the element at a position in row-major order.
std::vector<int64_t> index_at(int64_t position, std::span<const int64_t> shape);

/// Calls `visit(position, offset)` for each element in row-major order, with its offset under `strides`.
void for_each_offset(std::span<const int64_t> shape, std::span<const int64_t> strides,
                     llvm::function_ref<void(int64_t, int64_t)> visit);

}  // namespace heddle::codegen
