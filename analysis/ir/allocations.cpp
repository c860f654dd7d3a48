#include "analysis/ir/allocations.h"

#include <algorithm>

namespace heddle::ir {

bool Allocations::contains(const Buffer& buffer) const { return std::find(begin(), end(), buffer) != end(); }

void Allocations::add(std::span<const Buffer> buffers) {
  for (const Buffer& buffer : buffers) {
    own().push_back(buffer);
    filter_ |= buffer.declaration_filter();
  }
}

void Allocations::remove(const Buffer& buffer) {
  if (contains(buffer)) std::erase(own(), buffer);
}

void Allocations::set(size_t position, const Buffer& buffer) {
  own()[position] = buffer;
  filter_ |= buffer.declaration_filter();
}

void Allocations::replace(const Buffer& from, const Buffer& to) {
  if (const Buffer* found = std::find(begin(), end(), from); found != end()) set(found - begin(), to);
}

std::vector<Buffer>& Allocations::own() {
  if (buffers_.use_count() != 1) buffers_ = std::make_shared<std::vector<Buffer>>(begin(), end());
  return *buffers_;
}

}  // namespace heddle::ir
