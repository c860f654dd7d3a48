#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/dataflow.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/inline_predicate.h"
#include "analysis/schedule/inlining.h"
#include "analysis/schedule/pipeline.h"
#include "analysis/schedule/primitives.h"

namespace heddle::schedule {
namespace {

bool feeds(const ir::Block& producer, const ir::Block& consumer) {
  return std::any_of(consumer.reads.begin(), consumer.reads.end(),
                     [&](const ir::Region& region) { return writes(producer, region.buffer); });
}

/// The writer of what the consumer reads, even one that an earlier call has moved behind it.
BlockSite require_single_producer(const Call& call, const Scope& scope, const ir::Block& consumer) {
  const std::vector<BlockSite> producers = scope.writers(consumer.reads);
  if (producers.empty()) {
    refuse_inline(call, consumer, "no block produces what it reads",
                  "inline it into its consumers with compute_inline");
  }
  if (producers.size() > 1) {
    refuse_inline(call, consumer, concat("it has several producers, ", named(producers)),
                  "inline all of them but one first, or attach it with reverse_compute_at");
  }
  return producers.front();
}

/// The block that does the producer's work: itself, or the one inside it that writes what the consumer reads.
BlockSite innermost(const BlockSite& producer, const ir::Block& consumer) {
  std::vector<BlockSite> inside = blocks_under(producer.path());
  std::erase_if(inside, [&](const BlockSite& other) { return !feeds(*other, consumer); });
  return inside.size() == 1 ? innermost(inside.front(), consumer) : producer;
}

/// The loops that the block's body opens with, as in the copies of read_at and write_at.
std::vector<const ir::For*> loops_inside(const ir::Block& block) {
  std::vector<const ir::For*> loops;
  for (const auto* loop = block.body.as<ir::For>(); loop != nullptr; loop = loop->body.as<ir::For>())
    loops.push_back(loop);
  return loops;
}

arith::Facts with_loops_inside(arith::Facts facts, const ir::Block& block) {
  for (const ir::For* loop : loops_inside(block)) facts = facts.with_range(loop->var, loop->range);
  return facts;
}

/// The store that is the producer's body.
const ir::Store& require_producer_store(const Call& call, const ir::Block& producer, const ir::Block& consumer) {
  const std::vector<const ir::For*> loops = loops_inside(producer);
  const ir::Stmt& body = loops.empty() ? producer.body : loops.back()->body;
  const auto* branch = body.as<ir::If>();
  const auto* store = (branch != nullptr && !branch->else_body.defined() ? branch->then_body : body).as<ir::Store>();
  if (store == nullptr) {
    refuse_inline(call, consumer, concat("the body of its producer ", named(producer), " is not a single store"));
  }
  return *store;
}

/// The one element of the buffer that the consumer reads in each iteration.
ir::Expr require_single_load(const Call& call, const ir::Block& consumer, const ir::Buffer& buffer) {
  ir::Expr load;
  ir::walk_exprs(consumer.body, [&](const ir::Expr& expr) {
    if (!expr.is(ir::Op::Load) || expr.buffer() != buffer) return;
    if (load.defined() && !ir::equal(load, expr)) {
      refuse_inline(call, consumer,
                    concat("it reads both ", load, " and ", expr, ", which come from different iterations"),
                    "inline the producer into it with compute_inline");
    }
    load = expr;
  });
  if (!load.defined()) refuse_inline(call, consumer, concat("it declares ", named(buffer), " but loads nothing of it"));
  return load;
}

/// Each iteration of the consumer has one of the producer to merge with.
void require_covered(Call& call, const Scope& scope, const BlockSite& producer, const ir::Store& produced,
                     const BlockSite& consumer, const ir::Expr& load) {
  std::vector<ir::Var> iters;
  for (const ir::Stmt& stmt : std::span(producer.path()).subspan(scope.root().depth() + 1)) {
    if (stmt.as<ir::Block>() == nullptr) continue;
    for (const ir::BlockIter& iter : stmt.as<ir::Block>()->iters) iters.push_back(iter.var);
  }
  for (const ir::For* loop : loops_inside(*producer)) iters.push_back(loop->var);
  const arith::Facts facts = with_domains(ranges_at(call.function(), producer.path()), *producer);
  const ir::Region box =
      access::relax(ir::point_region(produced.buffer, produced.indices), iters, with_loops_inside(facts, *producer));
  ir::Expr inside = ir::bool_literal(true);
  for (size_t i = 0; i < box.ranges.size(); ++i) inside = ir::logical_and(inside, ir::in_range(load[i], box.ranges[i]));
  const auto witness = call.counterexample(inside, with_domains(ranges_at(call.function(), consumer.path()), *consumer),
                                           concat(named(*producer), " covers ", named(*consumer)));
  if (!witness) return;
  call.refuse({.rule = "not-inlinable",
               .message = concat("cannot inline ", named(*consumer), ": in some of its iterations ", load,
                                 " is outside ", box, ", which is all that ", named(*producer), " computes"),
               .help = concat("inline ", named(*producer), " into it with compute_inline"),
               .witness = *witness});
}

/// TVM does not look for other readers of the buffer that it does away with. Returns whether there are any.
bool report_other_readers(Call& call, const Scope& scope, const ir::Block& producer, const ir::Block& consumer,
                          const ir::Buffer& buffer) {
  std::vector<BlockSite> others = scope.readers(buffer);
  std::erase_if(
      others, [&](const BlockSite& other) { return other->label == consumer.label || other->label == producer.label; });
  if (others.empty()) return false;
  call.report(Severity::Error, {.rule = "not-inlinable",
                                .message = concat("inlining ", named(consumer), " leaves nothing to write ",
                                                  named(buffer), ", which is still read by ", named(others)),
                                .help = concat("attach ", named(consumer), " with reverse_compute_at, or inline ",
                                               named(producer), " with compute_inline"),
                                .notes = notes_at(others, "reads it")});
  return true;
}

/// The consumer's store, fused with a store of the producer.
class Merger {
 public:
  Merger(const ir::Store& consumer, const ir::Buffer& buffer, const Inverse& inverse, ir::Expr guard,
         arith::Facts facts)
      : consumer_(consumer), buffer_(buffer), inverse_(inverse), guard_(std::move(guard)), facts_(std::move(facts)) {}

