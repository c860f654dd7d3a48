#pragma once

#include <span>
#include <string_view>

#include "analysis/arith/facts.h"
#include "analysis/ir/stmt.h"

/// The passes that only make a kernel faster, each in the file of its name. They leave alone a nest that is not
/// launched.
namespace heddle::lower {

/// Gives each loop the `pragma_auto_unroll_max_step` that is in force around it, so that the pragma outlives the loop
/// or attribute that carried it. In unroll_loops.cpp.
ir::Stmt spread_unroll_pragmas(const ir::Stmt& nest);

/// Unrolls the loops that are short, that keep a local array out of registers, or that a pragma allows.
ir::Stmt unroll_loops(const ir::Stmt& nest);

/// Takes the last trip out of a loop if it alone needs one of the loop's guards.
ir::Stmt peel_loops(const ir::Stmt& nest, const arith::Facts& facts);

/// Moves the neighbouring elements of global memory that a loop goes through in vectors, by way of registers. That
/// needs more of the arguments than the script does, so it is done in a shortcut.
ir::Stmt stage_vectors(const ir::Stmt& nest, const arith::Facts& facts, std::span<const ir::Var> sizes, bool noalias);

/// The key of an annotation of a serial loop: how many of its trips to write out at a time.
inline constexpr std::string_view kUnrollBy = "heddle.unroll_by";

/// A *shortcut* is a marked branch whose `else` does the work in every case, so that a launcher asks only for what that
/// side needs. `fast` is taken if the condition holds and its global buffers are aligned for its vectors, which in the
/// simulator they always are. These three are in edges.cpp.
ir::Stmt shortcut(const ir::Expr& condition, const ir::Stmt& fast, const ir::Stmt& general);
/// The branch of a shortcut; null for any other statement.
const ir::If* as_shortcut(const ir::Stmt& stmt);
/// With the `else` of each shortcut in its place.
ir::Stmt without_shortcuts(const ir::Stmt& body);

}  // namespace heddle::lower
