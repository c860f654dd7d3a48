/// `unknown-reducer`: a sum or product across threads starts from something else than 0 or 1.
///
///     with T.init():
///         Y[vi] = Bias[vi]    # And a loop of vk is bound to threadIdx.x.
///
/// TVM's lowering refuses such a TensorIR block. In TE, where the start is the reducer's identity, each thread adds it
/// anew. Heddle's own kernels fold it in once.

#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/visit.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/fold.h"
#include "analysis/proof/reducer.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {
namespace {

bool reduces_along(const ir::Block& block, const ir::Var& loop) {
  return std::any_of(block.iters.begin(), block.iters.end(), [&](const ir::BlockIter& iter) {
    return iter.kind == ir::IterKind::Reduce && ir::uses(iter.value, loop);
  });
}

std::optional<Fault> check_start(const ir::Block& block, const ir::For& threads) {
  const std::optional<lower::Fold> fold = lower::read_fold(block);
  for (size_t i = 0; fold && i < fold->results.size(); ++i) {
    const ir::Op op = fold->results[i].op();
    const ir::Expr start = arith::simplify(fold->starts[i]);
    if ((op != ir::Op::Add && op != ir::Op::Mul) || proof::is_identity(start, op)) continue;
    if (!fold->results[i][0].is(ir::Op::Var) || !fold->results[i][1].is(ir::Op::Var)) continue;
    const std::string name = quote(fold->outputs[i].buffer->name);
    const int identity = op == ir::Op::Add ? 0 : 1;
    return Fault{.diagnostic = {.rule = "unknown-reducer",
                                .message = concat(name, " is reduced across ", threads.thread, " and starts from ",
                                                  start, ", but TVM does that rightly only from ", identity),
                                .origin = block.origin,
                                .help = concat("start from ", identity, ", and apply the rest in a later stage")},
                 .key = name,
                 .loops = {threads.var},
                 .only_on_gpu = true,
                 .only_in_tvm = true};
  }
  return {};
}

}  // namespace

Faults check_reduction_starts(State& state) {
  Faults faults;
  ir::walk(state.function().body, [&](const ir::Stmt& outer) {
    const auto* loop = outer.as<ir::For>();
    if (loop == nullptr || !lower::is_bound_to(*loop, ir::ThreadLevel::Thread) || loop->range.extent.is_int(1)) return;
    ir::walk(loop->body, [&](const ir::Stmt& stmt) {
      const auto* block = stmt.as<ir::Block>();
      if (!faults.empty() || block == nullptr || !block->init.defined() || !reduces_along(*block, loop->var)) return;
      if (std::optional<Fault> fault = check_start(*block, *loop)) faults.push_back(*std::move(fault));
    });
  });
  return faults;
}

}  // namespace heddle::rules
