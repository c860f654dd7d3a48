#pragma once

#include <string>
#include <vector>

#include "analysis/ir/stmt.h"

namespace heddle::codegen::cuda {

/// A sum that is taken apart by `//` and `%` several times, such as a fused loop's variable after a split. A kernel
/// reads better with it in a constant.
struct Position {
  ir::Expr value;
  std::string name;  ///< That of the loop that was split, where the variables tell it.
};

/// The positions to name just before `stmt`: those for which no statement inside it would do as well. They are sums
/// and products of what is defined outside `stmt`, and so can be computed anywhere.
std::vector<Position> positions_before(const ir::Stmt& stmt);

}  // namespace heddle::codegen::cuda
