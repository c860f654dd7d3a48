#include "analysis/ir/visit.h"

#include <algorithm>
#include <type_traits>

#include "analysis/ir/build.h"
#include "analysis/ir/dispatch.h"

namespace heddle::ir {
namespace {

// The two functions below list the fields of each kind of statement, once. `Node` is const for a walk.

template <class Node, class Visit>
void child_fields(Node& node, const Visit& visit) {
  if constexpr (requires { node.init; }) visit(node.init);
  if constexpr (requires { node.body; }) visit(node.body);
  if constexpr (requires { node.then_body; }) {
    visit(node.then_body);
    visit(node.else_body);
  }
  if constexpr (requires { node.stmts; }) {
    for (auto& stmt : node.stmts) visit(stmt);
  }
}

template <class Node, class Visit>
void expr_fields(Node& node, const Visit& visit) {
  [[maybe_unused]] const auto visit_range = [&](auto& range) {
    visit(range.min);
    visit(range.extent);
  };
  if constexpr (requires { node.range; }) visit_range(node.range);
  if constexpr (requires { node.condition; }) visit(node.condition);
  if constexpr (requires { node.value; }) visit(node.value);
  if constexpr (requires { node.indices; }) {
    for (auto& index : node.indices) visit(index);
  }
  if constexpr (std::is_same_v<std::remove_const_t<Node>, Block>) {
    const auto visit_region = [&](auto& region) {
      std::for_each(region.ranges.begin(), region.ranges.end(), visit_range);
    };
    for (auto& iter : node.iters) {
      visit(iter.value);
      visit_range(iter.domain);
    }
    visit(node.predicate);
    for (auto& region : node.reads) visit_region(region);
    for (auto& region : node.writes) visit_region(region);
    for (auto& match : node.matches) visit_region(match.source);
  }
}

/// Rewrites the fields that `fields` lists, and copies the node only if one of them changes.
template <class Field, class Fields>
Stmt map_fields(const Stmt& stmt, llvm::function_ref<Field(const Field&)> rewrite, const Fields& fields) {
  if (!stmt.defined()) return stmt;
  return dispatch(stmt, [&]<class Node>(const Node& node) -> Stmt {
    llvm::SmallVector<Field, 8> results;
    bool changed = false;
    fields(node, [&](const Field& field) {
      results.push_back(field.defined() ? rewrite(field) : field);
      changed = changed || !results.back().same(field);
    });
    if (!changed) return stmt;
    Node copy = node;
    size_t next = 0;
    fields(copy, [&](Field& field) { field = std::move(results[next++]); });
    if constexpr (requires { copy.body; }) copy.body = copy.body.defined() ? copy.body : Seq{};
    if constexpr (requires { copy.then_body; }) copy.then_body = copy.then_body.defined() ? copy.then_body : Seq{};
    return copy;
  });
}

/// Rewrites the children that are `chosen`. The others, of which a sequence may have many, are at most copied once.
template <class Choice>
Stmt map_chosen(const Stmt& stmt, Choice chosen, StmtRewriter rewrite) {
  const auto* seq = stmt.as<Seq>();
  if (seq == nullptr) {
    return map_fields<Stmt>(
        stmt, [&](const Stmt& child) { return chosen(child) ? rewrite(child) : child; },
        [](auto& node, const auto& visit) { child_fields(node, visit); });
  }
  const auto end = seq->stmts.end();
  llvm::SmallVector<std::pair<decltype(seq->stmts.end()), Stmt>, 8> changes;
  for (auto child = seq->stmts.begin(); (child = std::find_if(child, end, chosen)) != end; ++child) {
    if (Stmt result = rewrite(*child); !result.same(*child)) changes.emplace_back(child, std::move(result));
  }
  if (changes.empty()) return stmt;
  llvm::SmallVector<std::span<const Stmt>, 16> runs;
  auto kept = seq->stmts.begin();
  for (const auto& [child, result] : changes) {
    if (kept != child) runs.emplace_back(kept, child);
    runs.push_back(parts_of(result));
    kept = child + 1;
  }
  runs.emplace_back(kept, end);
  return joined({runs.data(), runs.size()});
}

/// Whether one of the children that are `chosen` passes the test. It stops at the first.
template <class Choice>
bool any_chosen(const Stmt& stmt, Choice chosen, StmtTest test) {
  const auto passes = [=](const Stmt& child) { return chosen(child) && test(child); };
  if (const auto* seq = stmt.as<Seq>()) return std::any_of(seq->stmts.begin(), seq->stmts.end(), passes);
  bool found = false;
  for_each_child(stmt, [&](const Stmt& child) { found = found || passes(child); });
  return found;
}

constexpr auto kEach = [](const Stmt& /*child*/) { return true; };

auto where(Sought sought) {
  return [sought](const Stmt& child) { return may_meet(child.summary().*sought.among, sought.wanted); };
}

template <class Choice>
bool extend_path(const Stmt& stmt, Choice chosen, StmtTest test, Path& path) {
  path.push_back(stmt);
  if (test(stmt) || any_chosen(stmt, chosen, [&](const Stmt& child) { return extend_path(child, chosen, test, path); }))
    return true;
  path.pop_back();
  return false;
}

}  // namespace

void for_each_child(const Stmt& stmt, StmtVisitor visit) {
  if (!stmt.defined()) return;
  const auto visit_defined = [&](const Stmt& child) {
    if (child.defined()) visit(child);
  };
  dispatch(stmt, [&](const auto& node) { child_fields(node, visit_defined); });
}

Stmt map_children(const Stmt& stmt, StmtRewriter rewrite) { return map_chosen(stmt, kEach, rewrite); }

void for_each_expr(const Stmt& stmt, ExprVisitor visit) {
  if (!stmt.defined()) return;
  const auto visit_defined = [&](const Expr& expr) {
    if (expr.defined()) visit(expr);
  };
  dispatch(stmt, [&](const auto& node) { expr_fields(node, visit_defined); });
}

Stmt map_exprs(const Stmt& stmt, ExprRewriter rewrite) {
  return map_fields(stmt, rewrite, [](auto& node, const auto& visit) { expr_fields(node, visit); });
}

Expr map_operands(const Expr& expr, ExprRewriter rewrite) {
  if (!expr.defined() || expr.operands().empty()) return expr;
  llvm::SmallVector<Expr, 4> operands;
  for (const Expr& operand : expr.operands()) {
    operands.push_back(expr.is(Op::Let) && operands.empty() ? operand : rewrite(operand));
  }
  return with_operands(expr, {operands.data(), operands.size()});
}

void walk(const Expr& expr, ExprVisitor visit) {
  if (!expr.defined()) return;
  for (const Expr& operand : expr.operands()) walk(operand, visit);
  visit(expr);
}

void walk(const Stmt& stmt, StmtVisitor visit) {
  if (!stmt.defined()) return;
  visit(stmt);
  for_each_child(stmt, [&](const Stmt& child) { walk(child, visit); });
}

void walk_exprs(const Stmt& stmt, ExprVisitor visit) {
  walk(stmt, [&](const Stmt& part) { for_each_expr(part, [&](const Expr& expr) { walk(expr, visit); }); });
}

bool contains(const Expr& expr, ExprTest test) {
  if (!expr.defined()) return false;
  const std::span operands = expr.operands();
  return test(expr) || std::any_of(operands.begin(), operands.end(), [&](const Expr& e) { return contains(e, test); });
}

bool contains(const Stmt& stmt, StmtTest test) {
  return stmt.defined() &&
         (test(stmt) || any_chosen(stmt, kEach, [&](const Stmt& child) { return contains(child, test); }));
}

Expr rewrite(const Expr& expr, ExprRewriter rewrite) {
  if (!expr.defined()) return expr;
  return rewrite(map_operands(expr, [&](const Expr& operand) { return ir::rewrite(operand, rewrite); }));
}

Stmt rewrite(const Stmt& stmt, StmtRewriter rewrite) {
  if (!stmt.defined()) return stmt;
  return rewrite(map_children(stmt, [&](const Stmt& child) { return ir::rewrite(child, rewrite); }));
}

Stmt rewrite_exprs(const Stmt& stmt, ExprRewriter rewrite) {
  return ir::rewrite(stmt, [&](const Stmt& part) {
    return map_exprs(part, [&](const Expr& expr) { return ir::rewrite(expr, rewrite); });
  });
}

bool uses(const Expr& expr, const Var& var) { return uses_any(expr, {&var, 1}); }

bool uses_any(const Expr& expr, std::span<const Var> vars) {
  const auto may_be_used = [&](const Var& var) { return may_meet(expr.variables(), filter_of(var.node())); };
  if (!expr.defined() || std::none_of(vars.begin(), vars.end(), may_be_used)) return false;
  return contains(expr, [&](const Expr& part) {
    return part.is(Op::Var) && std::any_of(vars.begin(), vars.end(), [&](const Var& var) { return var.same(part); });
  });
}

bool uses(const Stmt& stmt, const Var& var) {
  return contains(stmt, [&](const Stmt& part) {
    bool found = false;
    for_each_expr(part, [&](const Expr& expr) { found = found || uses(expr, var); });
    return found;
  });
}

std::vector<Var> vars_of(const Expr& expr) {
  std::vector<Var> vars;
  if (!expr.defined() || expr.variables() == 0) return vars;
  walk(expr, [&](const Expr& part) {
    if (part.is(Op::Var) && std::find(vars.begin(), vars.end(), part.var()) == vars.end()) vars.push_back(part.var());
  });
  return vars;
}

void for_each_child(const Stmt& stmt, Sought sought, StmtVisitor visit) {
  any_chosen(stmt, where(sought), [&](const Stmt& child) {
    visit(child);
    return false;
  });
}

Stmt map_children(const Stmt& stmt, Sought sought, StmtRewriter rewrite) {
  return map_chosen(stmt, where(sought), rewrite);
}

void walk(const Stmt& stmt, Sought sought, StmtVisitor visit) {
  if (!sought.may_be_in(stmt)) return;
  visit(stmt);
  for_each_child(stmt, sought, [&](const Stmt& child) { walk(child, sought, visit); });
}

void walk_exprs(const Stmt& stmt, Sought sought, ExprVisitor visit) {
  walk(stmt, sought, [&](const Stmt& part) { for_each_expr(part, [&](const Expr& expr) { walk(expr, visit); }); });
}

bool contains(const Stmt& stmt, Sought sought, StmtTest test) {
  if (!sought.may_be_in(stmt)) return false;
  return test(stmt) ||
         any_chosen(stmt, where(sought), [&](const Stmt& child) { return contains(child, sought, test); });
}

Stmt rewrite(const Stmt& stmt, Sought sought, StmtRewriter rewrite) {
  if (!sought.may_be_in(stmt)) return stmt;
  return rewrite(map_children(stmt, sought, [&](const Stmt& child) { return ir::rewrite(child, sought, rewrite); }));
}

Stmt rewrite_exprs(const Stmt& stmt, Sought sought, ExprRewriter rewrite) {
  return ir::rewrite(stmt, sought, [&](const Stmt& part) {
    return map_exprs(part, [&](const Expr& expr) { return ir::rewrite(expr, rewrite); });
  });
}

Path find_path(const Stmt& root, StmtTest test) {
  Path path;
  if (root.defined()) extend_path(root, kEach, test, path);
  return path;
}

Path find_path(const Stmt& root, Sought sought, StmtTest test) {
  Path path;
  if (sought.may_be_in(root)) extend_path(root, where(sought), test, path);
  return path;
}

Path find_loop(const Stmt& root, const Var& var) {
  return find_path(root, loop_over(var),
                   [&](const Stmt& stmt) { return stmt.as<For>() != nullptr && stmt.as<For>()->var == var; });
}

Path find_block(const Stmt& root, const Label& label) {
  return find_path(root, block_with(label),
                   [&](const Stmt& stmt) { return stmt.as<Block>() != nullptr && stmt.as<Block>()->label == label; });
}

Stmt replace_at(std::span<const Stmt> path, Stmt replacement) {
  for (size_t i = path.size() - 1; i > 0; --i) {
    const auto is_on_path = [&old = path[i]](const Stmt& child) { return child.same(old); };
    replacement = map_chosen(path[i - 1], is_on_path, [&](const Stmt& /*old*/) { return replacement; });
  }
  return replacement;
}

}  // namespace heddle::ir
