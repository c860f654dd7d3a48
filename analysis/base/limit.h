#pragma once

#include <stdexcept>

namespace heddle {

/// Thrown when a counted limit (steps, depth, size) is passed. `what()` names the limit. It is never the script's
/// fault: the work that threw is reported as not analyzed.
class LimitExceeded : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace heddle
