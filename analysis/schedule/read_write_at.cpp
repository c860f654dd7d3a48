#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/cache.h"
#include "analysis/schedule/cache_primitives.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/footprint.h"

namespace heddle::schedule {
namespace {

/// From these releases on, the annotation of the copy is `True`, not 1.
constexpr Releases kMarksWithBool = Releases::since(21);

/// The blocks under a loop that read the buffer, or those that write it.
struct Users {
  std::vector<BlockSite> blocks;
  size_t first = 0;  ///< Which statement of the loop's body holds the first of them.
  size_t last = 0;
};

Users users_under(const LoopSite& loop, const ir::Buffer& buffer, Side side) {
  Users users{blocks_under(loop.path())};
  std::erase_if(users.blocks, [&](const BlockSite& block) {
    return access::find_region(regions_of(*block, side), buffer) == nullptr;
  });
  if (users.blocks.empty()) return users;
  users.first = position_at(users.blocks.front().path(), loop.depth() + 1);
  users.last = position_at(users.blocks.back().path(), loop.depth() + 1);
  return users;
}

/// One copy serves all the users: for a read, the writers come before them; for a write, no reader comes after.
void require_order(const Call& call, const LoopSite& loop, const ir::Buffer& buffer, Side side, const Users& users) {
  const bool is_read = side == Side::Reads;
  const Users others = users_under(loop, buffer, is_read ? Side::Writes : Side::Reads);
  if (others.blocks.empty() || (is_read ? others.last < users.first : others.last <= users.last)) return;
  const ir::Block& other = *others.blocks.back();
  call.refuse(
      {.rule = "no-place-for-copy",
       .message = concat("cannot copy ", named(buffer), " once in each iteration of ", named(*loop), ": ", named(other),
                         is_read ? " writes it after the copy in" : " reads it after the last write"),
       .help = is_read ? "name a loop further in, where the writes come before the reads, or use cache_read"
                       : "name a loop further out, or use cache_write",
       .notes = {{concat(named(other), " is here"), other.origin}},
       .raises = Refusal::Raises::InternalError});
}

/// The part of the cache that one iteration of the loop uses, in all the threads that share it.
ir::Region tile_of(const Call& call, const Users& users, Side side, const ir::Buffer& buffer, const ir::Buffer& cache,
                   const Place& place) {
  std::vector<ir::Region> hull;
  for (const BlockSite& user : users.blocks) {
    const arith::Facts facts = ranges_at(call.function(), user.path());
    for (const ir::Region& region : regions_of(*user, side)) {
      if (region.buffer != buffer) continue;
      const ir::Region box = footprint(user, {cache, region.ranges}, place.path.size() - 1, facts);
      access::add_region(hull, as_seen_from(place, user, box, facts), facts);
    }
  }
  return hull.front();
}

/// An iterator for each loop that the tile moves with.
std::vector<ir::BlockIter> iterators_for(Call& call, const ir::Region& tile, const LoopSite& loop) {
  std::vector<ir::BlockIter> iters;
  std::string obstacle;
  for (const ir::Range& range : tile.ranges) {
    if (range.extent.type() != ir::kInt32) obstacle = concat("the extents of ", named(tile.buffer), " are not int32");
    for (const ir::Var& var : ir::vars_of(range.min + range.extent)) {
      if (std::any_of(iters.begin(), iters.end(), [&](const ir::BlockIter& iter) { return iter.value.same(var); })) {
        continue;
      }
      const auto definition = std::find_if(loop.path().begin(), loop.path().end(), [&](const ir::Stmt& stmt) {
        return stmt.as<ir::For>() != nullptr && stmt.as<ir::For>()->var == var;
      });
      if (definition == loop.path().end()) {
        obstacle = concat("the tile ", tile, " depends on ", var.name(), ", which is not a loop");
      } else {
        const ir::Var own(concat("v", iters.size()), var.type(), call.origin());
        iters.push_back({own, ir::IterKind::Spatial, definition->as<ir::For>()->range, var});
      }
    }
  }
  if (!obstacle.empty()) call.tvm_refuses(obstacle, "make the cache with cache_read or cache_write, and attach it");
  return iters;
}

/// One block that copies the whole tile, with its loops inside it.
ir::Block tile_copy(Call& call, Side side, const ir::Buffer& buffer, const ir::Region& tile, const LoopSite& loop) {
  const std::vector<ir::BlockIter> iters = iterators_for(call, tile, loop);
  ir::VarMap renamed;
  for (const ir::BlockIter& iter : iters) renamed.emplace(iter.value.var(), iter.var);
  const std::vector<ir::Range> ranges = ir::substitute(tile, renamed).ranges;

  std::vector<ir::For> loops;
  std::vector<ir::Expr> indices;
  for (const ir::Range& range : ranges) {
    loops.push_back(new_loop(concat("ax", loops.size()), range.extent, call.origin()));
    indices.push_back(range.min + loops.back().var);
  }
  ir::Block block = copy_block(side, ir::load(buffer, indices, call.origin()),
                               ir::load(tile.buffer, indices, call.origin()), call.origin());
  block.iters = iters;
  block.reads.front().ranges = block.writes.front().ranges = ranges;
  block.annotations["auto_copy"].scalar =
      kMarksWithBool.contains(call.releases().newest()) ? ir::bool_literal(true) : 1;
  block.body = nest(std::move(loops), block.body);
  return block;
}

BlockHandle copy_at(Call call, Side side, const LoopHandle& loop_handle, const BlockHandle& block_handle, int64_t index,
                    std::string_view storage_scope) {
  const LoopSite loop = call.locate(loop_handle);
  const BlockSite block = call.locate(block_handle);
  const ir::Buffer buffer = choose_buffer(call, *block, side, index);
  const ir::Buffer cache = new_cache(in_scope(call, buffer, storage_scope));
  const Users users = users_under(loop, buffer, side);
  if (users.blocks.empty()) {
    call.refuse({.rule = "not-nested",
                 .message = concat("nothing under ", named(*loop), " ", side, " ", named(buffer)),
                 .help = concat("name one of the loops around ", named(*block)),
                 .raises = Refusal::Raises::InternalError});
  }
  require_order(call, loop, buffer, side, users);

  Place place{loop.path(), side == Side::Reads ? users.first : users.last + 1};
  place.path.push_back(loop->body);
  require_visible(call, place, buffer);
  const ir::Block copy = tile_copy(call, side, buffer, tile_of(call, users, side, buffer, cache, place), loop);
  std::vector<ir::Stmt> stmts = ir::statements_of(loop->body);
  for (size_t i = users.first; i <= users.last; ++i) stmts[i] = ir::replace_buffers(stmts[i], {{buffer, cache}});
  stmts.insert(stmts.begin() + static_cast<ptrdiff_t>(place.position), copy);
  const Scope scope = Scope::around(users.blocks.front(), call.origin());
  call.commit(allocate_in(scope, ir::replace_at(place.path, ir::sequence(stmts)), cache));
  return call.handle(copy.label);
}

}  // namespace

BlockHandle read_at(Schedule& schedule, Origin call, const LoopHandle& loop, const BlockHandle& block,
                    int64_t read_buffer, std::string_view storage_scope) {
  return copy_at({schedule, "read_at", call, block.function}, Side::Reads, loop, block, read_buffer, storage_scope);
}

BlockHandle write_at(Schedule& schedule, Origin call, const LoopHandle& loop, const BlockHandle& block,
                     int64_t write_buffer, std::string_view storage_scope) {
  return copy_at({schedule, "write_at", call, block.function}, Side::Writes, loop, block, write_buffer, storage_scope);
}

}  // namespace heddle::schedule
