/// The faults that lowering itself runs into, such as `thread-extent-mismatch` and `divergent-barrier`.

#include "analysis/rules/rule.h"

namespace heddle::rules {

Faults check_lowering(State& state) {
  Faults faults;
  for (const Diagnostic& diagnostic : state.lowered().diagnostics) {
    const bool on_any_target = diagnostic.severity != Severity::Error || diagnostic.rule == "vectorize-symbolic";
    faults.push_back({.diagnostic = diagnostic, .key = diagnostic.rule, .only_on_gpu = !on_any_target});
  }
  return faults;
}

}  // namespace heddle::rules
