#pragma once

#include <exception>
#include <string>
#include <utility>

#include "analysis/base/diagnostic.h"

namespace heddle::lower {

/// Thrown by a pass that cannot go on without making a wrong kernel. `lower` reports the diagnostic.
class Refusal : public std::exception {
 public:
  explicit Refusal(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)) {}

  const Diagnostic& diagnostic() const { return diagnostic_; }
  const char* what() const noexcept override { return diagnostic_.message.c_str(); }

 private:
  Diagnostic diagnostic_;
};

/// For a construct that Heddle cannot lower, and that need not be the script's fault.
inline Refusal not_analyzed(const std::string& reason, Origin origin, std::string help = {}) {
  return Refusal({.rule = "not-analyzed",
                  .severity = Severity::Hint,
                  .message = "no kernel is made: " + reason,
                  .origin = origin,
                  .help = std::move(help)});
}

}  // namespace heddle::lower
