#pragma once

#include <atomic>
#include <exception>

namespace heddle {

/// Unwinds an analysis whose result nobody wants any more.
struct Cancelled : std::exception {};

/// A flag that another thread may raise. The default is never raised.
class Cancellation {
 public:
  Cancellation() = default;
  explicit Cancellation(const std::atomic<bool>& flag) : flag_(&flag) {}

  /// Throws Cancelled once the flag is raised.
  void check() const {
    if (flag_ != nullptr && flag_->load(std::memory_order_relaxed)) throw Cancelled();
  }

 private:
  const std::atomic<bool>* flag_ = nullptr;
};

}  // namespace heddle
