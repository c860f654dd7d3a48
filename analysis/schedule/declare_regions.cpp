// annotate_buffer_access and unsafe_hide_buffer_access: both change what a block declares, and not what it does.

#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/schedule/buffers.h"
#include "analysis/schedule/cache_primitives.h"
#include "analysis/schedule/edit.h"

namespace heddle::schedule {
namespace {

Side side_named(const Call& call, std::string_view buf_type, Refusal::Raises raises) {
  if (buf_type == "read") return Side::Reads;
  if (buf_type == "write") return Side::Writes;
  call.refuse({.rule = "invalid-argument",
               .message = concat("a block has no ", quote(buf_type), " regions"),
               .help = R"(pass "read" or "write")",
               .raises = raises});
}

}  // namespace

void annotate_buffer_access(Schedule& schedule, Origin origin, const BlockHandle& handle, int64_t index,
                            std::string_view buf_type, std::vector<ir::Range> ranges) {
  Call call(schedule, "annotate_buffer_access", origin, handle.function);
  const BlockSite site = call.locate(handle);
  const Side side = side_named(call, buf_type, Refusal::Raises::ValueError);
  const ir::Buffer buffer = choose_buffer(call, *site, side, index);
  if (ranges.size() != buffer->shape.size()) {
    call.refuse({.rule = "invalid-argument",
                 .message = concat("the new region has ", count_of(std::ssize(ranges), "range"), ", but ",
                                   named(buffer), " has ", count_of(std::ssize(buffer->shape), "dimension")),
                 .help = concat("TVM wants a range for each iterator of ", named(*site),
                                ", so declare this region in the block, with T.", side),
                 .raises = Refusal::Raises::InternalError});
  }
  for (ir::Range& range : ranges) range = arith::simplify(range);

  call.commit(edit_block(call.function().body, site->label, [&](ir::Block& block) {
    regions_of(block, side)[static_cast<size_t>(index)].ranges = ranges;
    std::vector<ir::AttrValue>& marked = block.annotations[concat("explicit_", buf_type, "_region")].items;
    const auto is_this = [&](const ir::AttrValue& item) { return item.scalar.is_int(index); };
    if (std::none_of(marked.begin(), marked.end(), is_this)) marked.push_back({.scalar = index});
  }));
}

void unsafe_hide_buffer_access(Schedule& schedule, Origin origin, const BlockHandle& handle, std::string_view buf_type,
                               std::span<const int64_t> buffers) {
  Call call(schedule, "unsafe_hide_buffer_access", origin, handle.function);
  const BlockSite site = call.locate(handle);
  const Side side = side_named(call, buf_type, Refusal::Raises::ScheduleError);
  call.commit(edit_block(call.function().body, site->label, [&](ir::Block& block) {
    std::vector<ir::Region>& regions = regions_of(block, side);
    for (const int64_t index : buffers) {
      choose_buffer(call, *site, side, index);
      regions[static_cast<size_t>(index)] = {};
    }
    std::erase_if(regions, [](const ir::Region& region) { return !region.buffer.defined(); });
  }));
}

}  // namespace heddle::schedule
