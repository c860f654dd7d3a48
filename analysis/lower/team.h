#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/ir/visit.h"
#include "analysis/lower/fold.h"

namespace heddle::lower {

/// The threads of a block that reduce together, and how they combine their partial results: by shuffles among the
/// members that share a warp, and then through shared memory if that leaves more than one.
class Team {
 public:
  /// `members` are the bound reduce loops, of constant extents. `outside` leads from the function's body to the
  /// outermost reduce loop; it must outlive the team.
  Team(std::vector<const ir::For*> members, std::span<const ir::Stmt> outside, bool may_shuffle);

  /// The thread's number among the members, counted as the hardware does, with x fastest.
  ir::Expr rank() const;
  bool is_chosen_by(const ir::Expr& condition) const;
  /// `body` in new loops over the members.
  ir::Stmt in_each_thread(ir::Stmt body) const;

  struct Combination {
    std::vector<ir::Stmt> steps;
    std::vector<ir::Buffer> staged;  ///< The shared buffers that the steps need.
    std::vector<ir::Expr> totals;    ///< After the steps: in the first member, or in each.
  };

  /// `partials` are local buffers of one element, which the steps may overwrite.
  Combination combine(const Fold& fold, std::span<const ir::Buffer> partials, bool each_needs_total) const;

 private:
  class Combiner;

  void plan_shuffles(std::span<const ir::Stmt> outside);

  std::vector<const ir::For*> members_;  ///< From z to x.
  std::vector<const ir::For*> others_;   ///< The thread axes that tell teams apart, likewise.
  int64_t count_ = 1;
  int64_t lanes_ = 1;   ///< So many members in a row shuffle with each other. A power of two.
  int64_t stride_ = 1;  ///< The distance between their lanes.
  ir::Expr mask_;
};

}  // namespace heddle::lower
