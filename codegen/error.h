#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "analysis/base/diagnostic.h"

namespace heddle::codegen {

/// What the caller handed in cannot be used: a malformed array, a missing size, more work than can be simulated. It is
/// no fault of the script. `what()` is one line for the user, in lower case with no full stop.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A located error that ends an emission or a simulation. `build` and `run` catch it and return the diagnostic.
class Fault : public std::runtime_error {
 public:
  explicit Fault(Diagnostic diagnostic) : std::runtime_error(diagnostic.message), diagnostic_(std::move(diagnostic)) {}

  const Diagnostic& diagnostic() const { return diagnostic_; }

 private:
  Diagnostic diagnostic_;
};

inline constexpr std::string_view kUnsupported = "unsupported";

[[noreturn]] inline void unsupported(std::string message, Origin origin, std::string help = {}) {
  throw Fault(
      {.rule = std::string(kUnsupported), .message = std::move(message), .origin = origin, .help = std::move(help)});
}

/// Does the work, and returns the error that ended it, if any. An expression that cannot be made is `unsupported`.
std::optional<Diagnostic> catch_fault(Origin fallback, llvm::function_ref<void()> work);

}  // namespace heddle::codegen
