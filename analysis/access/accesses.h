#pragma once

#include <span>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "analysis/arith/facts.h"
#include "analysis/ir/stmt.h"

namespace heddle::access {

enum class AccessKind : uint8_t { Read, Write, Opaque };

/// One load, store or opaque use of a buffer that the program really makes; declared regions play no part.
struct Access {
  AccessKind kind = AccessKind::Read;
  ir::Buffer buffer;  ///< As written: an access to a matched buffer is not turned into one to its source.
  /// Simplified, with block iterators and pure lets replaced by their values. Empty for an opaque access.
  std::vector<ir::Expr> indices;
  arith::Facts facts;              ///< Loops, guards and predicates, and the conditions of `if_then_else`.
  std::span<const ir::Stmt> path;  ///< From the root to the statement; valid during the visit only.
  Origin origin;
  /// None, or that each `Select` around it takes its side. TVM evaluates only that side, but for vectors.
  ir::Expr selected;
};

/// Visits the accesses under `root` in order of execution, given the facts at `root`.
void for_each_access(const ir::Stmt& root, const arith::Facts& facts, llvm::function_ref<void(const Access&)> visit);

}  // namespace heddle::access
