#include "analysis/ir/stmt.h"

#include <algorithm>

#include <llvm/Support/MathExtras.h>

#include "analysis/ir/build.h"
#include "analysis/ir/dispatch.h"
#include "analysis/ir/visit.h"

namespace heddle::ir {
namespace {

Filter buffers_named_by(const Block& block) {
  Filter named = block.allocations.filter();
  for (const auto* regions : {&block.reads, &block.writes}) {
    for (const Region& region : *regions) named |= region.buffer.filter();
  }
  for (const Match& match : block.matches) named |= match.buffer.declaration_filter() | match.source.buffer.filter();
  return named;
}

/// Of the statement alone.
Summary own_summary(const Stmt& stmt) {
  Summary own{.kinds = Summary::bit(stmt.kind())};
  if (const auto* store = stmt.as<Store>()) {
    own.buffers = own.written = store->buffer.filter();
  } else if (const auto* allocate = stmt.as<Allocate>()) {
    own.buffers = allocate->buffer.declaration_filter();
  } else if (const auto* loop = stmt.as<For>()) {
    own.kinds |= Summary::bit(loop->kind);
    own.sites = filter_of(loop->var.node());
  } else if (const auto* block = stmt.as<Block>()) {
    own.buffers = buffers_named_by(*block);
    for (const Region& region : block->writes) own.written |= region.buffer.filter();
    own.sites = block->label.defined() ? block->label.filter() | filter_of_name(block->label.name()) : kFullFilter;
  }
  for_each_expr(stmt, [&](const Expr& expr) {
    own.operations = llvm::SaturatingAdd(own.operations, expr.size());
    own.buffers |= expr.buffers();
  });
  return own;
}

Summary with_children(Summary total, std::span<const Stmt> children) {
  uint64_t statements = total.statements;
  uint64_t operations = total.operations;
  uint32_t below = 0;
  for (const Stmt& child : children) {
    const Summary& part = child.summary();
    statements += part.statements;
    operations += part.operations;
    below = std::max(below, part.height);
    total.kinds |= part.kinds;
    total.buffers |= part.buffers;
    total.written |= part.written;
    total.sites |= part.sites;
  }
  total.statements = static_cast<uint32_t>(std::min<uint64_t>(statements, UINT32_MAX));
  total.operations = static_cast<uint32_t>(std::min<uint64_t>(operations, UINT32_MAX));
  if (!children.empty()) total.height = std::max(total.height, below + 1);
  return total;
}

Summary summarize(const Stmt& stmt) {
  Summary total = own_summary(stmt);
  if (const auto* seq = stmt.as<Seq>()) return with_children(total, seq->stmts);
  for_each_child(stmt, [&](const Stmt& child) { total = with_children(total, {&child, 1}); });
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
  llvm::SmallVector<std::span<const Stmt>, 8> runs;
  for (const Stmt& stmt : stmts) runs.push_back(parts_of(stmt));
  return joined({runs.data(), runs.size()});
}

std::span<const Stmt> parts_of(const Stmt& stmt) {
  if (const Seq* seq = stmt.as<Seq>()) return seq->stmts;
  return {&stmt, stmt.defined() ? 1U : 0U};
}

std::vector<Stmt> statements_of(const Stmt& stmt) {
  const std::span<const Stmt> parts = parts_of(stmt);
  return {parts.begin(), parts.end()};
}

Stmt joined(std::span<const std::span<const Stmt>> runs) {
  size_t count = 0;
  for (const std::span<const Stmt>& run : runs) count += run.size();
  Seq flat;
  flat.stmts.reserve(count);
  for (const std::span<const Stmt>& run : runs) flat.stmts.insert(flat.stmts.end(), run.begin(), run.end());
  if (count == 1) return flat.stmts.front();
  return flat;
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
