#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/schedule/call.h"
#include "analysis/schedule/primitives.h"

/// The arguments, checks and edits that the primitives on buffers share.
namespace heddle::schedule {

enum class Side : uint8_t { Reads, Writes };

inline const std::vector<ir::Region>& regions_of(const ir::Block& block, Side side) {
  return side == Side::Reads ? block.reads : block.writes;
}
inline std::vector<ir::Region>& regions_of(ir::Block& block, Side side) {
  return side == Side::Reads ? block.reads : block.writes;
}
/// For messages: "reads" or "writes".
inline std::string_view to_string(Side side) { return side == Side::Reads ? "reads" : "writes"; }

/// The buffer that `choice` picks among the block's reads or its writes.
ir::Buffer choose_buffer(const Call& call, const ir::Block& block, Side side, const BufferChoice& choice);

/// "global" for an empty name. Refuses a scope that TVM does not know.
std::string checked_scope(const Call& call, std::string_view storage_scope);

/// A description like the buffer's, in another storage scope and named after it.
ir::BufferInfo in_scope(const Call& call, const ir::Buffer& buffer, std::string_view storage_scope);

/// The block or one around it allocates the buffer. Returns that block's label.
ir::Label require_allocated(const Call& call, const BlockSite& block, const ir::Buffer& buffer);

/// The block reads no buffer that rolling_buffer has folded. TVM takes such a read to be covered by no write.
void require_not_rolled(const Call& call, const ir::Block& reader);

/// Gives each load, store and region of the buffer the index `move(dimension, index)`. A region keeps its extents.
ir::Stmt move_indices(const ir::Stmt& root, const ir::Buffer& buffer,
                      llvm::function_ref<ir::Expr(size_t, const ir::Expr&)> move);

}  // namespace heddle::schedule
