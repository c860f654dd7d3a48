#pragma once

#include <optional>
#include <span>
#include <string>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "analysis/ir/function.h"

namespace heddle::ir {

/// Decides on two integer or bool expressions that are written differently. Both are over the variables of the first
/// function, and stand in the last statement of `path`, which starts at that function's body.
using SameValue = llvm::function_ref<bool(const Expr& a, const Expr& b, std::span<const Stmt> path)>;

/// Compares two functions up to the names of their variables, buffers and blocks, their own names, and how far a let
/// or an allocation reaches. Empty if they are the same; else the first difference, in words.
std::optional<std::string> difference(const Function& a, const Function& b, SameValue same_value = {});

}  // namespace heddle::ir
