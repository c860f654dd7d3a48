#include "codegen/sim/compile.h"

#include "analysis/arith/evaluate.h"
#include "analysis/base/text.h"
#include "codegen/error.h"
#include "codegen/sim/compiler.h"
#include "codegen/sim/late_copies.h"
#include "codegen/sim/overlays.h"

namespace heddle::codegen::sim {
namespace {

Code compile(const ir::Function& function, const Bindings& bindings, const Compiler::Options& options) {
  Compiler compiler(options, bindings, function.origin);
  for (const ir::Param& param : function.params) {
    if (param.buffer.defined()) compiler.declare_buffer(param.buffer, false);
  }
  return std::move(compiler).finish(function.body);
}

}  // namespace

std::optional<int64_t> try_evaluate(const ir::Expr& expr, const Bindings& bindings) {
  arith::Assignment integers;
  for (const auto& [var, value] : bindings) {
    if (!var.type().is_float()) integers.emplace_back(var, value.integer);
  }
  return arith::evaluate(expr, integers);
}

int64_t evaluate(const ir::Expr& expr, const Bindings& bindings, Origin origin) {
  const std::optional<int64_t> value = try_evaluate(expr, bindings);
  if (!value) unsupported(concat("the extent ", expr, " has no value at these sizes"), origin);
  return *value;
}

KernelCode compile_kernel(const lower::Kernel& kernel, const Bindings& bindings, bool is_watched) {
  KernelCode result{.shared = kernel.shared, .overlays = kernel.overlays, .origin = kernel.origin};
  Compiler compiler({.subject = Compiler::Subject::Kernel, .is_watched = is_watched}, bindings, kernel.origin);
  const auto declare = [&](std::string_view level, const auto& axes, auto& extents, auto& indices) {
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      extents[axis] = std::max<int64_t>(evaluate(axes[axis].extent, bindings, kernel.origin), 0);
      indices[axis] = compiler.declare_index(axes[axis].index, concat(level, '.', "xyz"[axis]), extents[axis]);
    }
  };
  declare("blockIdx", kernel.grid, result.grid, result.block_index);
  declare("threadIdx", kernel.block, result.block, result.thread_index);
  result.lane = compiler.declare_lane();
  for (size_t axis = 0; axis < kernel.grid.size(); ++axis) {
    if (kernel.grid[axis].index.defined()) result.block_names[axis] = kernel.grid[axis].index.name();
  }
  for (const ir::Buffer& buffer : kernel.buffers) compiler.declare_buffer(buffer, false);
  for (const ir::Buffer& buffer : kernel.shared) compiler.declare_buffer(buffer, false);
  result.code = std::move(compiler).finish(with_overlays(with_late_copies(kernel.body, is_watched), kernel.overlays));
  return result;
}

std::vector<KernelCode> compile_kernels(const lower::Program& program, const Bindings& bindings) {
  std::vector<KernelCode> kernels;
  for (const lower::Kernel& kernel : program.kernels) kernels.push_back(compile_kernel(kernel, bindings));
  return kernels;
}

Code compile_function(const ir::Function& function, const Bindings& bindings, Rounding rounding) {
  return compile(function, bindings, {.subject = Compiler::Subject::Function, .rounding = rounding});
}

Code compile_placed(const ir::Function& function, const Bindings& bindings, const std::vector<WitnessValue>* sample) {
  return compile(function, bindings, {.subject = Compiler::Subject::Placed, .is_watched = true, .sample = sample});
}

}  // namespace heddle::codegen::sim
