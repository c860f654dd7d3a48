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

void Allocations::replace(const Buffer& from, const Buffer& to) {
  if (!contains(from)) return;
  std::vector<Buffer>& buffers = own();
  std::replace(buffers.begin(), buffers.end(), from, to);
  filter_ |= to.declaration_filter();
}

std::vector<Buffer>& Allocations::own() {
  if (buffers_.use_count() != 1) buffers_ = std::make_shared<std::vector<Buffer>>(begin(), end());
  return *buffers_;
}

}  // namespace heddle::ir
