#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "analysis/base/diagnostic.h"

namespace heddle::schedule {

/// Thrown by a call that breaks one of TVM's preconditions. TVM would raise, and the schedule is unchanged.
class Refusal : public std::exception {
 public:
  /// The class of TVM's exception: `ScheduleError`, or one of those that a failed internal check raises.
  enum class Raises : uint8_t { ScheduleError, InternalError, ValueError, IndexError };

  explicit Refusal(Diagnostic diagnostic, Raises raises = Raises::ScheduleError)
      : diagnostic_(std::make_shared<const Diagnostic>(std::move(diagnostic))), raises_(raises) {}

  const Diagnostic& diagnostic() const { return *diagnostic_; }
  Raises raises() const { return raises_; }
  const char* what() const noexcept override { return diagnostic_->message.c_str(); }

 private:
  std::shared_ptr<const Diagnostic> diagnostic_;
  Raises raises_;
};

/// What a call reports without stopping: a hint, a warning, or an error where TVM accepts a call that is wrong.
struct Finding {
  Diagnostic diagnostic;
  /// The step is legal and was applied, but TVM raises `ScheduleError`. Where the script would catch that, undo the
  /// step and raise.
  bool tvm_raises = false;
};

}  // namespace heddle::schedule
