#include "analysis/schedule/relayout.h"

#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"

namespace heddle::schedule {
namespace {

using arith::Facts;
using ir::Expr;

class AccessMover {
 public:
  AccessMover(ir::Buffer from, ir::Buffer to, IndexRewriter rewrite)
      : from_(std::move(from)), to_(std::move(to)), rewrite_(rewrite) {}

  ir::Stmt move(const ir::Stmt& old, Facts facts) const {
    if (const auto* loop = old.as<ir::For>()) facts = facts.with_range(loop->var, loop->range);
    if (const auto* block = old.as<ir::Block>()) facts = with_domains(facts, *block);
    ir::Stmt stmt =
        ir::map_children(old, ir::mentions_of(from_), [&](const ir::Stmt& child) { return move(child, facts); });
    stmt = ir::map_exprs(stmt, [&](const Expr& expr) { return move(expr, facts); });

    if (const auto* store = stmt.as<ir::Store>(); store != nullptr && store->buffer == from_) {
      const Expr element = ir::load(to_, rewrite_(store->indices, facts));
      return ir::Store{to_, {element.operands().begin(), element.operands().end()}, store->value, store->origin};
    }
    if (const auto* allocate = stmt.as<ir::Allocate>(); allocate != nullptr && allocate->buffer == from_) {
      return ir::Allocate{to_, allocate->body, allocate->origin};
    }
    return stmt.as<ir::Block>() != nullptr ? with_new_regions(with_new_views(stmt, facts)) : stmt;
  }

 private:
  Expr move(const Expr& expr, const Facts& facts) const {
    return ir::rewrite(expr, [&](const Expr& part) {
      if (part.is(ir::Op::Pointer) && part.buffer() == from_) return ir::pointer_to(to_, part.origin());
      if (!part.is(ir::Op::Load) || part.buffer() != from_) return part;
      return ir::load(to_, rewrite_(part.operands(), facts), part.origin());
    });
  }

  /// A view keeps its shape, and starts where its first element has gone.
  ir::Stmt with_new_views(const ir::Stmt& stmt, const Facts& facts) const {
    if (stmt.as<ir::Block>()->matches.empty()) return stmt;
    ir::Block block = *stmt.as<ir::Block>();
    for (ir::Match& match : block.matches) {
      if (match.source.buffer != from_) continue;
      const std::vector<ir::Range> old = match.source.ranges;
      std::vector<Expr> corner(old.size());
      std::transform(old.begin(), old.end(), corner.begin(), [](const ir::Range& range) { return range.min; });
      match.source = ir::point_region(to_, rewrite_(corner, facts));
      for (size_t i = 1; i <= match.buffer->shape.size(); ++i) {
        match.source.ranges[match.source.ranges.size() - i].extent = old[old.size() - i].extent;
      }
    }
    return block;
  }

  ir::Stmt with_new_regions(const ir::Stmt& stmt) const {
    const ir::Block& old = *stmt.as<ir::Block>();
    const bool declares = reads(old, from_) || writes(old, from_);
    if (!declares && !old.allocations.contains(from_)) return stmt;
    ir::Block block = old;
    block.allocations.replace(from_, to_);
    if (!declares) return block;
    const access::Regions inferred = access::infer_regions(block, access::Accumulators::AlsoRead);
    const auto update = [&](std::vector<ir::Region>& regions, const std::vector<ir::Region>& found) {
      const ir::Region* used = access::find_region(found, to_);
      for (ir::Region& region : regions) {
        if (region.buffer == from_) region = used != nullptr ? *used : ir::whole_region(to_);
      }
    };
    update(block.reads, inferred.reads);
    update(block.writes, inferred.writes);
    return block;
  }

  ir::Buffer from_;
  ir::Buffer to_;
  IndexRewriter rewrite_;
};

}  // namespace

Grid::Grid(std::string name, std::span<const ir::Range> box, Origin origin)
    : block{.label = ir::Label(std::move(name)), .origin = origin} {
  for (const ir::Range& range : box) {
    const ir::Var iter(concat("v", loops.size()), range.extent.type(), origin);
    loops.push_back(new_loop(concat("ax", loops.size()), range.extent, origin));
    loops.back().range = range;
    block.iters.push_back({.var = iter, .domain = range, .value = loops.back().var});
    point.push_back(iter);
  }
}

ir::Stmt Grid::around(const Call& call, ir::Stmt body) const {
  ir::Block filled = block;
  filled.body = std::move(body);
  access::Regions regions = inferred_regions(call, filled);
  filled.reads = std::move(regions.reads);
  filled.writes = std::move(regions.writes);
  return nest(loops, std::move(filled));
}

std::vector<ir::Range> box_of(std::span<const Expr> shape) {
  std::vector<ir::Range> box(shape.size());
  std::transform(shape.begin(), shape.end(), box.begin(), ir::range_to);
  return box;
}

void require_trivial_binding(const Call& call, const BlockSite& block) {
  const std::vector<LoopSite> loops = loops_around(block);
  const auto binds = [](const LoopSite& loop, const ir::BlockIter& iter) { return iter.value.same(loop->var); };
  if (std::equal(loops.begin(), loops.end(), block->iters.begin(), block->iters.end(), binds)) return;
  call.refuse(
      {.rule = "trivial-binding",
       .message = concat(call.primitive(), " needs the iterators of ", named(*block), " to be its loops (",
                         join(loops, ", ", [](const LoopSite& loop) { return loop->var.name(); }), "), but they are (",
                         join(block->iters, ", ", [](const ir::BlockIter& iter) { return iter.value; }), ")"),
       .help = concat("call ", call.primitive(), " before the loops are split, fused or reordered")});
}

void require_perfect_nest(const Call& call, const BlockSite& block, const std::vector<LoopSite>& loops,
                          Refusal::Raises raises) {
  for (size_t i = 1; i < loops.size(); ++i) {
    if (loops[i].depth() == loops[i - 1].depth() + 1) continue;
    call.refuse({.rule = "not-nested",
                 .message = concat(call.primitive(), " needs ", named(*block), " to have its loops to itself, but ",
                                   named(*loops[i - 1]), " holds more than ", named(*loops[i])),
                 .help = concat("call ", call.primitive(), " before blocks are attached to these loops"),
                 .raises = raises});
  }
}

Expr tidy_index(const Expr& index, const Facts& facts) {
  return index.is(ir::Op::Var) ? index : arith::simplify(index, facts);
}

ir::Stmt move_accesses(const ir::Stmt& stmt, const Facts& facts, const ir::Buffer& from, const ir::Buffer& to,
                       IndexRewriter rewrite) {
  return AccessMover(from, to, rewrite).move(stmt, facts);
}

ir::Stmt replace_and_allocate(std::span<const ir::Stmt> path, const ir::Stmt& replacement, const Scope& scope,
                              std::span<const ir::Buffer> buffers) {
  return edit_block(ir::replace_at(path, replacement), scope.root()->label,
                    [&](ir::Block& root) { root.allocations.add(buffers); });
}

ir::Buffer buffer_like(const ir::Buffer& buffer, std::string name, std::vector<Expr> shape, Origin origin) {
  return ir::Buffer({.name = std::move(name),
                     .type = buffer->type,
                     .shape = std::move(shape),
                     .scope = buffer->scope,
                     .origin = origin});
}

}  // namespace heddle::schedule
