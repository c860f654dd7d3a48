#pragma once

#include <optional>

#include "analysis/ir/stmt.h"

/// Copies from global to shared memory that a thread starts, and waits for later: PTX's `cp.async`. They stay plain
/// stores in a kernel, inside a mark. Each takes effect at some time between its start and the wait for its group, so
/// it is right to make any of them at once.
namespace heddle::lower {

/// A barrier of this scope follows a wait whose copies other threads use. `insert_barriers` makes it a real one.
inline constexpr const char* kAfterWait = "<after wait>";

/// A store of what global memory holds.
struct Copy {
  ir::Expr source;     ///< The load.
  ir::Expr condition;  ///< Where this fails, zeros are stored and nothing is read. None if there is no such choice.
};

/// Empty unless the store is such a copy to shared memory.
std::optional<Copy> as_copy(const ir::Store& store);
/// The same for a store of a finished kernel, if one instruction can make it: it has 4, 8 or 16 bytes.
std::optional<Copy> as_async_copy(const ir::Store& store);

/// Lets the copies in `body` run on after it.
ir::Stmt marked_async(const ir::Stmt& body);
bool is_async(const ir::Stmt& stmt);

/// Makes a group of the copies that this thread has started since its last group. A group may be empty.
ir::Stmt commit_group(Origin origin);
bool is_commit(const ir::Stmt& stmt);

/// Waits for all of this thread's groups but the latest `pending`.
ir::Stmt wait_group(int64_t pending, Origin origin);
/// That number; empty for any other statement.
std::optional<int64_t> as_wait(const ir::Stmt& stmt);

}  // namespace heddle::lower
