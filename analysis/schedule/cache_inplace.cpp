#include "analysis/base/text.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/cache.h"
#include "analysis/schedule/cache_primitives.h"
#include "analysis/schedule/edit.h"

namespace heddle::schedule {
namespace {

/// TVM copies the declared regions as they stand, so the iterators in them end up outside their block.
void warn_of_escaping_iterator(Call& call, const ir::Block& block, const ir::Buffer& buffer) {
  for (const ir::BlockIter& iter : block.iters) {
    for (const Side side : {Side::Reads, Side::Writes}) {
      for (const ir::Range& range : access::find_region(regions_of(block, side), buffer)->ranges) {
        if (!ir::uses(range.min, iter.var) && !ir::uses(range.extent, iter.var)) continue;
        call.report(Severity::Warning,
                    {.rule = "tvm-refuses",
                     .message = concat("TVM cannot build the result of this cache_inplace, though it is legal: its ",
                                       "copies use ", iter.var.name(), " outside ", named(block)),
                     .help = concat("give ", named(block), " regions of ", named(buffer),
                                    " that do not depend on its iterators")});
        return;
      }
    }
  }
}

}  // namespace

std::vector<BlockHandle> cache_inplace(Schedule& schedule, Origin origin, const BlockHandle& handle,
                                       const BufferChoice& read_buffer, std::string_view storage_scope) {
  Call call(schedule, "cache_inplace", origin, handle.function);
  const BlockSite block = call.locate(handle);
  const ir::Buffer buffer = choose_buffer(call, *block, Side::Reads, read_buffer);
  const ir::Buffer cache = new_cache(in_scope(call, buffer, storage_scope));
  const Scope scope = Scope::around(block, origin);
  require_covered_reads(call, scope, buffer);
  if (!writes(*block, buffer)) {
    call.refuse({.rule = "not-in-place",
                 .message = concat("cache_inplace needs a buffer that is both read and written, but ", named(*block),
                                   " only reads ", named(buffer)),
                 .help = "use cache_read",
                 .notes = {{concat(named(*block), " is here"), block->origin}}});
  }
  warn_of_escaping_iterator(call, *block, buffer);

  const arith::Facts facts = with_domains(ranges_at(call.function(), block.path()), *block);
  std::vector<BlockHandle> copies;
  const auto copy = [&](Side side) {
    std::vector<ir::Region> hull;
    for (const ir::Region& region : regions_of(*block, side)) access::add_region(hull, region, facts);
    const ir::Region region = ir::substitute(*access::find_region(hull, buffer), ir::bindings_of(*block));
    Stage stage = copy_stage(side, region, cache, origin);
    stage.block.predicate = block->predicate;
    copies.push_back(call.handle(stage.block.label));
    return nest(stage.loops, stage.block);
  };
  const ir::Stmt cached = ir::replace_buffers(block.path().back(), {{buffer, cache}});
  const ir::Stmt body = ir::replace_at(block.path(), ir::sequence({copy(Side::Reads), cached, copy(Side::Writes)}));
  call.commit(allocate_in(scope, body, cache));
  return copies;
}

}  // namespace heddle::schedule
