#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/buffers.h"

namespace heddle::schedule {
namespace {

void require_allocated(const Call& call, const BlockSite& block, const ir::Buffer& buffer) {
  for (const ir::Stmt& stmt : block.path()) {
    const auto* owner = stmt.as<ir::Block>();
    if (owner != nullptr && std::count(owner->allocations.begin(), owner->allocations.end(), buffer) > 0) return;
  }
  call.refuse({.rule = "not-allocated",
               .message = concat(
                   "cannot change the scope of ", named(buffer), ", which ",
                   ir::is_parameter(call.function(), buffer) ? "is a parameter of the function" : "no block allocates"),
               .help = "use cache_write, which computes into a new buffer and copies that back",
               .notes = {{concat(named(buffer), " is declared here"), buffer->origin}}});
}

}  // namespace

void set_scope(Schedule& schedule, Origin origin, const BlockHandle& handle, const BufferChoice& write_buffer,
               std::string_view storage_scope) {
  Call call(schedule, "set_scope", origin, handle.function);
  const BlockSite block = call.locate(handle);
  const ir::Buffer buffer = choose_buffer(call, *block, Side::Writes, write_buffer);
  ir::BufferMap moved;
  if (buffer->scope != storage_scope) {
    moved.emplace(buffer, ir::Buffer(in_scope(call, buffer, storage_scope)));
    require_allocated(call, block, buffer);
  }

  // Views of the buffer, and views of those, move with it.
  ir::walk(call.function().body, [&](const ir::Stmt& stmt) {
    if (stmt.as<ir::Block>() == nullptr) return;
    for (const ir::Match& match : stmt.as<ir::Block>()->matches) {
      if (!moved.contains(match.source.buffer)) continue;
      moved.emplace(match.buffer, ir::Buffer(in_scope(call, match.buffer, storage_scope)));
    }
  });
  call.commit(ir::replace_buffers(call.function().body, moved));
}

}  // namespace heddle::schedule
