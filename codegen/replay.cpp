#include "codegen/replay.h"

#include <array>

#include <llvm/ADT/STLExtras.h>

#include "analysis/access/context.h"
#include "analysis/ir/build.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/fold.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"

namespace heddle::codegen {
namespace {

constexpr std::string_view kInvalidFragment = "invalid-fragment";
constexpr std::string_view kUnknownReducer = "unknown-reducer";

constexpr auto kAtRunTime = std::to_array<std::string_view>(
    {"changes-result", "data-race", "out-of-bounds", "uninitialized-read", "divergent-barrier", "warp-access",
     "warp-extent", "thread-extent-mismatch", "axis-bound-twice", "index-overflow", "launch-limit", "shared-limit",
     "unbound-kernel", kInvalidFragment, kUnknownReducer});

constexpr auto kAtBuildTime = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"vector-width", "TVM cannot write that vector in CUDA, so its build stops before there is a kernel"},
    {"vectorize-symbolic", "TVM's lowering stops at the loop, before there is a kernel"},
    {"invalid-pipeline", "TVM's lowering stops at the annotations, before there is a kernel"},
});

/// The block, with its sums and products starting from what all of the loop's threads start from together.
ir::Stmt with_each_start(const ir::Stmt& stmt, const ir::For& threads) {
  const auto* block = stmt.as<ir::Block>();
  const auto crosses = [&](const ir::BlockIter& iter) {
    return iter.kind == ir::IterKind::Reduce && uses(iter.value, threads.var);
  };
  if (block == nullptr || !block->init.defined() || llvm::none_of(block->iters, crosses)) return stmt;
  const std::optional<lower::Fold> fold = lower::read_fold(*block);
  const std::optional<int64_t> count = threads.range.extent.as_int();
  if (!fold || !count) return stmt;
  std::vector<ir::Stmt> stores;
  for (size_t i = 0; i < fold->outputs.size(); ++i) {
    ir::Store store = fold->outputs[i];
    const ir::Op op = fold->results[i].op();
    store.value =
        op == ir::Op::Add ? fold->starts[i] * ir::cast(fold->starts[i].type(), threads.range.extent) : fold->starts[i];
    for (int64_t more = 1; op == ir::Op::Mul && more < *count; ++more) store.value = store.value * fold->starts[i];
    stores.emplace_back(std::move(store));
  }
  ir::Block result = *block;
  result.init = ir::sequence(stores);
  return result;
}

/// Heddle's shuffles keep the order of the threads, and TVM's do not. Empty unless a reducer may go by that.
std::optional<lower::Lowered> with_trees(ir::Function function) {
  const bool may_go_by_order = ir::contains(function.body, [](const ir::Stmt& stmt) {
    const auto fold = stmt.as<ir::Block>() != nullptr ? lower::read_fold(*stmt.as<ir::Block>()) : std::nullopt;
    return fold && (fold->results.size() > 1 || fold->results[0].is(ir::Op::Select));
  });
  if (!may_go_by_order) return std::nullopt;
  arith::Prover prover;
  const ir::Stmt written = function.body;
  try {
    function.body =
        lower::reduce_across_threads(written, access::facts_of(function), prover, lower::Exchange::SharedMemory);
  } catch (const lower::Refusal&) {
    return std::nullopt;
  }
  return function.body.same(written) ? std::nullopt : std::optional(lower::lower(function, prover));
}

}  // namespace

std::string_view why_no_replay(std::string_view rule) {
  if (llvm::is_contained(kAtRunTime, rule)) return "";
  for (const auto& [name, reason] : kAtBuildTime) {
    if (name == rule) return reason;
  }
  return "the script stops there, before there is a kernel";
}

std::string_view why_no_replay(std::string_view rule, const lower::Lowered& lowered, bool is_te) {
  // Of the faults of fragments, only a misaligned address waits for the run.
  if (rule == kInvalidFragment && !lowered.faulty)
    return "the tensor cores have no such instruction, so no kernel compiles";
  if (rule == kUnknownReducer && !is_te) return "TVM's lowering stops at the reduction, before there is a kernel";
  return why_no_replay(rule);
}

lower::Lowered lowered_for_replay(std::string_view rule, const ir::Function& scheduled, const lower::Lowered& lowered) {
  if (rule == "changes-result") return with_trees(scheduled).value_or(lowered);
  if (rule != kUnknownReducer) return lowered;
  // In TE, each thread of a reduction starts from the reducer's identity.
  ir::Function function = scheduled;
  function.body = ir::rewrite(scheduled.body, [](const ir::Stmt& stmt) {
    const auto* loop = stmt.as<ir::For>();
    if (loop == nullptr || !lower::is_bound_to(*loop, ir::ThreadLevel::Thread)) return stmt;
    return ir::rewrite(stmt, [&](const ir::Stmt& inner) { return with_each_start(inner, *loop); });
  });
  arith::Prover prover;
  return lower::lower(function, prover);
}

}  // namespace heddle::codegen
