#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "analysis/schedule/primitives.h"

/// The members of TVM's Schedule for annotations, further changes to loops, reductions and sampling. All that
/// primitives.h says holds for them too.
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
/// Returns the innermost of the new loops, which stand where the last of `loops` stood.
LoopHandle merge(Schedule& schedule, Origin call, std::span<const LoopHandle> loops);
/// A factor that is empty stands for Python's `None`. Without one, a last part takes the remaining iterations.
std::vector<LoopHandle> loop_partition(Schedule& schedule, Origin call, const LoopHandle& loop,
                                       std::span<const std::optional<int64_t>> factors);

// Reductions.

/// Whether TVM derives its cached facts about blocks anew after each step, as `debug_mask="all"` has it do.
enum class Verify : uint8_t { No, CachedFlags };

/// Returns the block that computes the partial results. The reduction's own handle goes on to name the one that
/// combines them.
BlockHandle rfactor(Schedule& schedule, Origin call, const LoopHandle& loop, int64_t factor_axis,
                    Verify verify = Verify::No);
void fuse_reduction_epilogue(Schedule& schedule, Origin call, const BlockHandle& reduction,
                             const BlockHandle& epilogue);

// Sampling. A decision is checked and adjusted as in TVM. Without one, the outcome is a fixed choice: the call leaves a
// hint, and a step that changes nothing. Otherwise it adds no step.

/// The first sampling call whose outcome was such a choice, or null. What follows it is one of many configurations.
const Step* own_choice(const History& history);

using Tiles = std::vector<int64_t>;

int64_t sample_categorical(Schedule& schedule, Origin call, std::span<const int64_t> candidates,
                           std::span<const double> probabilities, std::optional<int64_t> decision);
/// For a loop that cannot be tiled, these two give -1 and then ones. A `max_innermost_factor` of -1 is no limit.
Tiles sample_perfect_tile(Schedule& schedule, Origin call, const LoopHandle& loop, int64_t count,
                          int64_t max_innermost_factor, const std::optional<Tiles>& decision);
/// The product of the tiles from `position` on is a multiple of `inner_factor`.
Tiles sample_partitioned_tile(Schedule& schedule, Origin call, const LoopHandle& loop, int64_t count, int64_t position,
                              int64_t inner_factor, const std::optional<Tiles>& decision);

/// The places for a block that are not loops, by their numbers as decisions.
enum class Unattached : int8_t { Inlined = -2, Root = -1 };
using Location = std::variant<Unattached, LoopHandle>;

Location sample_compute_location(Schedule& schedule, Origin call, const BlockHandle& block,
                                 std::optional<int64_t> decision);

}  // namespace heddle::schedule
