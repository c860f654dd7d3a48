#include <algorithm>
#include <numeric>

#include "analysis/base/text.h"
#include "analysis/schedule/call.h"
#include "analysis/schedule/loop_primitives.h"

namespace heddle::schedule {

void reorder_block_iter_var(Schedule& schedule, Origin origin, const BlockHandle& handle,
                            std::span<const int64_t> order) {
  Call call(schedule, "reorder_block_iter_var", origin, handle.function);
  const BlockSite site = call.locate(handle);
  std::vector<int64_t> positions(site->iters.size());
  std::iota(positions.begin(), positions.end(), 0);
  if (!std::is_permutation(positions.begin(), positions.end(), order.begin(), order.end())) {
    const auto show = [&](int64_t position) { return concat(position, " for ", site->iters[position].var.name()); };
    call.refuse({.rule = "not-permutation",
                 .message = concat("[", join(order, ", "), "] does not name each iterator of ", named(*site), " once"),
                 .help = positions.empty() ? "it has no iterators" : concat("list ", join(positions, ", ", show))});
  }
  ir::Block block = *site;
  std::transform(order.begin(), order.end(), block.iters.begin(), [&](int64_t from) { return site->iters[from]; });
  call.commit(ir::replace_at(site.path(), std::move(block)));
}

}  // namespace heddle::schedule
