#include <algorithm>

#include "analysis/arith/iter_map.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/dataflow.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/inlining.h"
#include "analysis/schedule/pipeline.h"
#include "analysis/schedule/primitives.h"

namespace heddle::schedule {
namespace {

/// Infers the reads again of the blocks that declare the buffer among theirs, innermost first.
ir::Stmt refresh_readers(const Call& call, const ir::Stmt& root, const ir::Buffer& buffer) {
  return ir::rewrite(root, ir::mentions_of(buffer), [&](const ir::Stmt& stmt) -> ir::Stmt {
    if (stmt.as<ir::Block>() == nullptr || !reads(*stmt.as<ir::Block>(), buffer)) return stmt;
    ir::Block block = *stmt.as<ir::Block>();
    block.reads = inferred_regions(call, block).reads;
    return block;
  });
}

/// TVM inlines a block only if what it stores is a whole box.
void check_fills_box(Call& call, const BlockSite& block, const ir::Store& store) {
  auto is_plain = [](const ir::Expr& index) { return index.is(ir::Op::Var); };
  if (std::all_of(store.indices.begin(), store.indices.end(), is_plain)) return;
  std::vector<ir::Var> iters;
  iters.reserve(block->iters.size());
  for (const ir::BlockIter& iter : block->iters) iters.push_back(iter.var);
  const arith::Facts facts = with_domains(ranges_at(call.function(), block.path()), *block);
  const auto map = arith::IterMap::detect(store.indices, iters, ir::bool_literal(true), facts);
  if (!map || map->is_onto(call.prover()) != arith::Truth::Refuted) return;
  call.tvm_refuses(concat("the indices of ", ir::load(store.buffer, store.indices), " fill only a part of their box"),
                   "choose a factor that divides the extent");
}

}  // namespace

void compute_inline(Schedule& schedule, Origin origin, const BlockHandle& handle) {
  Call call(schedule, "compute_inline", origin, handle.function);
  const BlockSite block = call.locate(handle);
  const Scope scope = Scope::around(block, origin);
  require_stage_pipeline(call, scope);
  require_complete(call, scope, block);
  const ir::Store& store = require_single_store(call, *block);
  require_not_output(call, scope, *block, "inline it into its producer with reverse_compute_inline");
  const Inverse inverse = require_inverse(call, block, store.buffer, store.indices);
  require_plain_accesses(call, scope, *block, store.buffer);
  check_fills_box(call, block, store);

  auto computed = [&](const ir::Expr& load) {
    return ir::cast(load.type(), ir::substitute(store.value, inverse.at(load.operands())));
  };
  call.commit(edit_block(remove_block(call, block), scope.root()->label, [&](ir::Block& root) {
    root.body = refresh_readers(call, replace_loads(root.body, store.buffer, computed), store.buffer);
    root.allocations.remove(store.buffer);
  }));
}

}  // namespace heddle::schedule
