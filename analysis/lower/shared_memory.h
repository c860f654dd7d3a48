#pragma once

#include <span>
#include <vector>

#include "analysis/arith/facts.h"
#include "analysis/lower/program.h"

/// Where a kernel's shared buffers lie, and for how long. Static and dynamic shared memory each have a *pool*, in which
/// buffers that are never needed at the same time may overlap. Those that are in no pool follow it, one after another.
namespace heddle::lower {

/// In bytes, of each buffer in dynamic memory or in a pool, and so of its size: what the tensor cores need.
inline constexpr int kDynamicAlignment = 32;
/// The same of a finished kernel's other shared buffers. It is one for all, so their order adds no padding.
int static_alignment(const ir::Stmt& body);

/// The static shared memory of a block on every architecture.
inline constexpr int64_t kSureSharedBytes = 48 << 10;

inline bool is_dynamic(const ir::Buffer& buffer) { return buffer->scope == "shared.dyn"; }

/// Null if the buffer is in no pool.
const Overlay* find_overlay(std::span<const Overlay> overlays, const ir::Buffer& buffer);
int64_t pool_bytes(std::span<const Overlay> overlays, bool dynamic);
/// Whether they are two buffers that have a byte in common. Either may be null.
bool overlap(const Overlay* a, const Overlay* b);
bool overlap(std::span<const Overlay> overlays, const ir::Buffer& a, const ir::Buffer& b);

/// From a buffer's first use to its last, in statements as they come in the text.
struct Life {
  ir::Buffer buffer;
  int first = 0;
  int last = 0;
};

/// A loop that uses a buffer keeps it alive from start to end, unless lives are `ByIteration` and it allocates it.
enum class Lives : uint8_t { ByLoop, ByIteration };

/// Those of the shared buffers, in order of allocation. `barriers` gets the place of each barrier.
std::vector<Life> lives_of(const ir::Stmt& nest, Lives kind, std::vector<int>* barriers = nullptr);

// The passes, on a kernel with unified threads.

/// Lays buffers over each other where that lets more blocks run at once. It costs a barrier, which stands in a loop
/// only if the kernel might not fit otherwise.
std::vector<Overlay> reuse_shared(const ir::Stmt& nest);

/// Makes a barrier wait for the warp alone if all that passes it stays within warps. The nest must have had no barrier
/// before `insert_barriers`.
ir::Stmt narrow_barriers(const ir::Stmt& nest, std::span<const Overlay> overlays, const arith::Facts& facts);

}  // namespace heddle::lower
