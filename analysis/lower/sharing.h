#pragma once

#include <span>
#include <unordered_set>
#include <vector>

#include "analysis/arith/prover.h"
#include "analysis/ir/stmt.h"

namespace heddle::lower {

/// One access to memory that threads share.
struct Touch {
  ir::Buffer buffer;
  bool writes = false;
  /// Whether the indices say which element: they are scalars, and depend on nothing that was read from memory.
  bool exact = false;
  std::vector<ir::Expr> indices;
  arith::Facts facts;
  Origin origin;
};

/// Answers whether different threads of a nest can reach the same element. In each question the loops that `context`
/// knows stand still, except for those over threads.
class Sharing {
 public:
  /// `nest` has unified threads. The loops bound to blocks count as threads if `across_blocks`.
  Sharing(const ir::Stmt& nest, bool across_blocks);

  /// The loops over threads, but for those that have only one.
  const std::vector<ir::Var>& threads() const { return threads_; }

  /// The statement's accesses to the buffers that `wanted` accepts.
  std::vector<Touch> touches(const ir::Stmt& stmt, const arith::Facts& facts, bool (*wanted)(const ir::Buffer&)) const;

  /// Whether the structure of the indices shows that the two meet at an element only within one thread, or, if `loop`
  /// is given, only within one of its iterations. A "no" says nothing.
  bool evidently_apart(const Touch& a, const Touch& b, const arith::Facts& context, const ir::Var& loop = {}) const;

  /// The same claim, decided by the prover, with `a` in an earlier iteration of `loop` than `b`.
  arith::Verdict prove_apart(const Touch& a, const Touch& b, const arith::Facts& context, const ir::Var& loop,
                             arith::Prover& prover) const;

  /// Whether all the threads that come to a place with these facts find the same value there.
  arith::Verdict prove_uniform(const ir::Expr& value, const arith::Facts& facts, arith::Prover& prover) const;

 private:
  /// A second thread beside the first: new variables for those of its own, and the facts of both.
  struct Other {
    ir::VarMap vars;
    arith::Facts both;
  };

  bool is_exact(const ir::Expr& root) const;
  std::vector<ir::Var> running(const arith::Facts& facts, const arith::Facts& context) const;
  Other other_thread(const arith::Facts& first, const arith::Facts& second, const arith::Facts& context) const;

  std::vector<ir::Var> threads_;
  std::unordered_set<ir::Var> from_memory_;  ///< The variables whose values may depend on memory.
};

}  // namespace heddle::lower
