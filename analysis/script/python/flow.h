#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "analysis/script/python/timeline.h"

/// Control flow that an unknown may decide. Only one path is followed at a time. A path that jumps away under a guess
/// waits as an `Exit`, with a snapshot, until the followed path comes to the same place; there the two are merged.
namespace heddle::python {

enum class Flow : uint8_t { Normal, Continue, Break, Return, Raise };

/// How some code ended. `Raise` comes only from `attempt`; elsewhere the exception is thrown.
struct Completion {
  Flow flow = Flow::Normal;
  Value value;
  std::shared_ptr<Exception> exception;
};

using Action = std::function<Completion()>;

struct Exit {
  Completion completion;
  Unknown* cause = nullptr;
  std::unique_ptr<Snapshot> state;
  std::unique_ptr<Guessing> guessing;  ///< Null for a guard: a `return` with no value.
  std::vector<Object*> touched;        ///< The callers' native objects that were changed after a guard.
};

Completion attempt(const Action& action);
/// The inverse of `attempt`.
Completion resume(const Completion& completion);
/// Gives up a path that raised under a guess.
void drop(Interpreter& vm, Exception& exception, Unknown& cause);

/// Follows both sides of a branch on `cause`.
Completion branch(Interpreter& vm, Unknown& cause, const Action& first, const Action& second);
/// Follows the side that `test` selects, or both.
Completion choose(Interpreter& vm, Truth test, const Action& if_true, const Action& if_false);
Value choose_value(Interpreter& vm, Truth test, const std::function<Value()>& if_true,
                   const std::function<Value()>& if_false);

/// Makes the present path wait, because it is taken only as `cause` decides. The guess began at the moment `since`.
void postpone(Interpreter& vm, Completion completion, Unknown& cause, uint64_t since);
/// Removes the running frame's exits of that kind, from its `first` exit on.
std::vector<Exit> take_exits(Interpreter& vm, Flow flow, size_t first);
/// Merges the present path with `exits` at their destination, where it has arrived too if its flow is `Normal`.
Completion settle(Interpreter& vm, Completion present, std::vector<Exit> exits);
/// Runs code that is the destination of `flow`. The result may be a `Raise`.
Completion enclose(Interpreter& vm, Flow flow, const Action& action);

}  // namespace heddle::python
