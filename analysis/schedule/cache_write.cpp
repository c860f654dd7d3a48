#include "analysis/schedule/cache.h"
#include "analysis/schedule/dataflow.h"

namespace heddle::schedule {

BlockHandle cache_write(Schedule& schedule, Origin origin, const BlockHandle& handle, const BufferChoice& write_buffer,
                        std::string_view storage_scope, std::span<const BlockHandle> consumer_blocks) {
  Call call(schedule, "cache_write", origin, handle.function);
  const BlockSite block = call.locate(handle);
  const ir::Buffer buffer = choose_buffer(call, *block, Side::Writes, write_buffer);
  const Scope scope = Scope::around(block, origin);
  CachePlan plan{.side = Side::Writes, .cache = in_scope(call, buffer, storage_scope), .users = {block}};
  require_single_writer(call, scope, buffer);

  // The copy back must come before the readers that do not take the cache.
  std::vector<BlockSite> others = readers_after(scope, *block);
  for (const BlockHandle& consumer : consumer_blocks) {
    plan.users.push_back(locate_user(call, scope, consumer));
    std::erase_if(others, [&](const BlockSite& other) { return other->label == consumer.label; });
  }
  plan.place = before_readers(scope, block, others);
  plan.region = touched(call, block, Side::Writes, buffer, plan.place);
  return add_cache(call, scope, std::move(plan));
}

}  // namespace heddle::schedule
