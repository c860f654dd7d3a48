#include "analysis/schedule/buffers.h"

#include <array>

#include "analysis/base/text.h"
#include "analysis/ir/thread.h"

namespace heddle::schedule {

ir::Buffer choose_buffer(const Call& call, const ir::Block& block, Side side, const BufferChoice& choice) {
  const std::vector<ir::Region>& regions = side == Side::Reads ? block.reads : block.writes;
  std::vector<std::string> listing;
  for (const ir::Region& region : regions) {
    const ir::Buffer& buffer = region.buffer;
    const auto index = static_cast<int64_t>(listing.size());
    if (choice == BufferChoice(index) || choice == BufferChoice(buffer->name) || choice == BufferChoice(buffer)) {
      return buffer;
    }
    listing.push_back(concat(index, " for ", named(buffer)));
  }

  const std::string_view verb = side == Side::Reads ? " reads " : " writes ";
  Fault fault{.rule = "unknown-buffer",
              .help = regions.empty() ? "choose another block" : concat("pass ", join(listing, ", "))};
  if (const auto* index = std::get_if<int64_t>(&choice)) {
    fault.message =
        concat(named(block), verb, count_of(std::ssize(regions), "buffer"), ", so none has the index ", *index);
  } else {
    const auto* name = std::get_if<std::string>(&choice);
    fault.message = concat(named(block), verb, "no buffer named ",
                           name != nullptr ? quote(*name) : named(std::get<ir::Buffer>(choice)));
    fault.raises = Refusal::Raises::InternalError;
  }
  call.refuse(std::move(fault));
}

ir::BufferInfo in_scope(const Call& call, const ir::Buffer& buffer, std::string_view storage_scope) {
  ir::BufferInfo info = *buffer;
  info.name = concat(buffer->name, "_", storage_scope);
  info.scope = storage_scope.empty() ? "global" : storage_scope;
  info.origin = call.origin();
  if (ir::parse_storage(info.scope)) return info;

  const std::array<std::string, 8> usual{"global", "shared",        "shared.dyn",    "warp",
                                         "local",  "wmma.matrix_a", "wmma.matrix_b", "wmma.accumulator"};
  const auto close = closest_name(storage_scope, usual);
  call.refuse({.rule = "unknown-scope",
               .message = concat("there is no storage scope named ", quote(storage_scope)),
               .help = close ? concat("did you mean ", quote(*close), "?")
                             : concat("the usual scopes are ", join(usual, ", "))});
}

}  // namespace heddle::schedule
