#pragma once

#include <span>
#include <vector>

#include "analysis/ir/stmt.h"

namespace heddle::ir {

/// Replaces each use of the variables, all at once. A replacement is cast to its variable's type, unless it is a
/// vector. Where a variable is defined (a loop, an iterator, a let) it stays. A buffer that `stmt` defines and whose
/// shape changes becomes a new buffer.
Expr substitute(const Expr& expr, const VarMap& values);
std::vector<Expr> substitute(std::span<const Expr> exprs, const VarMap& values);
Range substitute(const Range& range, const VarMap& values);
Region substitute(const Region& region, const VarMap& values);
Stmt substitute(const Stmt& stmt, const VarMap& values);

/// Replaces buffers by others of the same rank, everywhere: accesses, regions, allocations and matches.
Expr replace_buffers(const Expr& expr, const BufferMap& buffers);
Stmt replace_buffers(const Stmt& stmt, const BufferMap& buffers);

/// A copy that can stand beside the original: the variables, buffers and labels that `stmt` defines are new.
Stmt duplicate(const Stmt& stmt);

}  // namespace heddle::ir
