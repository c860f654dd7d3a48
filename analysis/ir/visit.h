#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "analysis/ir/stmt.h"

/// Walks and rewrites. Every rewrite returns the same node where nothing below it changed, and all of them accept an
/// expression or statement that is none.
namespace heddle::ir {

using ExprVisitor = llvm::function_ref<void(const Expr&)>;
using StmtVisitor = llvm::function_ref<void(const Stmt&)>;
using ExprTest = llvm::function_ref<bool(const Expr&)>;
using StmtTest = llvm::function_ref<bool(const Stmt&)>;
using ExprRewriter = llvm::function_ref<Expr(const Expr&)>;
using StmtRewriter = llvm::function_ref<Stmt(const Stmt&)>;

// One level, for passes that do their own recursion.

/// The statements directly inside, in order of execution (a block's init before its body).
void for_each_child(const Stmt& stmt, StmtVisitor visit);
/// A child rewritten to none is removed, which leaves an empty sequence where a body is needed.
Stmt map_children(const Stmt& stmt, StmtRewriter rewrite);
/// The statement's own expressions: a loop's range, a store's value and indices, a block's bindings, domains, predicate
/// and regions. Not those of its children, of buffers' shapes or of annotations.
void for_each_expr(const Stmt& stmt, ExprVisitor visit);
Stmt map_exprs(const Stmt& stmt, ExprRewriter rewrite);
Expr map_operands(const Expr& expr, ExprRewriter rewrite);

// All levels.

/// Each node, after its operands.
void walk(const Expr& expr, ExprVisitor visit);
/// Each statement, before its children.
void walk(const Stmt& stmt, StmtVisitor visit);
/// Each node of each expression of each statement.
void walk_exprs(const Stmt& stmt, ExprVisitor visit);
bool contains(const Expr& expr, ExprTest test);
bool contains(const Stmt& stmt, StmtTest test);

/// Bottom up: `rewrite` gets each node with its operands or children already rewritten.
Expr rewrite(const Expr& expr, ExprRewriter rewrite);
Stmt rewrite(const Stmt& stmt, StmtRewriter rewrite);
Stmt rewrite_exprs(const Stmt& stmt, ExprRewriter rewrite);

bool uses(const Expr& expr, const Var& var);
bool uses_any(const Expr& expr, std::span<const Var> vars);
bool uses(const Stmt& stmt, const Var& var);
/// In order of first appearance.
std::vector<Var> vars_of(const Expr& expr);

// The same, for one that wants only some buffers or sites. They pass over most statements that have none of those, so
// the rest of a large function costs them next to nothing.

/// What a walk is for: the statements whose summary may have, `among` one of its filters, something that is `wanted`.
struct Sought {
  Filter Summary::*among;
  Filter wanted;

  bool may_be_in(const Stmt& stmt) const { return stmt.defined() && may_meet(stmt.summary().*among, wanted); }
};
/// The statements that access, declare or match one of the buffers, or have it in a region.
inline Sought mentions_of(Filter buffers) { return {&Summary::buffers, buffers}; }
inline Sought mentions_of(const Buffer& buffer) { return mentions_of(buffer.filter()); }
/// Stores, and the blocks that declare a write. What goes through a pointer or a view does not count.
inline Sought writes_of(Filter buffers) { return {&Summary::written, buffers}; }
inline Sought writes_of(const Buffer& buffer) { return writes_of(buffer.filter()); }
inline constexpr Sought kAnySite{&Summary::sites, kFullFilter};
inline Sought loop_over(const Var& var) { return {&Summary::sites, filter_of(var.node())}; }
inline Sought block_with(const Label& label) { return {&Summary::sites, label.filter()}; }
inline Sought blocks_named(std::string_view name) { return {&Summary::sites, filter_of_name(name)}; }

void for_each_child(const Stmt& stmt, Sought sought, StmtVisitor visit);
Stmt map_children(const Stmt& stmt, Sought sought, StmtRewriter rewrite);
void walk(const Stmt& stmt, Sought sought, StmtVisitor visit);
void walk_exprs(const Stmt& stmt, Sought sought, ExprVisitor visit);
bool contains(const Stmt& stmt, Sought sought, StmtTest test);
Stmt rewrite(const Stmt& stmt, Sought sought, StmtRewriter rewrite);
Stmt rewrite_exprs(const Stmt& stmt, Sought sought, ExprRewriter rewrite);

/// The statements from a root down to one inside it, both included; sequences are steps too.
using Path = std::vector<Stmt>;

/// The path to the first statement that passes the test; empty if none does.
Path find_path(const Stmt& root, StmtTest test);
Path find_path(const Stmt& root, Sought sought, StmtTest test);
Path find_loop(const Stmt& root, const Var& var);
Path find_block(const Stmt& root, const Label& label);
/// The path's root, with the path's last statement replaced (or removed, by none).
Stmt replace_at(std::span<const Stmt> path, Stmt replacement);

}  // namespace heddle::ir
