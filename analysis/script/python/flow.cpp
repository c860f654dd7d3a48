#include "analysis/script/python/flow.h"

#include <algorithm>

#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

Completion guess_at(Interpreter& vm, Unknown& cause, const Action& action) {
  const Guessing guessing(vm, cause);
  return attempt(action);
}

}  // namespace

Completion attempt(const Action& action) {
  try {
    return action();
  } catch (Exception& exception) {
    return {.flow = Flow::Raise, .exception = std::make_shared<Exception>(std::move(exception))};
  }
}

Completion resume(const Completion& completion) {
  if (completion.flow == Flow::Raise) throw Exception(*completion.exception);
  return completion;
}

void drop(Interpreter& vm, Exception& exception, Unknown& cause) {
  exception.guessed = &cause;
  vm.hazard();
  vm.host().dropped(vm, exception);
}

void postpone(Interpreter& vm, Completion completion, Unknown& cause, uint64_t since) {
  if (completion.flow == Flow::Raise) return drop(vm, *completion.exception, cause);
  const bool guard = completion.flow == Flow::Return && completion.value.is_none();
  vm.runtime().frame->exits.push_back({std::move(completion), &cause, std::make_unique<Snapshot>(vm),
                                       guard ? nullptr : std::make_unique<Guessing>(vm, cause, since)});
}

Completion branch(Interpreter& vm, Unknown& cause, const Action& first, const Action& second) {
  vm.runtime().frame->branched = true;
  const uint64_t start = vm.runtime().timeline.tick();
  const Snapshot before(vm);
  Completion one = guess_at(vm, cause, first);
  if (one.flow != Flow::Normal) {
    postpone(vm, one, cause, start);
    before.restore();
    const Completion other = attempt(second);
    if (one.flow == Flow::Raise && other.flow == Flow::Raise) other.exception->guessed = &cause;
    return resume(other);
  }
  const Snapshot after_first(vm);
  before.restore();
  const Completion other = guess_at(vm, cause, second);
  if (other.flow != Flow::Normal) {
    postpone(vm, other, cause, start);
    after_first.restore();
    return one;
  }
  after_first.merge(cause);
  return {.value = either(vm, one.value, other.value, cause)};
}

Completion choose(Interpreter& vm, Truth test, const Action& if_true, const Action& if_false) {
  if (test.unknown() != nullptr) return branch(vm, *test.unknown(), if_true, if_false);
  return test.yes() ? if_true() : if_false();
}

Value choose_value(Interpreter& vm, Truth test, const std::function<Value()>& if_true,
                   const std::function<Value()>& if_false) {
  if (test.unknown() == nullptr) return test.yes() ? if_true() : if_false();
  const auto side = [](const std::function<Value()>& value) { return [&] { return Completion{.value = value()}; }; };
  return branch(vm, *test.unknown(), side(if_true), side(if_false)).value;
}

std::vector<Exit> take_exits(Interpreter& vm, Flow flow, size_t first) {
  std::vector<Exit>& exits = vm.runtime().frame->exits;
  if (exits.size() == first) return {};
  const auto taken = std::stable_partition(exits.begin() + static_cast<ptrdiff_t>(first), exits.end(),
                                           [&](const Exit& exit) { return exit.completion.flow != flow; });
  std::vector<Exit> result(std::make_move_iterator(taken), std::make_move_iterator(exits.end()));
  exits.erase(taken, exits.end());
  return result;
}

Completion settle(Interpreter& vm, Completion present, std::vector<Exit> exits) {
  for (; !exits.empty(); exits.pop_back()) {
    const Exit& exit = exits.back();
    if (present.flow == Flow::Normal) {
      exit.state->merge(*exit.cause);
      present.value = either(vm, exit.completion.value, present.value, *exit.cause);
    } else {
      // A mistake after a guard is a mistake; but `if fine(): return` and then `raise` is a branch like any other.
      if (present.flow == Flow::Raise && exit.guessing == nullptr && !present.exception->deliberate) continue;
      postpone(vm, present, *exit.cause, vm.runtime().timeline.tick());
      exit.state->restore();
      present = {.value = exit.completion.value};
    }
    for (Object* object : exit.touched) object->escaped(vm, *exit.cause);
  }
  return present;
}

Completion enclose(Interpreter& vm, Flow flow, const Action& action) {
  const size_t first = vm.runtime().frame->exits.size();
  Completion completion = attempt(action);
  if (completion.flow == flow) completion.flow = Flow::Normal;
  return settle(vm, std::move(completion), take_exits(vm, flow, first));
}

}  // namespace heddle::python
