#include "analysis/script/python/loop.h"

#include "analysis/base/limit.h"
#include "analysis/script/python/iterator.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

/// A `while` that so many guesses could have left is taken to run an unknown number of times.
constexpr size_t kMostExitsOfWhile = 4;

/// Accounts for any number of further rounds.
void widen(Interpreter& vm, Unknown& cause, const Action& round) {
  vm.runtime().frame->branched = true;
  for (bool changed = true; changed;) {
    const uint64_t start = vm.runtime().timeline.tick();
    const Snapshot before(vm);
    const Guessing guessing(vm, cause);
    const Completion completion = enclose(vm, Flow::Continue, round);
    if (completion.flow != Flow::Normal) {
      postpone(vm, completion, cause, start);
      return before.restore();
    }
    changed = before.merge(cause);
  }
}

void abandon(Interpreter& vm, Unknown& cause, const Action& round) {
  const Counted abandoned(vm.runtime().abandoned_loops);
  widen(vm, cause, round);
}

/// Runs the rounds and then the `else`, and brings the paths that left by `break` together after both.
Completion run_loop(Interpreter& vm, const Action& rounds, const Action& orelse) {
  const size_t first = vm.runtime().frame->exits.size();
  Completion completion = attempt(rounds);
  std::vector<Exit> breaks = take_exits(vm, Flow::Break, first);
  if (completion.flow == Flow::Break) {
    completion = {};
  } else if (completion.flow == Flow::Normal && orelse) {
    completion = attempt(orelse);
  }
  return resume(settle(vm, std::move(completion), std::move(breaks)));
}

Completion for_rounds(Interpreter& vm, Value iterable, const std::function<Completion(Value)>& body) {
  Cursor cursor(vm, iterable);
  Patience patience(vm);
  for (Step step = cursor.next(); step.kind != Step::Kind::End; step = cursor.next()) {
    const Action round = [&] { return body(step.value); };
    if (!step.is_item()) {
      widen(vm, *step.value.unknown(), round);
      break;
    }
    if (Unknown* cause = patience.exhausted()) {
      if (iterable.as<Iterator>() != nullptr) vm.escape(iterable, *cause);
      step.value = vm.derive(*cause, parts_of({iterable}));
      abandon(vm, *cause, round);
      break;
    }
    Completion completion = enclose(vm, Flow::Continue, round);
    if (completion.flow != Flow::Normal) return completion;
  }
  return {};
}

Completion while_rounds(Interpreter& vm, const std::function<Truth()>& test, const Action& body) {
  const Frame& frame = *vm.runtime().frame;
  const size_t first = frame.exits.size();
  const uint64_t hazards = vm.hazards();
  const Action round = [&] {
    Completion completion = enclose(vm, Flow::Continue, body);
    if (completion.flow == Flow::Normal) test();
    return completion;
  };
  Patience patience(vm);
  for (Truth holds = test(); !holds.no(); holds = test()) {
    Unknown* cause = frame.exits.size() > first + kMostExitsOfWhile ? frame.exits.back().cause : holds.unknown();
    if (cause != nullptr) {
      widen(vm, *cause, round);
      break;
    }
    if (cause = patience.exhausted(); cause != nullptr) {
      abandon(vm, *cause, round);
      const bool may_end = frame.exits.size() > first || vm.hazards() != hazards || frame.yields != nullptr;
      if (!may_end && test().yes()) throw LimitExceeded("a loop never ends");
      break;
    }
    Completion completion = enclose(vm, Flow::Continue, body);
    if (completion.flow != Flow::Normal) return completion;
  }
  return {};
}

}  // namespace

Completion run_for(Interpreter& vm, Value iterable, const std::function<Completion(Value)>& body,
                   const Action& orelse) {
  return run_loop(
      vm, [&] { return for_rounds(vm, iterable, body); }, orelse);
}

Completion run_while(Interpreter& vm, const std::function<Truth()>& test, const Action& body, const Action& orelse) {
  return run_loop(
      vm, [&] { return while_rounds(vm, test, body); }, orelse);
}

}  // namespace heddle::python
