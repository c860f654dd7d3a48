#include "analysis/base/text.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/loop_primitives.h"

namespace heddle::schedule {

LoopHandle add_unit_loop(Schedule& schedule, Origin origin, const BlockOrLoop& target) {
  const auto wrap = [&](const auto& handle) {
    Call call(schedule, "add_unit_loop", origin, handle.function);
    const auto site = call.locate(handle);
    if (site.depth() == 0) {
      call.refuse({.rule = "root-block",
                   .message = concat("cannot put a loop around ", named(*site), ", which is the whole function"),
                   .help = "pass a block or a loop inside it",
                   .raises = Refusal::Raises::ValueError});
    }
    const ir::For loop = new_loop("u", 1, origin);
    call.commit(ir::replace_at(site.path(), nest({loop}, site.path().back())));
    return call.handle(loop.var);
  };
  return std::visit(wrap, target);
}

}  // namespace heddle::schedule
