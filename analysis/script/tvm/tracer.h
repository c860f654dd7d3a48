#pragma once

#include <map>
#include <memory>
#include <tuple>

#include <llvm/ADT/DenseMap.h>

#include "analysis/script/tvm/followed.h"
#include "analysis/script/tvm/trace.h"

namespace heddle::tvm {

/// Writes down the Trace of one run.
class Tracer {
 public:
  explicit Tracer(Run& run) : run_(run) {}

  void saw(Origin origin, Value value, bool is_assignment);
  /// Runs `body`, which is a call of one of the schedule's methods.
  Value call(Followed& schedule, std::string_view method, Origin origin, llvm::function_ref<Value()> body);

  void begin_entry() { last_used_ = nullptr; }
  /// Forgets what the last entry has done.
  void drop_entry();
  std::shared_ptr<const Trace> finish();

 private:
  /// A call that made steps.
  struct Change {
    const Followed* schedule = nullptr;
    size_t steps_before = 0;
    Origin origin;
  };
  /// The last expression that began at a place, and how many changes there had been when it was done.
  struct Mark {
    uint32_t end = 0;
    size_t changes = 0;
  };

  void note_helper(Origin origin);
  bool admits(Origin origin, bool is_call);
  Moment moment_of(const Followed& schedule);

  Run& run_;
  Trace trace_;
  std::vector<const Followed*> schedules_;          ///< One for each track.
  llvm::DenseMap<const Followed*, size_t> tracks_;  ///< Their positions.
  const Followed* last_used_ = nullptr;
  std::vector<Change> changes_;
  llvm::DenseMap<std::pair<uint32_t, uint32_t>, Mark> marks_;  ///< By file and offset.
  std::map<std::tuple<uint32_t, uint32_t, uint32_t, bool>, size_t> visits_;
};

}  // namespace heddle::tvm
