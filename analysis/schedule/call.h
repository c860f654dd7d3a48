#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/schedule/schedule.h"
#include "analysis/schedule/site.h"

namespace heddle::schedule {

/// What is wrong with a call: a diagnostic that still lacks its place and severity.
struct Fault {
  std::string rule;
  std::string message;
  std::string help;
  std::vector<Note> notes;
  arith::Assignment witness;
  Refusal::Raises raises = Refusal::Raises::ScheduleError;
};

[[noreturn]] void refuse(Origin call, Fault fault);

/// One call of a primitive on one function, from its checks to its result. Nothing reaches the schedule before
/// `commit`.
class Call {
 public:
  Call(Schedule& schedule, std::string primitive, Origin origin, size_t function);

  const std::string& primitive() const { return primitive_; }
  Origin origin() const { return origin_; }
  Releases releases() const { return schedule_.releases(); }
  arith::Prover& prover() const { return schedule_.prover(); }

  /// The function as the call finds it.
  const ir::Function& function() const { return schedule_.module().functions[function_]; }
  /// The function as the schedule was given it.
  const ir::Function& initial() const { return schedule_.history().initial.functions[function_]; }
  /// How many steps lead from the one to the other.
  size_t step_count() const { return course().steps.size(); }
  const Step& step(size_t index) const { return schedule_.history().steps[course().steps[index]]; }
  /// How many of them there were after the last call of the primitive; 0 if it was never called.
  size_t steps_until_last(std::string_view primitive) const;
  bool has_called(std::string_view primitive) const { return steps_until_last(primitive) > 0; }
  /// TVM works out which bindings are affine and which reads are covered when a schedule is made, and again in a few
  /// primitives; it trusts the others to keep that. This is how many of the steps came before the last such time.
  size_t steps_surveyed() const;
  /// The function after the first `count` steps.
  const ir::Function& after(size_t count) const { return count == 0 ? initial() : *step(count - 1).after; }

  Recollection& recollection() const { return schedule_.recollection(); }
  bool has_findings() const { return !findings_.empty(); }

  BlockSite locate(const BlockHandle& handle) const;
  LoopSite locate(const LoopHandle& handle) const;
  BlockHandle handle(const ir::Label& label) const { return {function_, label, origin_}; }
  LoopHandle handle(const ir::Var& loop) const { return {function_, loop, origin_}; }

  [[noreturn]] void refuse(Fault fault) const { schedule::refuse(origin_, std::move(fault)); }
  void report(Severity severity, Fault fault);
  /// Warns of a step that is legal, and that TVM refuses because of `reason`.
  void tvm_refuses(std::string_view reason, std::string help);
  /// Leaves a hint that `precondition` is taken to hold, though it was neither proved nor refuted.
  void unproved(std::string_view precondition);
  /// Asks the prover about a precondition. The result is a witness against it, if there is one.
  std::optional<arith::Assignment> counterexample(const ir::Expr& claim, const arith::Facts& facts,
                                                  std::string_view precondition);

  /// See `Step::form_may_differ`.
  void form_may_differ() { form_may_differ_ = true; }

  /// See `Step::exchange`.
  void exchange(LoopExchange loops) { exchange_ = std::make_shared<const LoopExchange>(std::move(loops)); }

  /// Ends the call, with `body` as the function's new body.
  void commit(ir::Stmt body);
  /// The same for a call that also changes the parameters.
  void commit(ir::Function after);

 private:
  const Course& course() const { return schedule_.course(function_); }
  void require_same_function(size_t function) const;

  Schedule& schedule_;
  std::string primitive_;
  Origin origin_;
  size_t function_;
  std::vector<Finding> findings_;
  bool form_may_differ_ = false;
  std::shared_ptr<const LoopExchange> exchange_;
};

}  // namespace heddle::schedule
