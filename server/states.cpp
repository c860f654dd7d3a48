#include "server/states.h"

#include <algorithm>

namespace heddle::server {
namespace {

std::vector<State> all_last_states(const driver::Analysis& analysis) {
  std::vector<State> states;
  for (const driver::Entry& entry : analysis.entries) {
    for (const tvm::Subject& subject : entry.replay.subjects) {
      states.push_back({&entry, &subject, subject.history.steps.size()});
    }
  }
  return states;
}

/// Moves `state` back to where it is at `line`. Returns the nearest line at or before that one on which its subject
/// does anything, or 0.
uint32_t rewind(const Source& source, const Imports& imports, State& state, uint32_t line) {
  const auto line_of = [&](Origin origin) {
    return origin.known() ? source.position(imports.site_of(origin).begin).line : UINT32_MAX;
  };
  uint32_t nearest = 0;
  const auto consider = [&](Origin origin, size_t count) {
    if (line_of(origin) > line || line_of(origin) < nearest) return;
    nearest = line_of(origin);
    state.steps = count;
  };
  const tvm::Subject& subject = *state.subject;
  const std::vector<schedule::Step>& steps = subject.history.steps;
  // A TensorIR function is written before its schedule. That of a TE schedule is made afterwards, by lowering.
  const std::vector<ir::Function>& functions = subject.history.initial.functions;
  const bool is_te = !subject.te_states.empty();
  for (const ir::Function& function : functions) consider(is_te ? Origin() : function.origin, 0);
  const uint32_t definition = nearest;
  consider(subject.origin, 0);
  for (size_t i = 0; i < steps.size(); ++i) consider(steps[i].origin, i + 1);
  if (is_te && functions[0].origin != subject.origin) consider(functions[0].origin, steps.size());
  if (subject.build) consider(subject.build->origin, steps.size());

  // A line that has no step may call a helper further up, whose steps come next.
  if (nearest != definition && nearest != line) {
    while (!state.is_last() && line_of(steps[state.steps].origin) <= line) ++state.steps;
  }
  return nearest;
}

}  // namespace

std::vector<State> last_states(const driver::Analysis& analysis) {
  std::vector<State> states = all_last_states(analysis);
  const auto is_bare = [](const State& state) { return !state.subject->has_schedule && !state.subject->build; };
  if (!std::all_of(states.begin(), states.end(), is_bare)) std::erase_if(states, is_bare);
  return states;
}

std::vector<State> states_at(const Source& source, const driver::Analysis& analysis, uint32_t line) {
  std::vector<State> states;
  uint32_t best = 1;
  for (State& state : all_last_states(analysis)) {
    const uint32_t nearest = rewind(source, analysis.imports, state, line);
    if (nearest > best) states.clear();
    best = std::max(best, nearest);
    if (nearest == best) states.push_back(state);
  }
  return states;
}

}  // namespace heddle::server
