#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "analysis/ir/stmt.h"

/// The GPU's hierarchy of threads, and that of the memories they share.
namespace heddle::ir {

enum class ThreadLevel : uint8_t { Block, Virtual, Thread };

struct ThreadAxis {
  ThreadLevel level = ThreadLevel::Block;
  int dimension = 0;  ///< 0, 1, 2 for x, y, z.

  bool operator==(const ThreadAxis&) const = default;
};

/// Reads "blockIdx.x", "threadIdx.z", "vthread", "vthread.y", "cthread".
std::optional<ThreadAxis> parse_thread_axis(std::string_view tag);
/// The axis that a loop is bound to, if any.
std::optional<ThreadAxis> thread_axis_of(const For& loop);

/// Who shares one copy of a buffer, widest first.
enum class Storage : uint8_t { Global, Shared, Warp, Local, Fragment };

/// Reads a scope: "global", "shared.dyn", "wmma.matrix_a". Empty for one that TVM does not know.
std::optional<Storage> parse_storage(std::string_view scope);

/// Whether the threads that differ along `axis` see the same copy of a buffer in `storage`.
bool shared_along(Storage storage, ThreadAxis axis);

}  // namespace heddle::ir
