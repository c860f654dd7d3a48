#include "analysis/ir/stmt.h"

#include "analysis/ir/build.h"
#include "analysis/ir/dispatch.h"

namespace heddle::ir {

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
