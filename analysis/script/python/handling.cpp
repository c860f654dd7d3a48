// Statements that raise and catch: raise, assert, try and with.

#include "analysis/script/python/class.h"
#include "analysis/script/python/evaluator.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

/// Keeps an exception as the one that a bare `raise` means.
class Handling {
 public:
  Handling(Interpreter& vm, const Exception& exception) : stack_(vm.runtime().handling) {
    stack_.push_back(&exception);
  }
  Handling(const Handling&) = delete;
  Handling& operator=(const Handling&) = delete;
  ~Handling() { stack_.pop_back(); }

 private:
  std::vector<const Exception*>& stack_;
};

/// The unknown that decides whether a `return` before this point was taken, if any.
Unknown* last_guard(Interpreter& vm) {
  for (const Frame* frame = vm.runtime().frame; frame != nullptr; frame = frame->caller) {
    if (!frame->exits.empty()) return frame->exits.back().cause;
  }
  return nullptr;
}

}  // namespace

void Evaluator::run_raise(const syntax::Raise& node) {
  Value value = evaluate_or_none(node.exception);
  evaluate_or_none(node.cause);
  const std::vector<const Exception*>& handling = vm_.runtime().handling;
  if (!handling.empty() && (node.exception == nullptr || handling.back()->value.identical(value))) {
    throw Exception(*handling.back());
  }
  if (node.exception == nullptr) vm_.raise("RuntimeError", "No active exception to reraise");
  if (value.as<Class>() != nullptr) value = vm_.call(value);
  throw exception_of(vm_, value);
}

void Evaluator::run_assert(const syntax::Assert& node) {
  const Truth holds = test(*node.test);
  const bool deliberate = node.test->kind == syntax::ExprKind::Constant;
  Unknown* doubt = holds.no() ? vm_.guess().cause : holds.unknown();
  if (doubt == nullptr && holds.no() && deliberate) doubt = last_guard(vm_);
  vm_.host().asserted(vm_, node, doubt != nullptr ? Outcome::Undecided : holds.yes() ? Outcome::Held : Outcome::Failed);
  if (doubt != nullptr) {
    vm_.hazard();
    vm_.host().undecided(vm_, node, *doubt);
  }
  if (!holds.no()) return;
  const Values arguments = node.message != nullptr ? Values{evaluate(*node.message)} : Values{};
  Exception exception = exception_of(vm_, vm_.call(&vm_.define_exception("AssertionError"), arguments));
  exception.deliberate = deliberate;
  throw Exception(exception);
}

Completion Evaluator::run_try(const syntax::Try& node) {
  const Nest nest(vm_);
  const Completion completion = attempt([&] { return run_protected(node); });
  const Completion last = run(node.finalbody);
  return last.flow != Flow::Normal ? last : resume(completion);
}

Completion Evaluator::run_protected(const syntax::Try& node) {
  if (node.handlers.empty()) return run(node.body);
  const uint64_t hazards = vm_.hazards();
  const Completion completion = attempt([&] {
    const Counted open(vm_.runtime().open_tries);
    return run(node.body);
  });
  const bool doubtful = vm_.hazards() != hazards;
  if (completion.flow == Flow::Raise) return dispatch(node, 0, *completion.exception);
  if (doubtful) {
    // Code that was not followed may have raised, so each handler may run.
    Unknown& cause = *vm_.unknown("code that is not followed may raise an exception");
    const Exception exception = exception_of(vm_, &cause);
    for (const syntax::Try::Handler& handler : node.handlers) {
      branch(
          vm_, cause, [&] { return handle(handler, exception); }, [] { return Completion{}; });
    }
  }
  return completion.flow == Flow::Normal ? run(node.orelse) : completion;
}

Completion Evaluator::dispatch(const syntax::Try& node, size_t first, const Exception& exception) {
  if (first == node.handlers.size()) throw Exception(exception);
  const Nest nest(vm_);
  const syntax::Try::Handler& handler = node.handlers[first];
  const Truth caught =
      handler.type == nullptr ? Truth(true) : is_instance(vm_, exception.value, evaluate(*handler.type));
  return choose(
      vm_, caught, [&] { return handle(handler, exception); }, [&] { return dispatch(node, first + 1, exception); });
}

Completion Evaluator::handle(const syntax::Try::Handler& handler, const Exception& exception) {
  const Handling handling(vm_, exception);
  if (!handler.name.text.empty()) scope_.set(vm_, handler.name.text, exception.value);
  return run(handler.body);
}

Completion Evaluator::run_with(const syntax::With& node, size_t first) {
  if (first == node.items.size()) return run(node.body);
  const syntax::With::Item& item = node.items[first];
  const Nest nest(vm_, item.context->origin);
  const Value manager = evaluate(*item.context);
  std::optional<Value> entered = manager.object() != nullptr ? manager.object()->enter(vm_) : std::nullopt;
  Unknown* opaque = nullptr;
  if (!entered) {
    opaque = manager.unknown() != nullptr ? manager.unknown() : not_modelled(vm_, "this context manager", {manager});
    entered = call_unknown(vm_, *opaque, {});
  }
  const Completion completion = attempt([&] {
    if (item.target != nullptr) assign(*item.target, *entered);
    return run_with(node, first + 1);
  });
  // Files, timers and the like let exceptions through; any other unknown manager may swallow them.
  Truth swallowed = opaque != nullptr && !opaque->only_reads ? Truth(opaque) : Truth(false);
  if (opaque == nullptr && manager.unknown() == nullptr)
    swallowed = manager.object()->exit(vm_, completion.exception.get());
  if (completion.flow != Flow::Raise || swallowed.no()) return resume(completion);
  if (Unknown* cause = swallowed.unknown()) {
    drop(vm_, *completion.exception, *cause);
    scope_.opened_by = cause;  // The rest of the body would have bound names.
  }
  return {};
}

}  // namespace heddle::python
