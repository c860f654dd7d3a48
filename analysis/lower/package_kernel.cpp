#include <algorithm>
#include <map>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"

namespace heddle::lower {

using namespace ir;

namespace {

Stmt take_launch(Stmt body, Kernel& kernel) {
  while (is_launched(body)) {
    const For loop = *body.as<For>();
    const ThreadAxis axis = *thread_axis_of(loop);
    (axis.level == ThreadLevel::Block ? kernel.grid : kernel.block)[axis.dimension] = {loop.var, loop.range.extent};
    kernel.bound = true;
    body = loop.body;
  }
  return body;
}

Stmt take_shared(const Stmt& stmt, Kernel& kernel) {
  const auto* allocate = stmt.as<Allocate>();
  if (allocate == nullptr || !is_shared(allocate->buffer)) {
    return map_children(stmt, [&](const Stmt& child) { return take_shared(child, kernel); });
  }
  if (std::find(kernel.shared.begin(), kernel.shared.end(), allocate->buffer) == kernel.shared.end()) {
    kernel.shared.push_back(allocate->buffer);
  }
  return take_shared(allocate->body, kernel);
}

/// Among the program's arguments, and then its workspace.
std::optional<size_t> position_of(const Buffer& buffer, const Program& program) {
  const auto argument = llvm::find_if(program.arguments, [&](const Argument& one) { return one.flat == buffer; });
  if (argument != program.arguments.end()) return argument - program.arguments.begin();
  const auto work = llvm::find(program.workspace, buffer);
  if (work == program.workspace.end()) return std::nullopt;
  return program.arguments.size() + (work - program.workspace.begin());
}

/// Lists what the kernel takes from the program, which must be all that it does not define.
void list_inputs(const Stmt& nest, const Program& program, Kernel& kernel) {
  std::unordered_set<Var> defined = let_vars(nest);
  defined.insert(program.scalars.begin(), program.scalars.end());
  std::unordered_set<Buffer> known_buffers;
  std::map<size_t, Buffer> taken;
  walk(nest, [&](const Stmt& stmt) {
    const auto unknown = [&](const std::string& name) {
      return not_analyzed(concat(quote(name), " is neither an argument nor a size of one"), stmt.origin());
    };
    const auto use = [&](const Buffer& buffer) {
      if (!known_buffers.insert(buffer).second) return;
      const std::optional<size_t> position = position_of(buffer, program);
      if (!position) throw unknown(buffer->name);
      taken.emplace(*position, buffer);
    };
    if (const auto* loop = stmt.as<For>()) defined.insert(loop->var);
    if (const auto* allocate = stmt.as<Allocate>()) known_buffers.insert(allocate->buffer);
    if (const auto* store = stmt.as<Store>()) use(store->buffer);
    for_each_expr(stmt, [&](const Expr& root) {
      walk(root, [&](const Expr& expr) {
        if (expr.is(Op::Load) || expr.is(Op::Pointer)) use(expr.buffer());
        if (expr.is(Op::Var) && !defined.contains(expr.var())) throw unknown(expr.name());
      });
    });
  });
  llvm::append_range(kernel.buffers, llvm::make_second_range(taken));
  std::copy_if(program.scalars.begin(), program.scalars.end(), std::back_inserter(kernel.scalars),
               [&](const Var& scalar) {
                 const auto sizes_it = [&](const Buffer& buffer) { return uses(buffer->shape[0], scalar); };
                 return uses(kernel.body, scalar) || std::any_of(kernel.shared.begin(), kernel.shared.end(), sizes_it);
               });
}

}  // namespace

Kernel package_kernel(const Stmt& nest, std::vector<Overlay> overlays, const Program& program) {
  Kernel kernel;
  kernel.name = program.name + "_kernel";
  if (!program.kernels.empty()) kernel.name += concat("_", program.kernels.size());
  kernel.body = take_shared(take_launch(nest, kernel), kernel);
  std::erase_if(overlays, [&](const Overlay& overlay) { return !llvm::is_contained(kernel.shared, overlay.buffer); });
  kernel.overlays = std::move(overlays);
  list_inputs(nest, program, kernel);
  return kernel;
}

}  // namespace heddle::lower
