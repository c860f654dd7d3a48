#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/cancel.h"

namespace heddle::server {

struct Invocation {
  std::vector<std::string> arguments;    ///< After the program's name.
  std::vector<std::string> environment;  ///< `NAME=VALUE`, beyond what is inherited.
};

/// Runs this program again as a child that has no input, and hands over each line of its output and errors, without the
/// ending. Returns its exit status, or nothing if a signal ended it. Once cancelled, it kills the child and throws
/// Cancelled. Throws a Failure if there can be no child.
std::optional<int> run_self(const Invocation& invocation, Cancellation cancellation,
                            const std::function<void(std::string_view)>& take_line);

/// From now on, this process terminates soon after that one has ended. Does nothing if it cannot be seen, as from
/// inside a container.
void end_with(int64_t process);

}  // namespace heddle::server
