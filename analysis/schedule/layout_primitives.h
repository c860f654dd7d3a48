#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/schedule/index_map.h"
#include "analysis/schedule/primitives.h"

/// The primitives that lay out and pad buffers and blocks. What primitives.h says holds for these too.
namespace heddle::schedule {

// Here `buffer` is one that the block reads or writes.

struct LayoutOptions {
  std::optional<IndexMap> pad_value;  ///< From the new indices to what the padding holds there.
  bool assume_injective = false;
};

void transform_layout(Schedule& schedule, Origin call, const BlockHandle& block, const ir::Buffer& buffer,
                      const IndexMap& map, const LayoutOptions& options = {});
void set_axis_separator(Schedule& schedule, Origin call, const BlockHandle& block, const ir::Buffer& buffer,
                        const std::vector<int64_t>& separators);
/// Returns the block that copies: into the new buffer before `block`, or out of it afterwards if `is_write`.
BlockHandle reindex(Schedule& schedule, Origin call, const BlockHandle& block, const ir::Buffer& buffer, bool is_write);

void transform_block_layout(Schedule& schedule, Origin call, const BlockHandle& block, const IndexMap& map);

/// For each iterator, `padding` has what its extent becomes a multiple of; up to TVM 0.12, what is added to it.
void pad_einsum(Schedule& schedule, Origin call, const BlockHandle& block, std::span<const int64_t> padding);

/// Returns the block that fills in the constant.
BlockHandle decompose_padding(Schedule& schedule, Origin call, const BlockHandle& block, const LoopHandle& loop);
bool can_decompose_padding(const Schedule& schedule, Origin call, const BlockHandle& block, const LoopHandle& loop);

}  // namespace heddle::schedule
