#include "analysis/ir/print.h"

#include "analysis/base/text.h"
#include "analysis/lower/lower.h"

namespace heddle::lower {

using namespace ir;

namespace {

Stmt launched(const std::array<LaunchAxis, 3>& axes, std::string_view level, Stmt body) {
  for (size_t dimension = 0; dimension < axes.size(); ++dimension) {
    const LaunchAxis& axis = axes[dimension];
    if (!axis.index.defined()) continue;
    body = For{.var = axis.index,
               .range = {0, axis.extent},
               .kind = LoopKind::Thread,
               .thread = concat(level, ".", "xyz"[dimension]),
               .body = body};
  }
  return body;
}

/// The kernel as a function of its own, with its launch as loops.
Function as_function(const Kernel& kernel, const Program& program) {
  Stmt body = launched(kernel.block, "threadIdx", kernel.body);
  for (auto buffer = kernel.shared.rbegin(); buffer != kernel.shared.rend(); ++buffer) body = Allocate{*buffer, body};
  Function function{.name = kernel.name, .body = launched(kernel.grid, "blockIdx", body)};
  for (const Buffer& buffer : kernel.buffers) function.params.push_back({Var(buffer->name + "_data", kHandle), buffer});
  for (const Var& scalar : program.scalars) function.params.push_back({scalar, {}});
  return function;
}

}  // namespace

std::string to_string(const Program& program) {
  std::string text =
      concat("# ", quote(program.name), " launches ", count_of(std::ssize(program.kernels), "kernel"), "\n");
  for (const Buffer& buffer : program.workspace) {
    text += concat("# workspace ", quote(buffer->name), ": ", buffer->shape[0], " of ", buffer->type, "\n");
  }
  for (const Kernel& kernel : program.kernels) {
    text += '\n';
    for (const Overlay& overlay : kernel.overlays) {
      text += concat("# ", quote(overlay.buffer->name), " lies at byte ", overlay.offset, " of ", overlay.buffer->scope,
                     " memory\n");
    }
    text += to_script(as_function(kernel, program), kNewestRelease);
  }
  return text;
}

}  // namespace heddle::lower
