#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/ir/function.h"

namespace heddle::schedule {

/// One state of a function. That of a TE schedule takes bound inference to make, so it is made when first asked for.
/// Copies share what was made; use them from one thread at a time.
class Snapshot {
 public:
  Snapshot(ir::Function function)  // NOLINT(*-explicit-*): a function is its own snapshot
      : state_(std::make_shared<State>(State{.function = std::move(function)})) {}
  explicit Snapshot(std::function<ir::Function()> make)
      : state_(std::make_shared<State>(State{.make = std::move(make)})) {}

  const ir::Function& operator*() const {
    if (!state_->function) state_->function = state_->make();
    return *state_->function;
  }
  const ir::Function* operator->() const { return &**this; }

 private:
  struct State {
    std::optional<ir::Function> function;
    std::function<ir::Function()> make;
  };

  std::shared_ptr<State> state_;
};

/// The loops that a split or a fuse took away, and those that it made; outermost first.
struct LoopExchange {
  std::vector<ir::For> before;
  std::vector<ir::For> after;
};

/// One transforming call that was applied.
struct Step {
  std::string primitive;  ///< "split".
  Origin origin;          ///< The call.
  size_t function = 0;    ///< Which of the module's functions it changed.
  Snapshot after;
  /// Whether TVM may write its indices in another form, of which later steps could make another program.
  bool form_may_differ = false;
  std::shared_ptr<const LoopExchange> exchange;  ///< Null but for TensorIR's split and fuse.
};

/// Every state that a schedule has been in. The states share all that they have in common.
struct History {
  ir::Module initial;
  std::vector<Step> steps;

  /// The module after the first `count` steps.
  ir::Module after(size_t count) const {
    ir::Module module = initial;
    std::vector<bool> found(module.functions.size());
    for (size_t i = count; i-- > 0;) {
      if (!found[steps[i].function]) module.functions[steps[i].function] = *steps[i].after;
      found[steps[i].function] = true;
    }
    return module;
  }
  ir::Module latest() const { return after(steps.size()); }
  const ir::Function& latest(size_t function) const {
    for (size_t i = steps.size(); i-- > 0;) {
      if (steps[i].function == function) return *steps[i].after;
    }
    return initial.functions[function];
  }
};

}  // namespace heddle::schedule
