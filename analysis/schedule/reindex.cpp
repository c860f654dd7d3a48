#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/layout_primitives.h"
#include "analysis/schedule/pipeline.h"
#include "analysis/schedule/relayout.h"

namespace heddle::schedule {
namespace {

using ir::Expr;

[[noreturn]] void refuse_reindex(const Call& call, const ir::Block& block, const ir::Buffer& buffer,
                                 std::string_view reason) {
  call.refuse({.rule = "not-reindexable",
               .message = concat("cannot reindex ", named(buffer), ": ", named(block), " ", reason),
               .help = "use cache_read or cache_write, which keep the indices as they are"});
}

/// The one element of the buffer that an iteration of the block loads and stores.
Expr only_element(const Call& call, const BlockSite& block, const ir::Buffer& buffer) {
  if (!blocks_under(block.path()).empty()) refuse_reindex(call, *block, buffer, "has blocks inside it");
  Expr element;
  const auto meet = [&](const Expr& access) {
    if (access.is(ir::Op::Pointer) && access.buffer() == buffer)
      refuse_reindex(call, *block, buffer, "takes its address");
    if (!access.is(ir::Op::Load) || access.buffer() != buffer) return;
    if (element.defined() && !ir::equal(element, access)) {
      refuse_reindex(call, *block, buffer, concat("uses both ", element, " and ", access));
    }
    element = access;
  };
  std::vector<ir::Var> inner;
  ir::for_each_child(block.path().back(), [&](const ir::Stmt& child) {
    ir::walk_exprs(child, meet);
    ir::walk(child, [&](const ir::Stmt& stmt) {
      if (const auto* store = stmt.as<ir::Store>()) meet(ir::load(store->buffer, store->indices));
      if (const auto* loop = stmt.as<ir::For>()) inner.push_back(loop->var);
      if (const auto* let = stmt.as<ir::Let>()) inner.push_back(let->var);
    });
  });
  if (!element.defined()) refuse_reindex(call, *block, buffer, "does not load or store it directly");
  if (ir::uses_any(element, inner)) {
    refuse_reindex(call, *block, buffer, concat("uses ", element, ", which does not follow from its iterators alone"));
  }
  return element;
}

}  // namespace

BlockHandle reindex(Schedule& schedule, Origin origin, const BlockHandle& handle, const ir::Buffer& buffer,
                    bool is_write) {
  Call call(schedule, "reindex", origin, handle.function);
  const BlockSite block = call.locate(handle);
  const Scope scope = Scope::around(block, origin);
  require_stage_pipeline(call, scope);
  const arith::Facts facts = ranges_at(call.function(), block.path());
  const Expr element = ir::map_operands(only_element(call, block, buffer), [&](const Expr& index) {
    // An iterator of extent 1 gets a dimension only where nothing else moves the index: not `ry` in `y + ry`.
    const Expr simple = tidy_index(index, with_domains(facts, *block));
    return simple.is(ir::Op::Int) ? index : simple;
  });
  const std::vector<LoopSite> loops = loops_around(block);
  require_perfect_nest(call, block, loops, Refusal::Raises::InternalError);
  for (const LoopSite& loop : loops) {
    if (ir::uses(element, loop->var))
      refuse_reindex(call, *block, buffer, concat("indexes it by the loop ", named(*loop)));
  }

  std::vector<Expr> iters;
  std::vector<Expr> shape;
  std::vector<ir::Range> domains;
  for (const ir::BlockIter& iter : block->iters) {
    if (!ir::uses(element, iter.var)) continue;
    iters.push_back(iter.var);
    shape.push_back(iter.domain.min + iter.domain.extent);
    domains.push_back(iter.domain);
  }
  const ir::Buffer cache = buffer_like(buffer, concat(buffer->name, "_reindex"), std::move(shape), origin);

  const Grid grid(concat((is_write ? buffer : cache)->name, "_reindex"), domains, origin);
  ir::VarMap renamed;
  for (size_t i = 0; i < iters.size(); ++i) renamed[iters[i].var()] = grid.point[i];
  const std::vector<Expr> indices = ir::substitute(element.operands(), renamed);
  const ir::Stmt copy =
      grid.around(call, is_write ? ir::Store{buffer, indices, ir::load(cache, grid.point, origin), origin}
                                 : ir::Store{cache, grid.point, ir::load(buffer, indices, origin), origin});

  const ir::Path& top = loops.empty() ? block.path() : loops.front().path();
  const ir::Stmt user = move_accesses(block.path().back(), facts, buffer, cache,
                                      [&](std::span<const Expr> /*old*/, const arith::Facts& /*at*/) { return iters; });
  const ir::Stmt nest = ir::replace_at(std::span(block.path()).subspan(top.size() - 1), user);
  call.commit(replace_and_allocate(top, is_write ? ir::sequence({nest, copy}) : ir::sequence({copy, nest}), scope,
                                   {&cache, 1}));
  return call.handle(grid.block.label);
}

}  // namespace heddle::schedule
