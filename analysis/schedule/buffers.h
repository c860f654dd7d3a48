#pragma once

#include <string_view>

#include "analysis/schedule/call.h"
#include "analysis/schedule/primitives.h"

/// The arguments of the primitives on buffers.
namespace heddle::schedule {

enum class Side : uint8_t { Reads, Writes };

/// The buffer that `choice` picks among the block's reads or its writes.
ir::Buffer choose_buffer(const Call& call, const ir::Block& block, Side side, const BufferChoice& choice);

/// A description like the buffer's, in another storage scope and named after it. Refuses a scope that TVM does not
/// know.
ir::BufferInfo in_scope(const Call& call, const ir::Buffer& buffer, std::string_view storage_scope);

}  // namespace heddle::schedule
