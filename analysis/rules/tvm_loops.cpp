/// `tvm-refuses`: a loop of a kind that TVM's lowering fails on, and that Heddle's own kernels run as it is.
///
///     sch.bind(i, "vthread.x")    # And i runs to the symbolic n.
///     sch.unroll(i)               # Likewise.
///     sch.parallel(j)             # Inside another parallel loop.

#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/thread.h"
#include "analysis/lower/edit.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {
namespace {

Fault refusal_of(const ir::For& loop, const std::string& why, std::string help) {
  return {.diagnostic = {.rule = "tvm-refuses",
                         .message = quote(loop.var.name()) + why,
                         .origin = loop.origin,
                         .help = std::move(help)},
          .key = loop.var.name(),
          .loops = {loop.var},
          .only_in_tvm = true,
          .may_be_meant = true};
}

/// An extent that a minimum bounds may be a constant in TVM, which guards the overrun instead.
bool is_symbolic(const ir::Expr& extent, const ir::Function& function) {
  const ir::Expr simple = arith::simplify(extent);
  return ir::uses_any(simple, ir::sizes_of(function)) &&
         !ir::contains(simple, [](const ir::Expr& part) { return part.is(ir::Op::Min); });
}

bool forks(const ir::Stmt& stmt) {
  const auto* loop = stmt.as<ir::For>();
  return loop != nullptr && loop->kind == ir::LoopKind::Parallel && !arith::simplify(loop->range.extent).is_int(1);
}

bool is_launch(const ir::Stmt& stmt) {
  const auto* loop = stmt.as<ir::For>();
  return loop != nullptr && ir::thread_axis_of(*loop) && !lower::is_bound_to(*loop, ir::ThreadLevel::Virtual);
}

}  // namespace

Faults check_loops_for_tvm(State& state) {
  const ir::Function& function = state.function();
  Faults faults;
  const bool launches = ir::contains(function.body, is_launch);
  const auto add_nested = [&](const ir::Stmt& stmt) {
    if (!forks(stmt)) return;
    faults.push_back(refusal_of(*stmt.as<ir::For>(),
                                " is a parallel loop inside another, and TVM's thread pool has one level",
                                "fuse the two, or leave one of them serial"));
  };
  ir::walk(function.body, [&](const ir::Stmt& stmt) {
    const auto* loop = stmt.as<ir::For>();
    if (loop == nullptr) return;
    const ir::Expr& extent = loop->range.extent;
    if (lower::is_bound_to(*loop, ir::ThreadLevel::Virtual) && !arith::simplify(extent).as_int()) {
      faults.push_back(
          refusal_of(*loop, concat(" makes ", extent, " virtual threads, and TVM needs a constant number of them"),
                     "split the loop by a constant, and bind the inner part"));
      faults.back().diagnostic.severity = Severity::Warning;  // It stays at the loop, where scripts suppress it.
    } else if (loop->kind == ir::LoopKind::Unrolled && is_symbolic(extent, function)) {
      faults.push_back(refusal_of(*loop, concat(" has ", extent, " iterations, and TVM unrolls only a constant number"),
                                  "split the loop by a constant, and unroll the inner part"));
    } else if (faults.empty() && forks(stmt) && !launches) {
      ir::walk(loop->body, add_nested);
    }
  });
  return faults;
}

}  // namespace heddle::rules
