#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/arith/prover.h"
#include "analysis/base/release.h"
#include "analysis/schedule/handle.h"
#include "analysis/schedule/history.h"
#include "analysis/schedule/refusal.h"

namespace heddle::schedule {

/// What calls have worked out about earlier states, so that a call costs no more than the one before it.
struct Recollection {
  /// A block's last placement, as it was after `steps` steps of its function.
  struct Placement {
    size_t function = 0;  ///< A module may hold one function twice, with the same labels.
    ir::Label block;
    size_t steps = 0;
    size_t placed_after = 0;
  };
  /// A scope that was found to be a stage pipeline, without a doubt.
  struct Pipeline {
    ir::Stmt function_body;
    ir::Label root;
  };

  std::vector<Placement> placements;
  std::vector<Pipeline> pipelines;
};

/// Which of a history's steps belong to one function.
struct Course {
  std::vector<size_t> steps;
  /// For each primitive among them, how many steps there were after its last call.
  std::map<std::string, size_t, std::less<>> last_calls;
};

/// A module under transformation, with every state that it has been in. A copy goes its own way, and takes the same
/// handles. The look-ups and primitives are the functions of primitives.h.
class Schedule {
 public:
  /// `releases` are those that the script may run under. The prover must outlive the schedule and its copies.
  Schedule(ir::Module module, Releases releases, arith::Prover& prover);

  const ir::Module& module() const { return module_; }
  const History& history() const { return history_; }
  const Course& course(size_t function) const { return courses_[function]; }
  Releases releases() const { return releases_; }
  arith::Prover& prover() const { return *prover_; }

  /// The function that `get_block` searches by default: the one chosen by `work_on`, else "main" or the only one.
  std::optional<size_t> working_function() const { return working_function_; }
  void work_on(size_t function) { working_function_ = function; }

  Recollection& recollection() { return recollection_; }
  /// The `ir::checked_size` of the function that was last changed.
  uint64_t size() const { return size_; }

  /// Makes a step's program the current one. Throws LimitExceeded if that is too large.
  void apply(Step step);
  /// Takes back the last step.
  void undo();

  void report(Finding finding) { findings_.push_back(std::move(finding)); }
  /// What the calls since the last time have found. A refused call finds nothing.
  std::vector<Finding> take_findings() { return std::exchange(findings_, {}); }

 private:
  void add_to_course(size_t step);

  ir::Module module_;
  History history_;
  std::vector<Course> courses_;
  Releases releases_;
  arith::Prover* prover_;
  std::optional<size_t> working_function_;
  std::vector<Finding> findings_;
  Recollection recollection_;
  uint64_t size_ = 0;
};

}  // namespace heddle::schedule
