/// `unbound-kernel`: a stage of a GPU program has no loop bound to a block or thread axis. TVM would run it on the
/// host, on the device's memory, and refuses to build that.

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {
namespace {

/// The innermost block around the kernel's first store, if that is not the root.
const ir::Block* stage_of(const lower::Kernel& kernel, const ir::Function& function) {
  const auto is_store = [](const ir::Stmt& stmt) { return stmt.as<ir::Store>() != nullptr; };
  const ir::Path to_store = ir::find_path(kernel.body, is_store);
  if (to_store.empty()) return nullptr;
  const ir::Store& first = *to_store.back().as<ir::Store>();
  const ir::Path path = ir::find_path(function.body, [&](const ir::Stmt& stmt) {
    return is_store(stmt) && stmt.origin() == first.origin && stmt.as<ir::Store>()->buffer->name == first.buffer->name;
  });
  for (size_t i = path.size(); i-- > 1;) {
    if (const auto* block = path[i].as<ir::Block>()) return block;
  }
  return nullptr;
}

}  // namespace

Faults check_kernels_are_bound(State& state) {
  Faults faults;
  for (const lower::Kernel& kernel : state.kernels()) {
    if (kernel.bound || kernel.buffers.empty()) continue;
    const ir::Block* stage = stage_of(kernel, state.function());
    const std::string what = stage != nullptr ? quote(stage->label.name()) : "this loop nest";
    faults.push_back({
        .diagnostic = {.rule = "unbound-kernel",
                       .message = concat("no loop of ", what, " is bound to a GPU block or thread"),
                       .origin = stage != nullptr ? stage->origin.or_else(kernel.origin) : kernel.origin,
                       .help = "bind a loop to \"blockIdx.x\" or \"threadIdx.x\", or inline or attach the stage"},
        .key = what,
        .only_on_gpu = true,
    });
  }
  return faults;
}

}  // namespace heddle::rules
