/// The faults that lowering itself runs into, such as `divergent-barrier`. `thread-extent-mismatch` and
/// `axis-bound-twice` are looked for again where it fails, since it may have stopped before it came to them.

#include <algorithm>

#include "analysis/lower/bindings.h"
#include "analysis/rules/nests.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {

namespace {

bool is_right_all_the_same(State& state) {
  return state.is_scheduled() && check_result(state).empty() && check_races(state).empty();
}

}  // namespace

Faults check_lowering(State& state) {
  const lower::Lowered& lowered = state.lowered();
  Faults faults;
  for (const Nest& nest : lowered.placed && !lowered.program ? nests_of(*lowered.placed) : std::vector<Nest>()) {
    if (!nest.bound) continue;
    for (lower::Clash& clash : lower::find_clashes(nest.stmt(), nest.facts, state.prover())) {
      const std::string key =
          clash.diagnostic.rule + ir::find_loop(nest.stmt(), clash.loops[0]).back().as<ir::For>()->thread;
      faults.push_back(
          {.diagnostic = std::move(clash.diagnostic), .key = key, .loops = clash.loops, .only_on_gpu = true});
    }
  }
  const auto clashes = std::ssize(faults);
  for (const Diagnostic& diagnostic : lowered.diagnostics) {
    const auto is_it = [&](const Fault& clash) {
      return clash.diagnostic.rule == diagnostic.rule && clash.diagnostic.origin == diagnostic.origin;
    };
    if (std::any_of(faults.begin(), faults.begin() + clashes, is_it)) continue;
    const bool on_any_target = diagnostic.severity != Severity::Error || diagnostic.rule == "vectorize-symbolic";
    faults.push_back({.diagnostic = diagnostic,
                      .key = diagnostic.rule,
                      .only_on_gpu = !on_any_target,
                      .only_in_tvm = diagnostic.severity == Severity::Warning});
  }
  for (Fault& fault : faults) {
    if (fault.diagnostic.rule != "axis-bound-twice" || !is_right_all_the_same(state)) continue;
    fault.diagnostic.severity = Severity::Warning;
    fault.diagnostic.notes.push_back({"the iterations that are lost happen to be those that nothing needs"});
  }
  return faults;
}

}  // namespace heddle::rules
