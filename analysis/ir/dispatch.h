#pragma once

#include "analysis/ir/stmt.h"

namespace heddle::ir {

/// Calls `function` with the node of a statement, as the struct that it is. The statement must be defined.
template <class Function>
decltype(auto) dispatch(const Stmt& stmt, Function&& function) {
  // clang-format off
  switch (stmt.kind()) {
    case StmtKind::For: return function(*stmt.as<For>());
    case StmtKind::Block: return function(*stmt.as<Block>());
    case StmtKind::Store: return function(*stmt.as<Store>());
    case StmtKind::If: return function(*stmt.as<If>());
    case StmtKind::Let: return function(*stmt.as<Let>());
    case StmtKind::Allocate: return function(*stmt.as<Allocate>());
    case StmtKind::While: return function(*stmt.as<While>());
    case StmtKind::Evaluate: return function(*stmt.as<Evaluate>());
    case StmtKind::Assert: return function(*stmt.as<Assert>());
    case StmtKind::Attr: return function(*stmt.as<Attr>());
    case StmtKind::Barrier: return function(*stmt.as<Barrier>());
    case StmtKind::Seq: break;
  }
  // clang-format on
  return function(*stmt.as<Seq>());
}

}  // namespace heddle::ir
