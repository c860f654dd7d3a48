#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"

namespace heddle::lower {

using namespace ir;

namespace {

std::string name_of(const Function& function) {
  const auto symbol = function.attrs.find("global_symbol");
  return symbol != function.attrs.end() && symbol->second.scalar.is(Op::String) ? symbol->second.scalar.name()
                                                                                : function.name;
}

bool promises_noalias(const Function& function) {
  return std::any_of(function.attrs.begin(), function.attrs.end(), [](const auto& attr) {
    return (attr.first == "tir.noalias" || attr.first == "tirx.noalias") &&
           attr.second.scalar.as_int().value_or(0) != 0;
  });
}

std::vector<Var> scalars_of(const Function& function) {
  std::vector<Var> scalars = sizes_of(function);
  for (const Param& param : function.params) {
    if (!param.buffer.defined() && param.var.type() != kHandle && !uses_any(param.var, scalars))
      scalars.push_back(param.var);
  }
  return scalars;
}

/// The buffer as the kernels see it: flat, and in global memory whatever its scope says.
Buffer add_global(const Buffer& buffer, const Program& program, Views& globals) {
  View view = flat_view(buffer);
  BufferInfo info = *view.target;
  for (const Var& var : vars_of(info.shape[0])) {
    if (uses_any(var, program.scalars)) continue;
    throw not_analyzed(concat("the layout of ", quote(info.name), " depends on ", quote(var.name()),
                              ", which is neither an argument nor a size of one"),
                       info.origin);
  }
  info.scope = "global";
  view.target = Buffer(std::move(info));
  return globals.insert_or_assign(buffer, std::move(view)).first->second.target;
}

}  // namespace

Program declare_program(const Function& function, std::span<const Buffer> workspace, Views& globals) {
  Program program{.name = name_of(function),
                  .scalars = scalars_of(function),
                  .noalias = promises_noalias(function),
                  .origin = function.origin};
  for (const Param& param : function.params) {
    program.arguments.push_back(
        {param, param.buffer.defined() ? add_global(param.buffer, program, globals) : Buffer()});
  }
  for (const Buffer& buffer : workspace) program.workspace.push_back(add_global(buffer, program, globals));
  return program;
}

}  // namespace heddle::lower
