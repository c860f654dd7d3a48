#pragma once

#include <stdexcept>

namespace heddle::server {

/// Bad usage, or something around Heddle that does not work: a missing file, a full disk. It is no finding about a
/// script. `what()` names the cause for the user, in lower case with no full stop.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace heddle::server
