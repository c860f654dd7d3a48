#pragma once

#include <span>
#include <unordered_set>
#include <vector>

#include "analysis/arith/iter_map.h"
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

/// Whether one of the two writes, and the ranges of their indices do not keep them apart.
bool may_conflict(const Touch& a, const Touch& b);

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

  /// Whether `a`, and `b` in the next iteration of `loop`, are in different versions of a buffer. `inside` holds in the
  /// loop's body.
  bool apart_in_next_trip(const Touch& a, Touch b, const arith::Facts& inside, const ir::Var& loop) const;

  /// Whether no element is reached by `a` and by `b`, in any threads, in iterations of `loop` that change places if `a`
  /// runs `lead` iterations earlier than it did; or later, if that is negative.
  bool keep_order(const Touch& a, const Touch& b, const arith::Facts& inside, const ir::Var& loop, int64_t lead,
                  arith::Prover& prover) const;

  /// Whether `values` are the same wherever the access reaches the same element.
  bool element_decides(const Touch& touch, std::span<const ir::Expr> values, const arith::Facts& context,
                       arith::Prover& prover) const;

  /// Whether each element of `buffer` evidently tells the value of `owner`, an expression over the threads, in all of
  /// these accesses that reach it.
  bool element_tells_owner(std::span<const Touch> touches, const ir::Buffer& buffer, const ir::Expr& owner,
                           const arith::Facts& context) const;

  /// Whether `condition` holds in each thread that comes to a place with the facts `context`, whenever one of them gets
  /// as far as a place inside it with the facts `inner`. The loops between the two are that one thread's.
  arith::Verdict prove_all_follow(const ir::Expr& condition, const arith::Facts& inner, const arith::Facts& context,
                                  arith::Prover& prover) const;

 private:
  /// A second thread beside the first: new variables for those of its own, and the facts of both.
  struct Other {
    ir::VarMap vars;
    arith::Facts both;
  };

  bool is_exact(const ir::Expr& root) const;
  /// Whether an index that is the same for all threads tells the two apart, as in a double buffer.
  bool are_other_slots(const Touch& a, const Touch& b, const arith::Facts& context) const;
  std::vector<ir::Var> running(const arith::Facts& facts, const arith::Facts& context) const;
  Other other_thread(const arith::Facts& first, const arith::Facts& second, const arith::Facts& context,
                     const ir::Var& loop = {}) const;
  /// The same for two exact accesses, with the fact that they reach one element.
  Other meeting(const Touch& a, const Touch& b, const arith::Facts& context, const ir::Var& loop = {}) const;
  std::optional<arith::IterMap> map_of(const Touch& touch, const arith::Facts& context) const;

  std::vector<ir::Var> threads_;
  std::unordered_set<ir::Var> from_memory_;  ///< The variables whose values may depend on memory.
};

}  // namespace heddle::lower
