#include "analysis/schedule/call.h"

#include <algorithm>
#include <array>

#include "analysis/base/text.h"
#include "analysis/schedule/locate.h"

namespace heddle::schedule {
namespace {

constexpr auto kSurveying =
    std::to_array<std::string_view>({"blockize", "fuse_reduction_epilogue", "loop_partition", "tensorize"});

Diagnostic diagnostic_of(Fault fault, Severity severity, Origin origin) {
  return {.rule = std::move(fault.rule),
          .severity = severity,
          .message = std::move(fault.message),
          .origin = origin,
          .notes = std::move(fault.notes),
          .witness = arith::describe(fault.witness),
          .help = std::move(fault.help)};
}

}  // namespace

void refuse(Origin call, Fault fault) {
  const Refusal::Raises raises = fault.raises;
  throw Refusal(diagnostic_of(std::move(fault), Severity::Error, call), raises);
}

Call::Call(Schedule& schedule, std::string primitive, Origin origin, size_t function)
    : schedule_(schedule), primitive_(std::move(primitive)), origin_(origin), function_(function) {}

size_t Call::steps_until_last(std::string_view primitive) const {
  const auto found = course().last_calls.find(primitive);
  return found == course().last_calls.end() ? 0 : found->second;
}

size_t Call::steps_surveyed() const {
  size_t count = 0;
  for (const std::string_view primitive : kSurveying) count = std::max(count, steps_until_last(primitive));
  return count;
}

BlockSite Call::locate(const BlockHandle& handle) const {
  require_same_function(handle.function);
  return schedule::locate(schedule_, origin_, handle);
}

LoopSite Call::locate(const LoopHandle& handle) const {
  require_same_function(handle.function);
  return schedule::locate(schedule_, origin_, handle);
}

void Call::require_same_function(size_t function) const {
  if (function == function_) return;
  refuse({.rule = "different-scopes",
          .message = concat("the arguments of ", primitive_, " are in different functions"),
          .help = "take all the handles from one function"});
}

void Call::report(Severity severity, Fault fault) {
  findings_.push_back({diagnostic_of(std::move(fault), severity, origin_)});
}

void Call::tvm_refuses(std::string_view reason, std::string help) {
  // TVM stops at its first reason.
  if (std::any_of(findings_.begin(), findings_.end(), [](const Finding& found) { return found.tvm_raises; })) return;
  report(Severity::Warning, {.rule = "tvm-refuses",
                             .message = concat("TVM refuses this ", primitive_, ", though it is legal: ", reason),
                             .help = std::move(help)});
  findings_.back().tvm_raises = true;
}

void Call::unproved(std::string_view precondition) {
  report(Severity::Hint,
         {.rule = "unproved", .message = concat("could not prove that ", precondition, ", as ", primitive_, " needs")});
}

std::optional<arith::Assignment> Call::counterexample(const ir::Expr& claim, const arith::Facts& facts,
                                                      std::string_view precondition) {
  arith::Verdict verdict = prover().prove(claim, facts);
  if (verdict.refuted()) return std::move(verdict.witness);
  if (!verdict.proved()) unproved(precondition);
  return std::nullopt;
}

void Call::commit(ir::Stmt body) {
  ir::Function after = function();
  after.body = std::move(body);
  commit(std::move(after));
}

void Call::commit(ir::Function after) {
  schedule_.apply({primitive_, origin_, function_, std::move(after), form_may_differ_, std::move(exchange_)});
  for (Finding& finding : findings_) schedule_.report(std::move(finding));
}

}  // namespace heddle::schedule
