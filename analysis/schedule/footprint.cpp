#include "analysis/schedule/footprint.h"

#include "analysis/access/regions.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/thread.h"

namespace heddle::schedule {
namespace {

bool shares_copy(const ir::For& loop, const ir::Buffer& buffer) {
  const auto axis = ir::thread_axis_of(loop);
  const auto storage = ir::parse_storage(buffer->scope);
  return axis && storage && *storage != ir::Storage::Global && ir::shared_along(*storage, *axis);
}

}  // namespace

ir::Region footprint(const BlockSite& block, const ir::Region& region, size_t depth, const arith::Facts& facts,
                     Threads threads) {
  std::vector<ir::Var> running;
  for (size_t i = 0; i < block.depth(); ++i) {
    const auto* loop = block.path()[i].as<ir::For>();
    if (loop == nullptr) continue;
    if (i >= depth || (threads == Threads::Sharing && shares_copy(*loop, region.buffer))) running.push_back(loop->var);
  }
  return access::relax(ir::substitute(region, ir::bindings_of(*block)), running, facts);
}

ir::Region footprint(const BlockSite& block, std::span<const ir::Region> regions, const ir::Buffer& buffer,
                     size_t depth, const arith::Facts& facts) {
  std::vector<ir::Region> hull;
  for (const ir::Region& region : regions) {
    if (region.buffer == buffer) access::add_region(hull, footprint(block, region, depth, facts), facts);
  }
  return hull.front();
}

}  // namespace heddle::schedule
