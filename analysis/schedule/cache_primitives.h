#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "analysis/schedule/index_map.h"
#include "analysis/schedule/primitives.h"

/// The members of TVM's Schedule for the special kinds of cache, and for a block's buffers. See primitives.h.
namespace heddle::schedule {

/// Returns the block that copies in, then the one that copies out.
std::vector<BlockHandle> cache_inplace(Schedule& schedule, Origin call, const BlockHandle& block,
                                       const BufferChoice& read_buffer, std::string_view storage_scope);
/// Tabulates the computations on iterators that the block repeats at least `cse_thresh` times. Returns a block for
/// each.
std::vector<BlockHandle> cache_index(Schedule& schedule, Origin call, const BlockHandle& block,
                                     std::string_view storage_scope, int64_t cse_thresh = 0);

/// `map` takes the block's iterators to the element of the cache.
BlockHandle reindex_cache_read(Schedule& schedule, Origin call, const BlockHandle& block, int64_t read_buffer,
                               std::string_view storage_scope, const IndexMap& map);
BlockHandle reindex_cache_write(Schedule& schedule, Origin call, const BlockHandle& block, int64_t write_buffer,
                                std::string_view storage_scope, const IndexMap& map);

/// A cache of what one iteration of the loop reads or writes, copied by one block in the loop's body.
BlockHandle read_at(Schedule& schedule, Origin call, const LoopHandle& loop, const BlockHandle& block,
                    int64_t read_buffer, std::string_view storage_scope);
BlockHandle write_at(Schedule& schedule, Origin call, const LoopHandle& loop, const BlockHandle& block,
                     int64_t write_buffer, std::string_view storage_scope);

/// Folds a buffer that is produced in overlapping windows to the size of one, and computes each element once.
void rolling_buffer(Schedule& schedule, Origin call, const BlockHandle& block, int64_t write_buffer);

void unsafe_set_dtype(Schedule& schedule, Origin call, const BlockHandle& block, int64_t write_buffer, ir::Type type);

/// Declares `ranges`, which are over the block's iterators, in place of one of its regions.
void annotate_buffer_access(Schedule& schedule, Origin call, const BlockHandle& block, int64_t buffer,
                            std::string_view buf_type, std::vector<ir::Range> ranges);
void unsafe_hide_buffer_access(Schedule& schedule, Origin call, const BlockHandle& block, std::string_view buf_type,
                               std::span<const int64_t> buffers);

}  // namespace heddle::schedule
