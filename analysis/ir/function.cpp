#include "analysis/ir/function.h"

#include <algorithm>

#include "analysis/ir/visit.h"

namespace heddle::ir {

std::vector<Var> sizes_of(const Function& function) {
  std::vector<Var> sizes;
  for (const Param& param : function.params) {
    if (!param.buffer.defined()) continue;
    for (const Expr& extent : param.buffer->shape) {
      for (const Var& var : vars_of(extent)) {
        if (std::find(sizes.begin(), sizes.end(), var) == sizes.end()) sizes.push_back(var);
      }
    }
  }
  return sizes;
}

bool is_parameter(const Function& function, const Buffer& buffer) {
  return std::any_of(function.params.begin(), function.params.end(),
                     [&](const Param& param) { return param.buffer == buffer; });
}

}  // namespace heddle::ir
