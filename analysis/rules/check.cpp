#include "analysis/rules/check.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/size.h"
#include "analysis/ir/thread.h"
#include "analysis/ir/unmodelled.h"
#include "analysis/ir/visit.h"
#include "analysis/rules/blame.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {
namespace {

using Rule = Faults (*)(State&);

constexpr std::array kRules = {
#define HEDDLE_RULE(check, pages) check,
#include "analysis/rules/list.inc"
};

/// What is not modelled in a function has no bearing on these rules.
bool applies_to(Rule rule, const ir::Function& function) {
  return !function.attrs.contains(ir::kUnmodelled) || rule == check_bounds || rule == check_kernels_are_bound ||
         rule == check_launch_limits;
}

/// Takes the proof and the kernels from a function that has something unmodelled.
void withhold(Outcome& outcome, const ir::Function& function, Origin origin) {
  const auto lacking = function.attrs.find(ir::kUnmodelled);
  if (lacking == function.attrs.end()) return;
  const ir::Expr& text = lacking->second.scalar;
  const Diagnostic hint{.rule = "not-analyzed",
                        .severity = Severity::Hint,
                        .message = concat("only the bounds and launches of this program are checked: ",
                                          text.is(ir::Op::String) ? text.name() : "a part of it", " is not modelled"),
                        .origin = origin};
  outcome.diagnostics.push_back(hint);
  outcome.lowered = {.diagnostics = {hint}};
  if (outcome.proof != arith::Truth::Refuted) outcome.proof = arith::Truth::Unknown;
}

bool binds_threads(const ir::Function& function) {
  return ir::contains(function.body, [](const ir::Stmt& stmt) {
    return stmt.as<ir::For>() != nullptr && ir::thread_axis_of(*stmt.as<ir::For>()).has_value();
  });
}

/// What tells a fault from the others, in any state.
using FaultKeys = std::set<std::pair<Severity, std::string>>;

FaultKeys keys_of(Rule rule, State state) {
  FaultKeys keys;
  for (Fault& fault : rule(state)) keys.emplace(fault.diagnostic.severity, std::move(fault.key));
  return keys;
}

bool has(const FaultKeys& keys, const Fault& fault) { return keys.contains({fault.diagnostic.severity, fault.key}); }

/// What one rule has found in earlier states, in the search for the calls to blame.
struct Inquiry {
  static constexpr int kSureSearches = 8;
  static constexpr uint64_t kMaxSize = 20'000;

  std::map<const ir::Function*, FaultKeys> states;
  int searches = 0;
  uint64_t size = 0;  ///< Of those states together.

  /// A fault in each of many stages would otherwise have every state checked.
  bool is_spent() const { return searches >= kSureSearches && size > kMaxSize; }
};

/// Whether the arguments mean the same in both. A change of layout makes new buffers.
bool has_same_arguments(const ir::Function& a, const ir::Function& b) {
  return std::equal(a.params.begin(), a.params.end(), b.params.begin(), b.params.end(),
                    [](const ir::Param& x, const ir::Param& y) { return x.buffer == y.buffer; });
}

class Checker {
 public:
  Checker(const Request& request, arith::Prover& prover)
      : request_(request), prover_(prover), initial_(request.history.initial.functions[request.function]) {}

  Outcome run() {
    const ir::Function& latest = request_.history.latest(request_.function);
    ir::checked_size(latest.body);
    find_references(latest);
    State last = state_of(latest);
    const bool on_gpu = request_.destination == Destination::Cuda ||
                        (request_.destination == Destination::Undecided && binds_threads(latest));
    Outcome outcome{.proof = arith::Truth::Proved};
    const auto weaken = [&](arith::Truth truth) {
      if (outcome.proof != arith::Truth::Refuted) outcome.proof = truth;
    };
    bool launches = true;
    Diagnostics lesser;  // These are noise beside a fault that has a witness.
    bool misuses_warps = false;
    for (const Rule rule : kRules) {
      Inquiry inquiry;
      for (Fault& fault : applies_to(rule, latest) ? rule(last) : Faults()) {
        if ((fault.releases & request_.releases).empty()) continue;
        // What threads would do is beside the point if they cannot be launched.
        const bool is_proof = rule == check_races || rule == check_result;
        // The proofs would only repeat what a faulty access to warp memory does.
        if (is_proof && misuses_warps) continue;
        if (fault.only_on_gpu && (!on_gpu || (is_proof && !launches))) {
          if (is_proof) weaken(arith::Truth::Unknown);
          continue;
        }
        const bool is_lesser = fault.diagnostic.rule == "unproved" ||
                               (rule == check_bounds && fault.diagnostic.severity == Severity::Warning);
        if (!fault.only_in_tvm)
          weaken(fault.diagnostic.severity == Severity::Error ? arith::Truth::Refuted : arith::Truth::Unknown);
        if (fault.diagnostic.severity == Severity::Error) {
          launches = launches && rule != check_lowering && rule != check_kernels_are_bound;
          misuses_warps = misuses_warps || fault.diagnostic.rule == "warp-access";
          report(fault, rule, inquiry);
        }
        (is_lesser ? lesser : outcome.diagnostics).push_back(std::move(fault.diagnostic));
      }
    }
    if (outcome.proof != arith::Truth::Refuted)
      outcome.diagnostics.insert(outcome.diagnostics.end(), lesser.begin(), lesser.end());
    outcome.lowered = last.lowered();
    withhold(outcome, latest, request_.build.or_else(latest.origin));
    return outcome;
  }

