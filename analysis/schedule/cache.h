#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/schedule/buffers.h"
#include "analysis/schedule/scope.h"

/// What cache_read and cache_write share: a new buffer, a block that copies to or from it, and blocks that use it.
namespace heddle::schedule {

/// A place for a new statement: among those of the path's last one.
struct Place {
  ir::Path path;
  size_t position = 0;
};

Place start_of(const Scope& scope);
/// In the innermost sequence that holds the writer and any of the readers, before the first reader there. Without
/// readers, at the end of the scope.
Place before_readers(const Scope& scope, const BlockSite& writer, const std::vector<BlockSite>& readers);

/// One of the call's `consumer_blocks`. Refuses a block outside the scope, where the cache does not exist.
BlockSite locate_user(const Call& call, const Scope& scope, const BlockHandle& handle);
/// The later blocks that read anything that the block writes.
std::vector<BlockSite> readers_after(const Scope& scope, const ir::Block& block);

/// The part of the buffer that the block reads or writes in one run of the place's statements, given its predicate.
ir::Region touched(const Call& call, const BlockSite& block, Side side, const ir::Buffer& buffer, const Place& place);
/// The condition, over the block's iterators, under which the blocks inside it touch the buffer.
ir::Expr inner_predicate(const BlockSite& block, const ir::Buffer& buffer);

struct CachePlan {
  Side side = Side::Reads;  ///< Whether the copy reads the cached buffer or writes it.
  ir::Region region;        ///< What is copied.
  ir::BufferInfo cache;
  Place place;
  std::vector<BlockSite> users;  ///< The blocks that take the cache in place of the buffer.
};

/// Carries out the plan, commits it, and returns the block that copies.
BlockHandle add_cache(Call& call, const Scope& scope, CachePlan plan);

}  // namespace heddle::schedule
