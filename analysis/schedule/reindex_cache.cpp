#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/cache.h"
#include "analysis/schedule/cache_primitives.h"
#include "analysis/schedule/dataflow.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/image.h"
#include "analysis/schedule/pipeline.h"

namespace heddle::schedule {
namespace {

/// The load of the one element of the buffer that an iteration of the block reads or writes.
ir::Expr require_element(const Call& call, const ir::Block& block, Side side, const ir::Buffer& buffer) {
  std::vector<ir::Region> hull;
  for (const ir::Region& region : regions_of(block, side)) access::add_region(hull, region, {});
  const ir::Region& region = *access::find_region(hull, buffer);
  std::vector<ir::Expr> indices;
  for (const ir::Range& range : region.ranges) {
    if (range.extent.is_int(1)) indices.push_back(range.min);
  }
  if (indices.size() == region.ranges.size()) return ir::load(buffer, indices, call.origin());
  call.refuse({.rule = "not-single-element",
               .message = concat(call.primitive(), " needs one element of ", named(buffer), " in each iteration, but ",
                                 named(block), " ", side, " ", region),
               .help = concat("use ", side == Side::Reads ? "cache_read" : "cache_write", ", then transform_layout"),
               .notes = {{concat(named(block), " is here"), block.origin}}});
}

/// The load of the new cache that an iteration of the block uses.
ir::Expr mapped_element(Call& call, const BlockSite& block, ir::BufferInfo cache, const IndexMap& map) {
  std::vector<ir::Expr> iters;
  std::vector<ir::Range> domains;
  for (const ir::BlockIter& iter : block->iters) {
    iters.push_back(iter.var);
    domains.push_back(iter.domain);
  }
  if (map.inputs.size() != iters.size()) {
    call.refuse({.rule = "index-map",
                 .message = concat("the index map takes ", count_of(std::ssize(map.inputs), "argument"), ", but ",
                                   named(*block), " has ", count_of(std::ssize(iters), "iterator")),
                 .help = concat("give it a parameter for each of ", join(iters, ", ")),
                 .raises = Refusal::Raises::InternalError});
  }
  cache.shape = Image(call, map, domains, ranges_at(call.function(), block.path())).shape();
  return ir::load(new_cache(std::move(cache)), map(iters), call.origin());
}

/// The iterators that both elements depend on. Neither may depend on more than the other.
std::vector<ir::BlockIter> require_same_iterators(const Call& call, const ir::Block& block, const ir::Expr& in_buffer,
                                                  const ir::Expr& in_cache) {
  std::vector<ir::BlockIter> iters;
  for (const ir::BlockIter& iter : block.iters) {
    const bool used = ir::uses(in_buffer, iter.var);
    if (used) iters.push_back(iter);
    if (used == ir::uses(in_cache, iter.var)) continue;
    call.refuse({.rule = "index-map",
                 .message = concat(used ? in_buffer : in_cache, " depends on ", iter.var.name(), ", but ",
                                   used ? in_cache : in_buffer, " does not"),
                 .help = concat("let the index map use just the iterators that ", in_buffer, " uses")});
  }
  return iters;
}

Place place_of_copy(const Call& call, const Scope& scope, const BlockSite& block, Side side, const ir::Buffer& buffer) {
  const std::optional<BlockSite> writer = require_single_writer(call, scope, buffer);
  if (side == Side::Writes) return before_readers(scope, block, readers_after(scope, *block));
  if (!writer) return start_of(scope);
  if (!writes(*block, buffer)) return before_readers(scope, *writer, {block});
  call.refuse(
      {.rule = "no-place-for-copy",
       .message = concat(named(*block), " writes ", named(buffer), " too, so a copy of it would be out of date"),
       .help = "use cache_inplace",
       .raises = Refusal::Raises::InternalError});
}

/// The block, with each of its accesses to the buffer going to the cache's element.
ir::Stmt redirect(const ir::Stmt& block, const ir::Buffer& buffer, const ir::Expr& in_cache) {
  const ir::Region point = ir::point_region(in_cache.buffer(), in_cache.operands());
  const ir::Stmt loads_redirected = ir::rewrite_exprs(block, [&](const ir::Expr& expr) {
    return expr.is(ir::Op::Load) && expr.buffer() == buffer ? ir::with_origin(in_cache, expr.origin()) : expr;
  });
  return ir::rewrite(loads_redirected, [&](const ir::Stmt& stmt) -> ir::Stmt {
    if (const auto* store = stmt.as<ir::Store>(); store != nullptr && store->buffer == buffer) {
      return store_to(in_cache, store->value, store->origin);
    }
    if (stmt.as<ir::Block>() == nullptr) return stmt;
    ir::Block user = *stmt.as<ir::Block>();
    const auto is_old = [&](const ir::Region& region) { return region.buffer == buffer; };
    std::replace_if(user.reads.begin(), user.reads.end(), is_old, point);
    std::replace_if(user.writes.begin(), user.writes.end(), is_old, point);
    for (ir::Match& match : user.matches) {
      if (is_old(match.source)) match.source = point;
    }
    return user;
  });
}

BlockHandle reindex_cache(Call call, Side side, const BlockHandle& handle, int64_t index,
                          std::string_view storage_scope, const IndexMap& map) {
  const BlockSite block = call.locate(handle);
  const ir::Buffer buffer = choose_buffer(call, *block, side, index);
  ir::BufferInfo cache = in_scope(call, buffer, storage_scope);
  const Scope scope = Scope::around(block, call.origin());
  require_stage_pipeline(call, scope);
  const ir::Expr in_buffer = require_element(call, *block, side, buffer);
  const ir::Expr in_cache = mapped_element(call, block, std::move(cache), map);

  std::vector<ir::BlockIter> iters = require_same_iterators(call, *block, in_buffer, in_cache);
  const Place place = place_of_copy(call, scope, block, side, buffer);
  require_visible(call, place, buffer);

  ir::VarMap renamed;
  for (ir::BlockIter& iter : iters) {
    iter.kind = ir::IterKind::Spatial;
    iter.var = renamed.emplace(iter.var, iter.var.fresh()).first->second.var();
  }
  // As in TVM, the copy does not take the block's predicate.
  ir::Block copy =
      copy_block(side, ir::substitute(in_buffer, renamed), ir::substitute(in_cache, renamed), call.origin());
  copy.iters = std::move(iters);

  ir::Stmt body = insert(place.path, place.position, under_copied_loops(call, copy, block, place));
  body = ir::replace_at(ir::find_block(body, block->label), redirect(block.path().back(), buffer, in_cache));
  call.commit(allocate_in(scope, body, in_cache.buffer()));
  return call.handle(copy.label);
}

}  // namespace

BlockHandle reindex_cache_read(Schedule& schedule, Origin call, const BlockHandle& block, int64_t read_buffer,
                               std::string_view storage_scope, const IndexMap& map) {
  return reindex_cache({schedule, "reindex_cache_read", call, block.function}, Side::Reads, block, read_buffer,
                       storage_scope, map);
}

BlockHandle reindex_cache_write(Schedule& schedule, Origin call, const BlockHandle& block, int64_t write_buffer,
                                std::string_view storage_scope, const IndexMap& map) {
  return reindex_cache({schedule, "reindex_cache_write", call, block.function}, Side::Writes, block, write_buffer,
                       storage_scope, map);
}

}  // namespace heddle::schedule
