// Statements that raise and catch: raise, assert, try and with.

#include "analysis/script/python/class.h"
#include "analysis/script/python/evaluator.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"
#include "analysis/script/syntax/walk.h"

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

/// Marks code whose exceptions may be caught. Once it has passed a hazard, it may already have been left.
class Catching {
 public:
  explicit Catching(Interpreter& vm) : since_(vm.runtime().hazards_at_catch), outer_(since_) {
    since_ = outer_.value_or(vm.hazards());
  }
  Catching(const Catching&) = delete;
  Catching& operator=(const Catching&) = delete;
  ~Catching() { since_ = outer_; }

 private:
  std::optional<uint64_t>& since_;
  std::optional<uint64_t> outer_;
};

/// Whether a context manager that is not modelled is, by its name, there to catch an exception.
bool expects_exception(const syntax::Expr& manager) {
  const auto* call = manager.as<syntax::Call>();
  const std::string_view name = call != nullptr ? syntax::last_name(*call->callee) : "";
  return name.starts_with("assertRaises") || name.starts_with("assert_raises") || name == "suppress";
}

Unknown* unseen_exception(Interpreter& vm) { return vm.unknown("code that is not followed may raise an exception"); }

/// What the body assigns is its own, and what else it changes depends on how often it runs.
void run_timed(Interpreter& vm, const syntax::Body& body, Scope& outer) {
  const Unknown& cause = *vm.unknown("a timed cell runs many times");
  const Snapshot before(vm);
  vm.execute(body, *vm.make<Scope>(&outer));
  before.merge(cause);
}

/// The unknown that decides whether a `return` before this point was taken, if any.
Unknown* last_guard(Interpreter& vm) {
  for (const Frame* frame = vm.runtime().frame; frame != nullptr; frame = frame->caller) {
    if (!frame->exits.empty()) return frame->exits.back().cause;
  }
  return nullptr;
}

}  // namespace

void note_assertion(Interpreter& vm, const syntax::Assert& node, Truth holds, bool deliberate) {
  Unknown* doubt = holds.no() ? vm.guess().cause : holds.unknown();
  if (doubt == nullptr && holds.no() && deliberate) doubt = last_guard(vm);
  if (doubt == nullptr && holds.no() && vm.runtime().hazards_at_catch.value_or(vm.hazards()) != vm.hazards()) {
    doubt = unseen_exception(vm);
  }
  vm.host().asserted(vm, node, doubt != nullptr ? Outcome::Undecided : holds.yes() ? Outcome::Held : Outcome::Failed);
  if (doubt != nullptr) {
    vm.hazard();
    vm.host().undecided(vm, node, *doubt);
  }
}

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
  const uint64_t absences = vm_.runtime().absences;
  Truth holds = test(*node.test);
  if (holds.no() && vm_.runtime().absences != absences) holds = missing_input(vm_);
  const bool deliberate = node.test->kind == syntax::ExprKind::Constant;
  note_assertion(vm_, node, holds, deliberate);
  if (!holds.no()) return;
  const Values arguments = node.message != nullptr ? Values{evaluate(*node.message)} : Values{};
  Exception exception = exception_of(vm_, vm_.call(&vm_.define_exception("AssertionError"), arguments));
  exception.deliberate = deliberate;
  throw Exception(exception);
}

Completion Evaluator::run_try(const syntax::Try& node) {
  const Nest nest(vm_);
  if (node.is_timed) {
    run_timed(vm_, node.body, scope_);
    return {};
  }
  const Completion completion = attempt([&] { return run_protected(node); });
  const Completion last = run(node.finalbody);
  return last.flow != Flow::Normal ? last : resume(completion);
}

Completion Evaluator::run_protected(const syntax::Try& node) {
  if (node.handlers.empty()) return run(node.body);
  const uint64_t hazards = vm_.hazards();
  const Snapshot before(vm_);
  const Completion completion = attempt([&] {
    const Counted open(vm_.runtime().open_tries);
    const Catching catching(vm_);
    return run(node.body);
  });
  const Action as_followed = [&] {
    if (completion.flow == Flow::Raise) return dispatch(node, 0, *completion.exception);
    return completion.flow == Flow::Normal ? run(node.orelse) : completion;
  };
  if (vm_.hazards() == hazards) return as_followed();
  // The body may have been cut short anywhere, by an exception of any class.
  Unknown& cause = *unseen_exception(vm_);
  const Action cut_short = [&] {
    before.merge(cause);
    return dispatch(node, 0, exception_of(vm_, &cause));
  };
  return branch(vm_, cause, cut_short, as_followed);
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
  // Files, timers and the like let exceptions through; any other unknown manager may swallow them.
  const bool expects = opaque != nullptr && expects_exception(*item.context);
  Truth swallowed = expects || (opaque != nullptr && !opaque->only_reads) ? Truth(opaque) : Truth(false);
  const Completion completion = attempt([&] {
    std::optional<Counted> open;
    if (expects) open.emplace(vm_.runtime().open_tries);
    std::optional<Catching> catching;
    if (!swallowed.no()) {
      catching.emplace(vm_);
      vm_.hazard();
    }
    if (item.target != nullptr) assign(*item.target, *entered);
    return run_with(node, first + 1);
  });
  if (opaque == nullptr) {
    Unknown* lost = manager.unknown();
    swallowed = lost != nullptr ? Truth(lost) : manager.object()->exit(vm_, completion.exception.get());
  }
  if (completion.flow != Flow::Raise || swallowed.no()) return resume(completion);
  if (Unknown* cause = swallowed.unknown()) {
    drop(vm_, *completion.exception, *cause);
    scope_.opened_by = cause;  // The rest of the body would have bound names.
  }
  return {};
}

}  // namespace heddle::python
