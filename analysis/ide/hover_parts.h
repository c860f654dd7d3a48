#pragma once

#include <span>
#include <string>

#include "analysis/ide/finished.h"

/// The Markdown for one visit of one place. Each is empty where there is nothing to say, and may throw LimitExceeded
/// and ir::TypeError.
namespace heddle::ide {

// In hover_loops.cpp.

/// "extent 32 from `k * 32`".
std::string describe_range(const ir::Range& range);
/// A loop, an axis or a block's iterator. `briefly` keeps it to a line.
std::string describe_variable(const File& file, const ir::Var& var, std::optional<tvm::Moment> moment, bool briefly);

// In hover_blocks.cpp.

/// A block's handle or a stage. `ends` are what its function becomes; `schedule` is null unless it is TE's.
std::string describe_block(const ir::Module& module, const tvm::Thing& thing, const te::Schedule* schedule,
                           std::span<const Finished> ends);
std::string describe_buffer(const ir::Buffer& buffer, std::span<const Finished> ends);
/// Where the buffers are placed and how they are accessed, as a paragraph to append.
std::string describe_fate(std::span<const ir::Buffer> buffers, std::span<const Finished> ends);
/// What the load that the script has there becomes in the kernels.
std::string describe_element(const File& file, const ir::Expr& load);

// In hover_calls.cpp.

std::string describe_schedule(const File& file, tvm::Moment moment);
std::string describe_call(const File& file, const tvm::MethodCall& call);
std::string describe_launch(const Finished& finished);

}  // namespace heddle::ide
