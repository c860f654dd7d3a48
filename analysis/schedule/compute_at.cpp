#include <algorithm>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/relax.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/schedule/dataflow.h"
#include "analysis/schedule/demand.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/footprint.h"
#include "analysis/schedule/pipeline.h"
#include "analysis/schedule/primitives.h"

namespace heddle::schedule {
namespace {

/// compute_at and reverse_compute_at mirror each other. The block moves to its partners, which are under the loop.
struct Direction {
  std::string_view primitive;
  std::string_view partner;
  std::string_view partner_primitive;  ///< What brings a partner under the loop.
  std::vector<BlockSite> (Scope::*partners)(const ir::Block&) const;
  std::vector<ir::Region> ir::Block::*own_regions;
  std::vector<ir::Region> ir::Block::*partner_regions;
  Threads threads;  ///< A producer serves all threads that share its buffer; a consumer follows its own thread.
};

constexpr Direction kToConsumers{"compute_at",       "consumer",        "compute_at",    &Scope::consumers,
                                 &ir::Block::writes, &ir::Block::reads, Threads::Sharing};
constexpr Direction kToProducers{"reverse_compute_at", "producer",        "compute_at or reverse_compute_at",
                                 &Scope::producers,    &ir::Block::reads, &ir::Block::writes,
                                 Threads::One};

void require_elsewhere_in_scope(const Call& call, const Scope& scope, const BlockSite& block, const LoopSite& loop) {
  if (loop.holds(block)) {
    call.refuse({.rule = "already-inside",
                 .message = concat(named(*block), " is already inside ", named(*loop)),
                 .help = "name a loop of the block that it should move to, further in than it is now"});
  }
  const auto is_block = [](const ir::Stmt& stmt) { return stmt.kind() == ir::StmtKind::Block; };
  if (scope.root().holds(loop) && llvm::none_of(std::span(loop.path()).subspan(scope.root().depth() + 1), is_block))
    return;
  call.refuse({.rule = "different-scopes",
               .message = concat(named(*block), " cannot move to ", named(*loop), ", which is inside another block"),
               .help = concat("name a loop that is directly in ", named(*scope.root()))});
}

void require_under(const Call& call, const Direction& direction, const ir::Block& block,
                   std::vector<BlockSite> partners, const LoopSite& loop) {
  std::erase_if(partners, [&](const BlockSite& partner) { return loop.holds(partner); });
  if (partners.empty()) return;
  const bool several = partners.size() > 1;
  call.refuse({.rule = concat(direction.partner, "-outside-loop"),
               .message = concat("cannot move ", named(block), " under ", named(*loop), ": its ", direction.partner,
                                 several ? "s " : " ", named(partners), several ? " are" : " is", " outside that loop"),
               .help = concat("attach ", named(partners), " under ", named(*loop), " first, with ",
                              direction.partner_primitive, ", or choose a loop that holds every ", direction.partner),
               .notes = notes_at(partners, "is here")});
}

/// Where in the loop's body the block goes: after its producers there, and before its consumers.
size_t choose_position(const Call& call, const Scope& scope, const ir::Block& block, const LoopSite& loop,
                       int64_t index) {
  size_t first = 0;
  size_t last = ir::parts_of(loop->body).size();
  for (const BlockSite& producer : scope.producers(block)) {
    if (loop.holds(producer)) first = std::max(first, position_at(producer.path(), loop.depth() + 1) + 1);
  }
  for (const BlockSite& consumer : scope.consumers(block)) {
    if (loop.holds(consumer)) last = std::min(last, position_at(consumer.path(), loop.depth() + 1));
  }
  auto position = static_cast<size_t>(index);
  if (index == -1 || index == -2) position = index == -1 ? last : first;
  if (first <= position && position <= last) return position;
  call.refuse({.rule = "attach-index",
               .message = concat(named(block), " cannot go at index ", index, " of ", named(*loop),
                                 ": it must follow its producers and precede its consumers"),
               .help = concat("pass an index from ", first, " to ", last, ", or -1 for the last place"),
               .raises = Refusal::Raises::InternalError});
}

/// The range of the new loop. Where it is not cut to the limit here, a predicate cuts it.
ir::Range loop_range(const IterDemand& demand, const arith::Facts& facts) {
  if (arith::evidently(arith::within(demand.needed, demand.limit), facts)) return demand.needed;
  if (arith::evidently(arith::within(demand.limit, demand.needed), facts)) return demand.limit;
  const ir::Range common = arith::intersect(demand.needed, demand.limit, facts);
  return common.min.as_int() && common.extent.as_int().value_or(0) > 0 ? common : demand.needed;
}

/// The block under new loops that meet the demands. As in TVM, its old predicate goes with its old loops.
ir::Stmt with_new_loops(const Call& call, ir::Block block, const std::vector<IterDemand>& demands, arith::Facts facts,
                        bool preserve_unit_loops) {
  std::vector<ir::For> loops;
  block.predicate = {};
  for (size_t i = 0; i < demands.size(); ++i) {
    const ir::Range range = arith::simplify(loop_range(demands[i], facts), facts);
    const ir::Type type = block.iters[i].var.type();
    ir::Expr value = ir::cast(type, range.min);
    if (preserve_unit_loops || !range.extent.is_int(1)) {
      loops.push_back(new_loop(concat("ax", loops.size()), ir::cast(type, range.extent), call.origin()));
      facts = facts.with_range(loops.back().var, loops.back().range);
      value = value + loops.back().var;
    }
    block.iters[i].value = arith::simplify(value, facts, arith::UnitVars::Keep);
    for (const ir::Expr& bound : ir::conjuncts(ir::in_range(block.iters[i].value, demands[i].limit))) {
      if (call.prover().prove(bound, facts).proved()) continue;
      add_predicate(block, arith::simplify(bound, facts), call.origin());
    }
  }
  return nest(std::move(loops), std::move(block));
}

void attach(Schedule& schedule, Origin origin, const Direction& direction, const BlockHandle& block_handle,
            const LoopHandle& loop_handle, AttachOptions options) {
  Call call(schedule, std::string(direction.primitive), origin, block_handle.function);
  const BlockSite block = call.locate(block_handle);
  const LoopSite loop = call.locate(loop_handle);
  const Scope scope = Scope::around(block, origin);
  require_stage_pipeline(call, scope);
  require_complete_or_reduction(call, scope, block);
  require_elsewhere_in_scope(call, scope, block, loop);
  if (&direction == &kToConsumers) {
    require_not_output(call, scope, *block, "move it to its producer with reverse_compute_at, or cache_write it first");
  }
  const std::vector<BlockSite> partners = (scope.*direction.partners)(*block);
  require_under(call, direction, *block, partners, loop);
  const size_t position = choose_position(call, scope, *block, loop, options.index);

  const std::vector<ir::Region>& own = (*block).*direction.own_regions;
  const arith::Facts facts = ranges_at(call.function(), loop.path()).with_range(loop->var, loop->range);
  std::vector<ir::Region> boxes;
  for (const BlockSite& partner : partners) {
    const arith::Facts at_partner = ranges_at(call.function(), partner.path());
    for (const ir::Region& region : (*partner).*direction.partner_regions) {
      if (access::find_region(own, region.buffer) == nullptr) continue;
      access::add_region(boxes, footprint(partner, region, loop.depth() + 1, at_partner, direction.threads), facts);
    }
  }
  const ir::Stmt moved =
      with_new_loops(call, *block, solve_demand(call, *block, own, boxes, facts), facts, options.preserve_unit_loops);

  ir::Path path = ir::find_loop(remove_block(call, block), loop->var);
  path.push_back(loop->body);
  call.commit(insert(path, position, moved));
}

}  // namespace

void compute_at(Schedule& schedule, Origin call, const BlockHandle& block, const LoopHandle& loop,
                AttachOptions options) {
  attach(schedule, call, kToConsumers, block, loop, options);
}

void reverse_compute_at(Schedule& schedule, Origin call, const BlockHandle& block, const LoopHandle& loop,
                        AttachOptions options) {
  attach(schedule, call, kToProducers, block, loop, options);
}

}  // namespace heddle::schedule
