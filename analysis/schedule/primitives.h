#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/schedule/schedule.h"

/// The members of TVM's Schedule, with its arguments and defaults. `call` is where the script makes the call: it is
/// given to the diagnostics, to the handles returned, and to the loops, blocks and buffers made.
///
/// Each of them may throw Refusal or LimitExceeded, and then leaves the schedule as it was. Otherwise a primitive adds
/// exactly one step to the history, even if it changes nothing, and may leave findings in the schedule.
namespace heddle::schedule {

// Look-ups.

void work_on(Schedule& schedule, Origin call, std::string_view func_name);
/// Also for a block that the script gives to a primitive by its name.
BlockHandle get_block(const Schedule& schedule, Origin call, std::string_view name,
                      const std::optional<std::string>& func_name = std::nullopt);
/// The loops around the block, up to the block that holds it; outermost first.
std::vector<LoopHandle> get_loops(const Schedule& schedule, Origin call, const BlockHandle& block);
std::vector<BlockHandle> get_child_blocks(const Schedule& schedule, Origin call, const BlockHandle& block);
std::vector<BlockHandle> get_child_blocks(const Schedule& schedule, Origin call, const LoopHandle& loop);
std::vector<BlockHandle> get_producers(const Schedule& schedule, Origin call, const BlockHandle& block);
std::vector<BlockHandle> get_consumers(const Schedule& schedule, Origin call, const BlockHandle& block);
std::vector<BlockHandle> get_output_blocks(const Schedule& schedule, Origin call, const BlockHandle& scope_block);
/// The handle's ir::Block or ir::For as it is now.
ir::Stmt get(const Schedule& schedule, Origin call, const BlockHandle& block);
ir::Stmt get(const Schedule& schedule, Origin call, const LoopHandle& loop);

// Loops.

struct SplitOptions {
  bool preserve_unit_iters = true;
  bool disable_predication = false;
};

/// A factor that is none stands for Python's `None`.
std::vector<LoopHandle> split(Schedule& schedule, Origin call, const LoopHandle& loop,
                              std::span<const ir::Expr> factors, SplitOptions options = {});
LoopHandle fuse(Schedule& schedule, Origin call, std::span<const LoopHandle> loops, bool preserve_unit_iters = true);
void reorder(Schedule& schedule, Origin call, std::span<const LoopHandle> loops);

void bind(Schedule& schedule, Origin call, const LoopHandle& loop, std::string_view thread_axis);
void parallel(Schedule& schedule, Origin call, const LoopHandle& loop);
void vectorize(Schedule& schedule, Origin call, const LoopHandle& loop);
void unroll(Schedule& schedule, Origin call, const LoopHandle& loop);

// Buffers.

/// One of the buffers that a block reads, or one of those that it writes: by position, by name, or itself.
using BufferChoice = std::variant<int64_t, std::string, ir::Buffer>;

BlockHandle cache_read(Schedule& schedule, Origin call, const BlockHandle& block, const BufferChoice& read_buffer,
                       std::string_view storage_scope, std::span<const BlockHandle> consumer_blocks = {});
BlockHandle cache_write(Schedule& schedule, Origin call, const BlockHandle& block, const BufferChoice& write_buffer,
                        std::string_view storage_scope, std::span<const BlockHandle> consumer_blocks = {});
void set_scope(Schedule& schedule, Origin call, const BlockHandle& block, const BufferChoice& write_buffer,
               std::string_view storage_scope);

// Blocks.

struct AttachOptions {
  bool preserve_unit_loops = false;
  int64_t index = -1;  ///< Where in the loop's body: -1 for the last place that is legal, -2 for the first.
};

void compute_at(Schedule& schedule, Origin call, const BlockHandle& block, const LoopHandle& loop,
                AttachOptions options = {});
void reverse_compute_at(Schedule& schedule, Origin call, const BlockHandle& block, const LoopHandle& loop,
                        AttachOptions options = {});
void compute_inline(Schedule& schedule, Origin call, const BlockHandle& block);
void reverse_compute_inline(Schedule& schedule, Origin call, const BlockHandle& block);
/// Returns the block that initializes. `block` goes on to name the one that updates.
BlockHandle decompose_reduction(Schedule& schedule, Origin call, const BlockHandle& block, const LoopHandle& loop);

}  // namespace heddle::schedule
