#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "analysis/schedule/primitives.h"

/// The members of TVM's Schedule for annotations, further changes to loops, and reductions. All that primitives.h says
/// holds for them too.
namespace heddle::schedule {

using BlockOrLoop = std::variant<BlockHandle, LoopHandle>;

// Annotations.

/// As in TVM, a key that is there already keeps its value.
void annotate(Schedule& schedule, Origin call, const BlockOrLoop& target, const std::string& key,
              const ir::AttrValue& value);
void unannotate(Schedule& schedule, Origin call, const BlockOrLoop& target, const std::string& key);

/// Asks that the stride of `axis` leave the remainder `offset` when it is divided by `factor`.
struct Alignment {
  int64_t axis = 0;
  int64_t factor = 1;
  int64_t offset = 0;
};

void storage_align(Schedule& schedule, Origin call, const BlockHandle& block, int64_t write_buffer,
                   Alignment alignment);

// Loops.

LoopHandle add_unit_loop(Schedule& schedule, Origin call, const BlockOrLoop& target);
void reorder_block_iter_var(Schedule& schedule, Origin call, const BlockHandle& block, std::span<const int64_t> order);

}  // namespace heddle::schedule
