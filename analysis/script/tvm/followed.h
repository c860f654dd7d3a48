#pragma once

#include <optional>
#include <span>
#include <string>

#include "analysis/script/tvm/invocation.h"

namespace heddle::tvm {

struct Track;

/// A schedule of either kind. It is followed call by call, until an error, an unknown or a limit stops that.
class Followed : public python::Object {
 public:
  /// Only a call that changes the program counts among an entry's steps.
  enum class Effect : uint8_t { Changes, Reads };

  explicit Followed(Origin origin) : origin_(origin) {}

  Origin origin() const { return origin_; }
  /// Why nothing more is known of it; null while it is followed.
  Unknown* stopped_by() const { return stopped_by_; }
  /// Adds what is left to check of it to the subjects of the entry that ends.
  virtual void add_subjects(Run& run) = 0;
  virtual size_t step_count() const = 0;
  virtual Track track() const = 0;
  /// The sampling call for which Heddle has made a decision, if any.
  virtual const schedule::Step* own_choice() const { return nullptr; }

  /// Runs a call on the schedule. A change that may not happen, or that is not modelled, stops the schedule. So does an
  /// error that the script cannot catch, once it is reported.
  Value follow(Interpreter& vm, Effect effect, llvm::function_ref<Value()> body);
  /// Runs `body`, which is a call of that method, and notes it in the trace.
  Value traced(const python::Call& call, std::string_view method, llvm::function_ref<Value()> body);
  /// `owner` is "a schedule", and has the members `names`.
  Value no_such_member(Interpreter& vm, std::string_view owner, std::string_view name,
                       std::span<const std::string> names);

  void escaped(Interpreter& vm, Unknown& cause) final { stop(vm, cause); }

  bool faulty = false;

 protected:
  bool is_partial() const { return partial_; }
  /// Makes a warning of an error that may come of what was chosen for a sampling call. Returns that call, if so.
  const schedule::Step* excuse(Diagnostic& diagnostic) const;

 private:
  Value failed(Run& run, const python::Exception& exception, Unknown* doubt);
  /// Nothing is known of the schedule from here on.
  Unknown* stop(Interpreter& vm, Unknown& cause);

  Origin origin_;
  Unknown* stopped_by_ = nullptr;
  bool partial_ = false;
};

}  // namespace heddle::tvm
