#include "analysis/ir/intrinsic.h"
#include "analysis/lower/passes.h"

namespace heddle::lower {

using namespace ir;

namespace {

const If* as_guard(const Stmt& stmt) {
  const auto* branch = stmt.as<If>();
  return branch != nullptr && !branch->else_body.defined() && is_pure(branch->condition) ? branch : nullptr;
}

}  // namespace

Stmt merge_guards(const Stmt& nest) {
  return rewrite(nest, [](const Stmt& stmt) {
    if (stmt.kind() != StmtKind::Seq) return stmt;
    std::vector<Stmt> merged;
    for (const Stmt& next : statements_of(stmt)) {
      const If* before = merged.empty() ? nullptr : as_guard(merged.back());
      const If* guard = as_guard(next);
      if (before != nullptr && guard != nullptr && equal(before->condition, guard->condition)) {
        merged.back() = If{before->condition, sequence({before->then_body, guard->then_body}), {}, before->origin};
      } else {
        merged.push_back(next);
      }
    }
    return sequence(merged);
  });
}

}  // namespace heddle::lower
