#include "codegen/array.h"

#include <llvm/Support/MathExtras.h>

#include "analysis/base/text.h"

namespace heddle::codegen {

std::string shape_text(std::span<const int64_t> shape) {
  return concat("(", join(shape, ", "), shape.size() == 1 ? ",)" : ")");
}

int64_t element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (llvm::MulOverflow(count, extent, count) != 0) count = INT64_MAX;
  }
  return count;
}

std::vector<int64_t> dense_strides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides;
  for (size_t axis = 1; axis <= shape.size(); ++axis) strides.push_back(element_count(shape.subspan(axis)));
  return strides;
}

std::vector<int64_t> index_at(int64_t position, std::span<const int64_t> shape) {
  std::vector<int64_t> index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) index[axis] = position % shape[axis];
  return index;
}

void for_each_offset(std::span<const int64_t> shape, std::span<const int64_t> strides,
                     llvm::function_ref<void(int64_t, int64_t)> visit) {
  std::vector<int64_t> index(shape.size());
  int64_t offset = 0;
  for (int64_t position = 0, count = element_count(shape); position < count; ++position) {
    visit(position, offset);
    for (size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

}  // namespace heddle::codegen
