#include "analysis/schedule/cache.h"

#include <algorithm>

#include "analysis/arith/relax.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/footprint.h"

namespace heddle::schedule {
namespace {

/// From these releases on, a cache outside all of its scope's loops is only as large as what is copied.
constexpr Releases kShrinksCaches = Releases::since(14);

ir::Expr minus(const ir::Expr& index, const ir::Expr& offset) {
  return offset.is_int(0) ? index : arith::simplify(index - offset);
}

std::vector<ir::Expr> minus(std::span<const ir::Expr> indices, std::span<const ir::Expr> offsets) {
  std::vector<ir::Expr> result;
  for (size_t i = 0; i < indices.size(); ++i) result.push_back(minus(indices[i], offsets[i]));
  return result;
}

/// Subtracts the offsets wherever the buffer is indexed.
ir::Stmt shift(const ir::Stmt& root, const ir::Buffer& buffer, std::span<const ir::Expr> offsets) {
  auto shift_region = [&](ir::Region& region) {
    if (region.buffer != buffer) return;
    for (size_t i = 0; i < offsets.size(); ++i) region.ranges[i].min = minus(region.ranges[i].min, offsets[i]);
  };
  const ir::Stmt loads_shifted = ir::rewrite_exprs(root, [&](const ir::Expr& expr) {
    if (!expr.is(ir::Op::Load) || expr.buffer() != buffer) return expr;
    return ir::with_operands(expr, minus(expr.operands(), offsets));
  });
  return ir::rewrite(loads_shifted, [&](const ir::Stmt& stmt) -> ir::Stmt {
    if (const auto* store = stmt.as<ir::Store>(); store != nullptr && store->buffer == buffer) {
      return ir::Store{buffer, minus(store->indices, offsets), store->value, store->origin};
    }
    if (stmt.as<ir::Block>() == nullptr) return stmt;
    ir::Block block = *stmt.as<ir::Block>();
    std::for_each(block.reads.begin(), block.reads.end(), shift_region);
    std::for_each(block.writes.begin(), block.writes.end(), shift_region);
    for (ir::Match& match : block.matches) shift_region(match.source);
    return block;
  });
}

/// The loops and the block that copy the plan's region. Element 0 of the cache stands for the buffer's at `offsets`.
ir::Stmt copy_stage(const CachePlan& plan, const ir::Buffer& cache, std::span<const ir::Expr> offsets,
                    const ir::Label& label, Origin origin) {
  ir::Block block{.label = label, .origin = origin};
  std::vector<ir::For> loops;
  std::vector<ir::Expr> in_cache;
  std::vector<ir::Expr> in_buffer;
  for (const ir::Range& range : plan.region.ranges) {
    const size_t dimension = loops.size();
    const ir::Expr& size = cache->shape[dimension];
    const ir::Var var(concat("v", dimension), size.type(), origin);
    loops.push_back(new_loop(concat("ax", dimension), ir::cast(size.type(), range.extent), origin));
    const ir::Expr value = ir::cast(size.type(), minus(range.min, offsets[dimension])) + loops.back().var;
    block.iters.push_back({var, ir::IterKind::Spatial, ir::range_to(size), value});
    in_cache.push_back(var);
    in_buffer.push_back(offsets[dimension] + var);
  }
  ir::Expr source = ir::load(plan.region.buffer, in_buffer, origin);
  ir::Expr target = ir::load(cache, in_cache, origin);
  if (plan.side == Side::Writes) std::swap(source, target);
  block.reads = {ir::point_region(source.buffer(), source.operands())};
  block.writes = {ir::point_region(target.buffer(), target.operands())};
  block.body = ir::Store{target.buffer(), {target.operands().begin(), target.operands().end()}, source, origin};
  return nest(std::move(loops), std::move(block));
}

bool is_under_loop(const Scope& scope, const Place& place) {
  const auto inside = std::span(place.path).first(place.path.size() - 1).subspan(scope.root().depth());
  return std::any_of(inside.begin(), inside.end(), [](const ir::Stmt& stmt) { return stmt.as<ir::For>() != nullptr; });
}

}  // namespace

Place start_of(const Scope& scope) {
  ir::Path path = scope.root().path();
  path.push_back(scope.root()->body);
  // Past the definitions that the scope opens with, which the copy may need.
  while (path.back().kind() == ir::StmtKind::Let || path.back().kind() == ir::StmtKind::Allocate) {
    const ir::Stmt definition = path.back();
    ir::for_each_child(definition, [&](const ir::Stmt& body) { path.push_back(body); });
  }
  return {std::move(path), 0};
}

Place before_readers(const Scope& scope, const BlockSite& writer, const std::vector<BlockSite>& readers) {
  Place place = start_of(scope);
  place.position = ir::statements_of(place.path.back()).size();
  for (const BlockSite& reader : readers) {
    const size_t depth = common_depth(writer.path(), reader.path());
    if (depth + 1 < place.path.size() || depth >= std::min(writer.depth(), reader.depth())) continue;
    const size_t position = position_at(reader.path(), depth);
    if (depth + 1 == place.path.size() && position >= place.position) continue;
    place = {reader.path(), position};
    place.path.resize(depth + 1);
  }
  return place;
}

BlockSite locate_user(const Call& call, const Scope& scope, const BlockHandle& handle) {
  BlockSite user = call.locate(handle);
  if (scope.root().holds(user) && user.depth() > scope.root().depth()) return user;
  call.refuse({.rule = "different-scopes",
               .message = concat("the consumer ", named(*user), " is not inside ", named(*scope.root()),
                                 ", which would hold the cache"),
               .help = "leave it out of consumer_blocks"});
}

std::vector<BlockSite> readers_after(const Scope& scope, const ir::Block& block) {
  std::vector<BlockSite> readers = scope.consumers(block);
  std::erase_if(readers, [&](const BlockSite& other) {
    return std::none_of(block.writes.begin(), block.writes.end(),
                        [&](const ir::Region& region) { return reads(*other, region.buffer); });
  });
  return readers;
}

ir::Expr inner_predicate(const BlockSite& block, const ir::Buffer& buffer) {
  const std::vector<ir::Stmt> stmts = ir::statements_of(block->body);
  ir::Expr any = ir::bool_literal(false);
  for (const ir::Stmt& stmt : stmts) {
    const auto* inner = stmt.as<ir::Block>();
    if (inner == nullptr || block->init.defined()) return ir::bool_literal(true);
    if (reads(*inner, buffer) || writes(*inner, buffer)) any = ir::logical_or(any, ir::predicate_of(*inner));
  }
  return any.is_false() ? ir::bool_literal(true) : any;
}

ir::Region touched(const Call& call, const BlockSite& block, Side side, const ir::Buffer& buffer, const Place& place) {
  const arith::Facts outside = ranges_at(call.function(), block.path());
  const arith::Facts facts = outside.assuming(ir::predicate_of(*block))
                                 .assuming(ir::substitute(inner_predicate(block, buffer), ir::bindings_of(*block)));
  ir::Region region =
      footprint(block, side == Side::Reads ? block->reads : block->writes, buffer, place.path.size() - 1, facts);
  for (size_t i = 0; i < region.ranges.size(); ++i) {
    const ir::Range whole = ir::range_to(buffer->shape[i]);
    if (arith::evidently(arith::within(whole, region.ranges[i]), outside)) region.ranges[i] = whole;
  }
  return region;
}

BlockHandle add_cache(Call& call, const Scope& scope, CachePlan plan) {
  const ir::Buffer& buffer = plan.region.buffer;
  std::vector<ir::Expr> offsets(buffer->shape.size(), 0);
  if (kShrinksCaches.contains(call.releases().newest()) && !is_under_loop(scope, plan.place)) {
    for (size_t i = 0; i < offsets.size(); ++i) {
      offsets[i] = plan.region.ranges[i].min;
      plan.cache.shape[i] = plan.region.ranges[i].extent;
    }
  }
  plan.cache.strides.clear();
  plan.cache.elem_offset = {};
  const ir::Buffer cache(plan.cache);
  const ir::Label label(cache->name);

  ir::Stmt body = insert(plan.place.path, plan.place.position, copy_stage(plan, cache, offsets, label, call.origin()));
  for (const BlockSite& user : plan.users) {
    // Found anew each time, but rewritten from its old form, so that naming a user twice does no harm.
    const ir::Stmt redirected = shift(ir::replace_buffers(user.path().back(), {{buffer, cache}}), cache, offsets);
    body = ir::replace_at(ir::find_block(body, user->label), redirected);
  }
  call.commit(edit_block(body, scope.root()->label, [&](ir::Block& root) { root.allocations.push_back(cache); }));
  return call.handle(label);
}

}  // namespace heddle::schedule
