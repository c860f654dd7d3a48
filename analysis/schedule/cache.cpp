#include "analysis/schedule/cache.h"

#include <algorithm>

#include "analysis/arith/relax.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/footprint.h"
#include "analysis/schedule/pipeline.h"

namespace heddle::schedule {
namespace {

/// From these releases on, a cache outside all of its scope's loops is only as large as what is copied.
constexpr Releases kShrinksCaches = Releases::since(14);

ir::Expr minus(const ir::Expr& index, const ir::Expr& offset) {
  return offset.is_int(0) ? index : arith::simplify(index - offset);
}

/// Whether the expression uses a loop's or a let's variable that one of the statements defines.
bool uses_definition(const ir::Expr& expr, std::span<const ir::Stmt> stmts) {
  return std::any_of(stmts.begin(), stmts.end(), [&](const ir::Stmt& stmt) {
    if (const auto* let = stmt.as<ir::Let>()) return ir::uses(expr, let->var);
    return stmt.as<ir::For>() != nullptr && ir::uses(expr, stmt.as<ir::For>()->var);
  });
}

/// The statements of the path from the place down.
std::span<const ir::Stmt> below(const Place& place, const ir::Path& path) {
  return std::span(path).subspan(std::min(place.path.size() - 1, path.size()));
}

/// Whether the cache may take the size of the region: it is allocated at the top of the scope.
bool can_shrink(const Scope& scope, const Place& place, const ir::Region& region) {
  const auto inside = std::span(place.path).first(place.path.size() - 1).subspan(scope.root().depth());
  const auto is_loop = [](const ir::Stmt& stmt) { return stmt.as<ir::For>() != nullptr; };
  const auto is_local = [&](const ir::Range& range) { return uses_definition(range.extent, inside); };
  return std::none_of(inside.begin(), inside.end(), is_loop) &&
         std::none_of(region.ranges.begin(), region.ranges.end(), is_local);
}

/// A view of the buffer would become a view of the cache, and so must have the cache's scope.
void require_matches_keep_scope(const Call& call, const BlockSite& user, const ir::Buffer& buffer,
                                const std::string& scope) {
  ir::walk(user.path().back(), [&](const ir::Stmt& stmt) {
    if (stmt.as<ir::Block>() == nullptr) return;
    for (const ir::Match& match : stmt.as<ir::Block>()->matches) {
      if (match.source.buffer != buffer || match.buffer->scope == scope) continue;
      call.refuse({.rule = "type-mismatch",
                   .message = concat(named(*user), " matches ", named(buffer), " in the scope ",
                                     quote(match.buffer->scope), ", so it cannot use a cache in ", quote(scope)),
                   .help = "make the cache before tensorize, and use an intrinsic for that scope",
                   .raises = Refusal::Raises::InternalError});
    }
  });
}

/// Adds the outermost blocks of `stmt` that are more than `levels` blocks deep, or in an init. Its own counts as one.
void find_beyond(const ir::Stmt& stmt, int levels, std::vector<ir::Stmt>& found) {
  const auto* block = stmt.as<ir::Block>();
  if (block == nullptr) {
    ir::for_each_child(stmt, [&](const ir::Stmt& child) { find_beyond(child, levels, found); });
  } else if (levels == 0) {
    found.push_back(stmt);
  } else {
    if (block->init.defined()) find_beyond(block->init, 0, found);
    find_beyond(block->body, levels - 1, found);
  }
}

ir::Stmt with_block(const ir::Stmt& body, const ir::Stmt& block) {
  return ir::replace_at(ir::find_block(body, block.as<ir::Block>()->label), block);
}

/// The body, with each of the plan's blocks as `redirect` makes it. Each is rewritten from its old form, so naming one
/// twice does no harm.
ir::Stmt redirect_users(Call& call, const CachePlan& plan, ir::Stmt body, ir::StmtRewriter redirect) {
  std::vector<BlockSite> consumers = plan.consumers;
  std::stable_sort(consumers.begin(), consumers.end(),
                   [](const BlockSite& a, const BlockSite& b) { return a.depth() < b.depth(); });
  std::vector<ir::Stmt> left_out;
  for (const BlockSite& consumer : consumers) {
    body = with_block(body, redirect(consumer.path().back()));
    const size_t first = left_out.size();
    find_beyond(consumer.path().back(), 2, left_out);
    for (const ir::Stmt& block : std::span(left_out).subspan(first)) body = with_block(body, block);
  }
  for (const BlockSite& user : plan.users) body = with_block(body, redirect(user.path().back()));

  for (const ir::Stmt& stmt : left_out) {
    const ir::Path path = ir::find_block(body, stmt.as<ir::Block>()->label);
    const ir::Block& block = *path.back().as<ir::Block>();
    if (!reads(block, plan.region.buffer)) continue;
    call.report(Severity::Warning,
                {.rule = "ignored-argument",
                 .message = concat(named(block), " still reads ", named(plan.region.buffer),
                                   ": consumer_blocks reaches only the blocks that it names and their children"),
                 .help = concat("make the cache before the blockize, or name ", named(block), " too"),
                 .notes = {{concat(named(block), " is here"), block.origin}}});
    break;
  }
  return body;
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
  place.position = ir::parts_of(place.path.back()).size();
  for (const BlockSite& reader : readers) {
    const size_t depth = common_depth(writer.path(), reader.path());
    if (depth >= std::min(writer.depth(), reader.depth())) continue;
    const size_t position = position_at(reader.path(), depth);
    if (position < position_at(writer.path(), depth)) return start_of(scope);
    if (depth + 1 < place.path.size()) continue;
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
  ir::Expr any = ir::bool_literal(false);
  for (const ir::Stmt& stmt : ir::parts_of(block->body)) {
    const auto* inner = stmt.as<ir::Block>();
    if (inner == nullptr || block->init.defined()) return ir::bool_literal(true);
    if (reads(*inner, buffer) || writes(*inner, buffer)) any = ir::logical_or(any, ir::predicate_of(*inner));
  }
  return any.is_false() ? ir::bool_literal(true) : any;
}

ir::Region touched(const Call& call, const BlockSite& block, Side side, const ir::Buffer& buffer, const Place& place) {
  const arith::Facts outside = ranges_at(call.function(), block.path());
  // TVM narrows the region by the conditions on the loops that the copy stands for, and by no others.
  const ir::Expr runs = ir::logical_and(ir::predicate_of(*block),
                                        ir::substitute(inner_predicate(block, buffer), ir::bindings_of(*block)));
  arith::Facts facts = outside;
  for (const ir::Expr& condition : ir::conjuncts(runs)) {
    if (uses_definition(condition, below(place, block.path()))) facts = facts.assuming(condition);
  }
  const ir::Region box = footprint(block, regions_of(*block, side), buffer, place.path.size() - 1, facts);
  ir::Region region = as_seen_from(place, block, box, outside);
  for (size_t i = 0; i < region.ranges.size(); ++i) {
    const ir::Range whole = ir::range_to(buffer->shape[i]);
    if (arith::evidently(arith::within(whole, region.ranges[i]), outside)) region.ranges[i] = whole;
    // The predicate may be all that keeps a tile inside the buffer, and the copy does not have it.
    const ir::Expr inside = arith::within(region.ranges[i], whole);
    if (!arith::evidently(inside, outside) && arith::evidently(inside, facts)) {
      region.ranges[i] = arith::intersect(region.ranges[i], whole, outside);
    }
  }
  return region;
}

ir::Region as_seen_from(const Place& place, const BlockSite& block, ir::Region region, const arith::Facts& facts) {
  const auto is_hidden = [&](const ir::Range& range) {
    return uses_definition(range.min + range.extent, below(place, block.path()));
  };
  for (size_t i = 0; i < region.ranges.size(); ++i) {
    ir::Range& range = region.ranges[i];
    if (is_hidden(range)) range = arith::simplify(range, facts);
    if (is_hidden(range)) range = ir::range_to(region.buffer->shape[i]);
  }
  return region;
}

void require_covered_reads(Call& call, const Scope& scope, const ir::Buffer& buffer) {
  for (const BlockSite& reader : scope.readers(buffer)) require_not_rolled(call, *reader);
  require_region_cover(call, scope, buffer);
}

void require_visible(const Call& call, const Place& place, const ir::Buffer& buffer) {
  const ir::Path path = ir::find_path(place.path.front(), ir::mentions_of(buffer), [&](const ir::Stmt& stmt) {
    return stmt.as<ir::Allocate>() != nullptr && stmt.as<ir::Allocate>()->buffer == buffer;
  });
  if (path.empty() || (path.size() < place.path.size() && common_depth(path, place.path) + 1 == path.size())) return;
  call.refuse({.rule = "no-place-for-copy",
               .message = concat("the copy would stand outside the statement that allocates ", named(buffer)),
               .help = concat("allocate ", named(buffer), " at the top of a block"),
               .notes = {{concat(named(buffer), " is allocated here"), buffer->origin}}});
}

ir::Buffer new_cache(ir::BufferInfo info) {
  info.strides.clear();
  info.elem_offset = {};
  return ir::Buffer(std::move(info));
}

ir::Stmt allocate_in(const Scope& scope, const ir::Stmt& body, const ir::Buffer& cache) {
  return edit_block(body, scope.root()->label, [&](ir::Block& root) { root.allocations.add(cache); });
}

ir::Stmt store_to(const ir::Expr& target, const ir::Expr& value, Origin origin) {
  return ir::Store{target.buffer(), {target.operands().begin(), target.operands().end()}, value, origin};
}

ir::Block copy_block(Side side, const ir::Expr& in_buffer, const ir::Expr& in_cache, Origin origin) {
  const ir::Expr& source = side == Side::Reads ? in_buffer : in_cache;
  const ir::Expr& target = side == Side::Reads ? in_cache : in_buffer;
  return {.label = ir::Label(in_cache.buffer()->name),
          .reads = {ir::point_region(source.buffer(), source.operands())},
          .writes = {ir::point_region(target.buffer(), target.operands())},
          .body = store_to(target, source, origin),
          .origin = origin};
}

Stage copy_stage(Side side, const ir::Region& region, const ir::Buffer& cache, Origin origin,
                 std::span<const ir::Expr> offsets) {
  std::vector<ir::For> loops;
  std::vector<ir::BlockIter> iters;
  std::vector<ir::Expr> in_cache;
  std::vector<ir::Expr> in_buffer;
  for (const ir::Range& range : region.ranges) {
    const size_t dimension = loops.size();
    const ir::Expr& size = cache->shape[dimension];
    const ir::Expr offset = offsets.empty() ? 0 : offsets[dimension];
    const ir::Var var(concat("v", dimension), size.type(), origin);
    loops.push_back(new_loop(concat("ax", dimension), ir::cast(size.type(), range.extent), origin));
    const ir::Expr value = ir::cast(size.type(), minus(range.min, offset)) + loops.back().var;
    iters.push_back({var, ir::IterKind::Spatial, ir::range_to(size), value});
    in_cache.push_back(var);
    in_buffer.push_back(offset + var);
  }
  ir::Block block =
      copy_block(side, ir::load(region.buffer, in_buffer, origin), ir::load(cache, in_cache, origin), origin);
  block.iters = std::move(iters);
  return {std::move(loops), std::move(block)};
}

ir::Stmt under_copied_loops(const Call& call, ir::Block block, const BlockSite& model, const Place& place) {
  ir::Stmt stage = std::move(block);
  const std::span<const ir::Stmt> around = below(place, model.path());
  for (size_t i = around.size(); i-- > 0;) {
    if (const auto* let = around[i].as<ir::Let>()) stage = ir::substitute(stage, {{let->var, let->value}});
    const auto* loop = around[i].as<ir::For>();
    if (loop == nullptr || !ir::uses(stage, loop->var)) continue;
    const ir::Var var(loop->var.name(), loop->var.type(), call.origin());
    stage = ir::For{
        .var = var, .range = loop->range, .body = ir::substitute(stage, {{loop->var, var}}), .origin = call.origin()};
  }
  return stage;
}

BlockHandle add_cache(Call& call, const Scope& scope, CachePlan plan) {
  const ir::Buffer& buffer = plan.region.buffer;
  require_visible(call, plan.place, buffer);
  for (const auto* users : {&plan.users, &plan.consumers}) {
    for (const BlockSite& user : *users) require_matches_keep_scope(call, user, buffer, plan.cache.scope);
  }
  std::vector<ir::Expr> offsets(buffer->shape.size(), 0);
  if (kShrinksCaches.contains(call.releases().newest()) && can_shrink(scope, plan.place, plan.region)) {
    for (size_t i = 0; i < offsets.size(); ++i) {
      offsets[i] = plan.region.ranges[i].min;
      plan.cache.shape[i] = plan.region.ranges[i].extent;
    }
  }
  const ir::Buffer cache = new_cache(std::move(plan.cache));
  const Stage copy = copy_stage(plan.side, plan.region, cache, call.origin(), offsets);

  ir::Stmt body = insert(plan.place.path, plan.place.position, nest(copy.loops, copy.block));
  const auto shift = [&](size_t dimension, const ir::Expr& index) { return minus(index, offsets[dimension]); };
  body = redirect_users(call, plan, body, [&](const ir::Stmt& user) {
    return move_indices(ir::replace_buffers(user, {{buffer, cache}}), cache, shift);
  });
  call.commit(allocate_in(scope, body, cache));
  return call.handle(copy.block.label);
}

}  // namespace heddle::schedule
