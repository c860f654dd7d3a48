#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "analysis/schedule/handle.h"
#include "analysis/schedule/history.h"
#include "analysis/te/schedule.h"

/// What a script's names and calls stood for each time that they were reached. It is kept for editors.
namespace heddle::tvm {

/// Every state of one schedule. A TE schedule that cannot be made a function has none.
struct Track {
  Origin origin;  ///< Where it was created.
  schedule::History history;
  /// Of a TE schedule: its state before any step, and after each. Asking `history` for one may throw LimitExceeded.
  std::vector<std::shared_ptr<const te::Schedule>> te_states;
};

/// A schedule after some of its steps.
struct Moment {
  size_t track = 0;
  size_t steps = 0;
};

struct WholeSchedule {};
struct Stage {
  te::StageId id = 0;
};

/// A value that means something to TVM. An Expr is a variable or an element of a TVMScript function, or an integer.
using Thing = std::variant<WholeSchedule, schedule::BlockHandle, schedule::LoopHandle, Stage, te::Axis, te::Tensor,
                           ir::Buffer, ir::Expr>;

/// One evaluation of a name, attribute, subscript or call, one assignment to a name, or one string that names a block.
struct Sighting {
  Origin origin;
  bool is_assignment = false;
  std::vector<Thing> things;  ///< The value, or the items of a list or tuple.
  bool is_list = false;
  /// Of the schedule that the first thing belongs to; else of the one that the entry used last, if any.
  std::optional<Moment> moment;
  size_t entry = 0;
};

/// One call of a method of a schedule or a stage.
struct MethodCall {
  Origin origin;
  std::string method;  ///< Under its newest name.
  Moment before;
  size_t steps_after = 0;  ///< The same as before, for a look-up and for a call that failed.
  size_t entry = 0;
};

/// The lists are in the order of evaluation. Nothing is kept of a place after its first few visits, nor of a schedule
/// once it is no longer followed.
struct Trace {
  static constexpr size_t kMaxVisits = 16;

  std::vector<Track> tracks;
  std::vector<Sighting> sightings;
  std::vector<MethodCall> calls;
  /// The calls of the script's own functions that changed a schedule: the last one, if several. They have no method.
  std::vector<MethodCall> helpers;
  te::Graph tensors;  ///< Keeps the operations of the things alive.
};

}  // namespace heddle::tvm