 private:
  State plain_state(const ir::Function& function) const { return {function, request_.arch, request_.release, prover_}; }

  /// The first state is what the others must keep, until a step changes the meaning on purpose.
  void find_references(const ir::Function& latest) {
    references_.push_back(plain_state(initial_));
    const bool keeps_arguments = has_same_arguments(initial_, latest);
    const schedule::Step* previous = nullptr;
    for (const schedule::Step& step : request_.history.steps) {
      if (step.function != request_.function) continue;
      const bool converts = step.primitive == "unsafe_set_dtype";
      if (converts || (!keeps_arguments && !has_same_arguments(references_.back().function(), *step.after))) {
        State& former = formers_.emplace_back(plain_state(previous != nullptr ? *previous->after : initial_));
        former.reference.state = &references_.back();
        references_.emplace_back(plain_state(*step.after)).reference.former = &former;
      }
      previous = &step;
    }
  }

  State state_of(const ir::Function& function) {
    State state = plain_state(function);
    for (State& reference : references_) {
      if (has_same_arguments(reference.function(), function)) state.reference.state = &reference;
    }
    return state;
  }

  /// Moves an error to the call to blame, and makes it a warning if it may not happen.
  void report(Fault& fault, Rule rule, Inquiry& inquiry) {
    const bool is_spent = inquiry.is_spent();
    ++inquiry.searches;
    const auto has_fault = [&](const ir::Function& earlier) -> std::optional<bool> {
      if (!inquiry.states.contains(&earlier)) {
        if (is_spent && &earlier != &initial_) return std::nullopt;
        inquiry.size += uint64_t{earlier.body.summary().statements} + earlier.body.summary().operations;
        inquiry.states.emplace(&earlier, keys_of(rule, state_of(earlier)));
      }
      return has(inquiry.states.at(&earlier), fault);
    };
    const bool by_schedule = blame(fault, request_.history, request_.function, has_fault);
    const bool may_not_happen =
        fault.may_be_meant || (fault.only_on_gpu && request_.destination != Destination::Cuda) ||
        (fault.only_in_tvm && !request_.build.known()) || !request_.releases.within(fault.releases) ||
        (!by_schedule && !is_at_all_sizes(fault, rule));
    if (may_not_happen) fault.diagnostic.severity = Severity::Warning;
    if (request_.build.known()) fault.diagnostic.notes.push_back({"it is built here", request_.build});
  }

  /// Whether the unscheduled function has the fault at the least size, at a round one and at a large one. If not, its
  /// author may know better than to pass the others.
  bool is_at_all_sizes(const Fault& fault, Rule rule) const {
    constexpr std::array kSizes = {1, 64, 3072};
    const std::vector<ir::Var> sizes = ir::sizes_of(initial_);
    const auto is_size = [&](const WitnessValue& value) {
      return std::any_of(sizes.begin(), sizes.end(), [&](const ir::Var& size) { return size.name() == value.name; });
    };
    const std::vector<WitnessValue>& witness = fault.diagnostic.witness;
    const bool is_of_the_text = rule == check_lowering || rule == check_shared_limits || rule == check_index_overflow;
    if (is_of_the_text || std::none_of(witness.begin(), witness.end(), is_size)) return true;
    return std::all_of(kSizes.begin(), kSizes.end(), [&](int value) {
      ir::Function function = initial_;
      for (const ir::Var& size : sizes) function.body = ir::sequence({ir::Assert{ir::eq(size, value)}, function.body});
      return has(keys_of(rule, plain_state(function)), fault);
    });
  }

  const Request& request_;
  arith::Prover& prover_;
  const ir::Function& initial_;
  std::deque<State> references_;
  std::deque<State> formers_;
};

}  // namespace

Outcome check(const Request& request, arith::Prover& prover) { return Checker(request, prover).run(); }

}  // namespace heddle::rules
