#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "analysis/ir/expr.h"

namespace heddle::ir {

/// The buffers that a block allocates, in order. Copies share them until one changes: the root has a buffer for each
/// stage, and each step of a schedule makes a new root.
class Allocations {
 public:
  Allocations() = default;
  Allocations(std::initializer_list<Buffer> buffers) { add({buffers.begin(), buffers.end()}); }
  explicit Allocations(std::span<const Buffer> buffers) { add(buffers); }

  const Buffer* begin() const { return buffers_ != nullptr ? buffers_->data() : nullptr; }
  const Buffer* end() const { return begin() + size(); }
  size_t size() const { return buffers_ != nullptr ? buffers_->size() : 0; }
  bool empty() const { return size() == 0; }
  bool contains(const Buffer& buffer) const;
  /// Of the buffers that their declarations name, or once named.
  Filter filter() const { return filter_; }

  void add(std::span<const Buffer> buffers);
  void add(const Buffer& buffer) { add({&buffer, 1}); }
  void remove(const Buffer& buffer);
  void set(size_t position, const Buffer& buffer);
  void replace(const Buffer& from, const Buffer& to);

 private:
  std::vector<Buffer>& own();

  std::shared_ptr<std::vector<Buffer>> buffers_;
  Filter filter_ = 0;
};

}  // namespace heddle::ir
