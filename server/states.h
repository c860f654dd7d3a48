#pragma once

#include <cstdint>
#include <vector>

#include "analysis/driver/analyze.h"

/// Which moments of a script's schedules a view shows.
namespace heddle::server {

/// A subject after some of its steps. It points into the analysis that it came from.
struct State {
  const driver::Entry* entry = nullptr;
  const tvm::Subject* subject = nullptr;
  size_t steps = 0;

  ir::Module module() const { return subject->history.after(steps); }
  bool is_last() const { return steps == subject->history.steps.size(); }
};

/// The last state of whatever the script schedules or builds; if that is nothing, its bare programs.
std::vector<State> last_states(const driver::Analysis& analysis);

/// The state after the nearest step at or before `line`. If the creation of a schedule or the definition of a function
/// is nearer, the state before any step. There are several if several schedules pass through that line.
std::vector<State> states_at(const Source& source, const driver::Analysis& analysis, uint32_t line);

}  // namespace heddle::server
