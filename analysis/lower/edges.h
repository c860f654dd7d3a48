#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "analysis/ir/stmt.h"

/// For the passes that give the usual case a copy of the code without the guards that only the edges need.
namespace heddle::lower {

/// What is not negative just where an inequality of indices holds, or, if not `wanted`, fails; else none.
ir::Expr slack_of(const ir::Expr& part, bool wanted);

/// Whether the condition turns at most once as the variable grows.
bool is_monotone(const ir::Expr& condition, const ir::Var& var);

/// Decides an inequality, given its slack: whether it is to be taken as not negative.
using Settle = llvm::function_ref<bool(const ir::Expr& slack)>;

/// Settles the conditions of the statement itself: that of a branch, and those that choose between values.
ir::Stmt settled(const ir::Stmt& stmt, Settle settle);

/// Turns `for j < 32: if j < 4: a`, which is what becomes of a last tile, into `for j < 4: a`.
ir::Stmt shortened(const ir::Stmt& stmt);

/// Whether the statement is small enough for a second copy.
bool may_be_copied(const ir::Stmt& stmt);

/// Whether `child` is the `else` of `parent`, which is where the edges go, and so not worth more copies.
bool is_edge(const ir::Stmt& parent, const ir::Stmt& child);

}  // namespace heddle::lower