  ir::Stmt operator()(const ir::Stmt& stmt) const {
    const auto* produced = stmt.as<ir::Store>();
    if (produced == nullptr || produced->buffer != buffer_) return stmt;
    ir::VarMap iters = inverse_.at(produced->indices);
    for (auto& [iter, value] : iters) value = arith::simplify(value, facts_, arith::UnitVars::Keep);

    ir::Store merged = *ir::substitute(ir::Stmt(consumer_), iters).as<ir::Store>();
    // A producer that accumulates in the buffer now does so in the consumer's.
    const ir::Expr value = replace_loads(produced->value, buffer_, [&](const ir::Expr& load) {
      return ir::cast(load.type(), ir::load(merged.buffer, merged.indices, load.origin()));
    });
    return ir::guarded(
        guard_,
        replace_loads(std::move(merged), buffer_, [&](const ir::Expr& /*load*/) -> const ir::Expr& { return value; }),
        produced->origin);
  }

 private:
  const ir::Store& consumer_;
  const ir::Buffer& buffer_;
  const Inverse& inverse_;
  ir::Expr guard_;
  arith::Facts facts_;
};

}  // namespace

void reverse_compute_inline(Schedule& schedule, Origin origin, const BlockHandle& handle) {
  Call call(schedule, "reverse_compute_inline", origin, handle.function);
  const BlockSite consumer = call.locate(handle);
  const Scope scope = Scope::around(consumer, origin);
  require_stage_pipeline(call, scope);
  require_complete(call, scope, consumer);
  const ir::Store& consumed = require_single_store(call, *consumer);
  const BlockSite outer = require_single_producer(call, scope, *consumer);
  require_complete(call, scope, outer);
  require_not_output(call, scope, *outer, concat("attach ", named(*consumer), " with reverse_compute_at"));
  if (!ir::predicate_of(*consumer).is_true()) {
    refuse_inline(call, *consumer, concat("it has the predicate ", consumer->predicate),
                  "inline it before splitting or moving it");
  }
  const BlockSite producer = innermost(outer, *consumer);
  const ir::Store& produced = require_producer_store(call, *producer, *consumer);
  const ir::Buffer& buffer = produced.buffer;
  const ir::Expr load = require_single_load(call, *consumer, buffer);
  const Inverse inverse = require_inverse(call, consumer, buffer, load.operands());
  require_covered(call, scope, producer, produced, consumer, load);
  require_plain_accesses(call, scope, *consumer, buffer);

  // What depends on a loop inside the producer cannot be in its predicate, and guards the store.
  const ir::VarMap iters = inverse.at(produced.indices);
  const arith::Facts at_store =
      with_loops_inside(with_domains(ranges_at(call.function(), producer.path()), *producer), *producer);
  const std::vector<const ir::For*> inner = loops_inside(*producer);
  ir::Expr in_range = ir::bool_literal(true);
  ir::Expr store_guard = in_range;
  for (const ir::BlockIter& iter : consumer->iters) {
    const ir::Expr& value = iters.at(iter.var);
    const bool is_inner =
        std::any_of(inner.begin(), inner.end(), [&](const ir::For* loop) { return ir::uses(value, loop->var); });
    ir::Expr& condition = is_inner ? store_guard : in_range;
    condition = ir::logical_and(condition, ir::in_range(value, iter.domain));
  }
  const ir::Expr guard = check_inline_predicate(call, producer, *consumer, in_range);
  const bool still_read = report_other_readers(call, scope, *outer, *consumer, buffer);

  const Merger merge(consumed, buffer, inverse, arith::simplify(store_guard, at_store), at_store);
  ir::Stmt body = edit_block(remove_block(call, consumer), producer->label, [&](ir::Block& block) {
    block.init = ir::rewrite(block.init, merge);
    block.body = ir::rewrite(block.body, merge);
    add_predicate(block, guard, origin);
  });
  for (size_t depth = producer.depth(); depth >= outer.depth(); --depth) {
    const auto* around = producer.path()[depth].as<ir::Block>();
    if (around == nullptr) continue;
    body = edit_block(body, around->label, [&](ir::Block& block) {
      access::Regions regions = inferred_regions(call, block);
      block.reads = std::move(regions.reads);
      block.writes = std::move(regions.writes);
    });
  }
  call.commit(edit_block(body, scope.root()->label, [&](ir::Block& root) {
    if (!still_read) root.allocations.remove(buffer);
  }));
}

}  // namespace heddle::schedule
