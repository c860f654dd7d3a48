#include "analysis/ir/stmt.h"

#include <algorithm>

#include <llvm/Support/MathExtras.h>

#include "analysis/ir/build.h"
#include "analysis/ir/dispatch.h"
#include "analysis/ir/visit.h"

namespace heddle::ir {
namespace {

Filter buffers_named_by(const Stmt& stmt) {
  if (const auto* store = stmt.as<Store>()) return store->buffer.filter();
  const auto* block = stmt.as<Block>();
  if (block == nullptr) return stmt.kind() == StmtKind::Allocate ? kFullFilter : 0;
  Filter named = block->allocations.empty() && block->matches.empty() ? 0 : kFullFilter;
  for (const auto* regions : {&block->reads, &block->writes}) {
    for (const Region& region : *regions) named |= region.buffer.filter();
  }
  return named;
}

Summary summarize(const Stmt& stmt) {
  Summary total{.buffers = buffers_named_by(stmt)};
  if (const auto* block = stmt.as<Block>()) total.sites = block->label.filter();
  if (const auto* loop = stmt.as<For>()) total.sites = filter_of(loop->var.node());
  for_each_expr(stmt, [&](const Expr& expr) {
    total.operations = llvm::SaturatingAdd(total.operations, expr.size());
    total.buffers |= expr.buffers();
  });
  for_each_child(stmt, [&](const Stmt& child) {
    const Summary& part = child.summary();
    total.statements = llvm::SaturatingAdd(total.statements, part.statements);
    total.operations = llvm::SaturatingAdd(total.operations, part.operations);
    total.height = std::max(total.height, part.height + 1);
    total.buffers |= part.buffers;
    total.sites |= part.sites;
  });
  return total;
}

}  // namespace

Stmt::Stmt(std::unique_ptr<Head> head, StmtKind kind) : node_(head.release()) {
  node_->kind = kind;
  node_->summary = summarize(*this);
}

Origin Stmt::origin() const {
  if (!defined()) return {};
  return dispatch(*this, []<class Node>(const Node& node) {
    if constexpr (std::same_as<Node, Seq>) {
      return node.stmts.empty() ? Origin() : node.stmts.front().origin();
    } else {
      return node.origin;
    }
  });
}

Stmt sequence(const std::vector<Stmt>& stmts) {
  Seq flat;
  for (const Stmt& stmt : stmts) {
    if (const Seq* nested = stmt.as<Seq>()) {
      flat.stmts.insert(flat.stmts.end(), nested->stmts.begin(), nested->stmts.end());
    } else if (stmt.defined()) {
      flat.stmts.push_back(stmt);
    }
  }
  if (flat.stmts.size() == 1) return flat.stmts.front();
  return flat;
}

std::vector<Stmt> statements_of(const Stmt& stmt) {
  if (!stmt.defined()) return {};
  const Seq* seq = stmt.as<Seq>();
  return seq != nullptr ? seq->stmts : std::vector{stmt};
}

Stmt guarded(const Expr& condition, Stmt body, Origin origin) {
  if (!condition.defined() || condition.is_true()) return body;
  if (condition.is_false()) return Seq{};
  return If{.condition = condition, .then_body = std::move(body), .origin = origin};
}

Expr predicate_of(const Block& block) { return block.predicate.defined() ? block.predicate : bool_literal(true); }

VarMap bindings_of(const Block& block) {
  VarMap bindings;
  for (const BlockIter& iter : block.iters) bindings[iter.var] = iter.value;
  return bindings;
}

}  // namespace heddle::ir
