#pragma once

#include <string>
#include <vector>

#include "analysis/ir/stmt.h"

namespace heddle::ir {

struct Param {
  Var var;        ///< A scalar, or the handle of `buffer`.
  Buffer buffer;  ///< None for a scalar or an unmatched handle.
};

/// A TVM PrimFunc.
struct Function {
  std::string name;
  std::vector<Param> params;
  Attrs attrs;
  Stmt body;  ///< In a function that has blocks, a root Block with no iterators.
  Origin origin;
};

/// A TVM IRModule, its functions in the order written.
struct Module {
  std::vector<Function> functions;
};

/// The symbolic sizes: the variables in the shapes of the parameters' buffers, in order of appearance. A size may be a
/// scalar parameter as well.
std::vector<Var> sizes_of(const Function& function);

bool is_parameter(const Function& function, const Buffer& buffer);

}  // namespace heddle::ir
