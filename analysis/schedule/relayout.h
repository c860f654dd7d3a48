#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/schedule/edit.h"
#include "analysis/schedule/scope.h"

/// What the primitives of layout_primitives.h share.
namespace heddle::schedule {

/// A new block that runs once for each point of a box, and a loop for each of its iterators.
struct Grid {
  Grid(std::string name, std::span<const ir::Range> box, Origin origin);

  /// The loops around the block around `body`, with the regions that follow from that.
  ir::Stmt around(const Call& call, ir::Stmt body) const;

  std::vector<ir::For> loops;
  ir::Block block;
  std::vector<ir::Expr> point;  ///< The block's iterators.
};

std::vector<ir::Range> box_of(std::span<const ir::Expr> shape);

/// Refuses unless the block's iterators are bound to the loops around it, one to each and in order.
void require_trivial_binding(const Call& call, const BlockSite& block);
/// Refuses unless each of the loops is all that the one before it holds.
void require_perfect_nest(const Call& call, const BlockSite& block, const std::vector<LoopSite>& loops,
                          Refusal::Raises raises);

/// Simplified, except that an iterator of extent 1 stays where it is the whole index.
ir::Expr tidy_index(const ir::Expr& index, const arith::Facts& facts);

/// Gives the new indices of a load or store, at which the facts hold.
using IndexRewriter = llvm::function_ref<std::vector<ir::Expr>(std::span<const ir::Expr>, const arith::Facts&)>;

/// Turns every use of `from` under `stmt` into one of `to`, which may have another rank. Blocks get their regions of it
/// from their bodies. It must have room for the dimensions of each view. `facts` hold at `stmt`.
ir::Stmt move_accesses(const ir::Stmt& stmt, const arith::Facts& facts, const ir::Buffer& from, const ir::Buffer& to,
                       IndexRewriter rewrite);

/// The function's body, with `replacement` for the path's last statement and the buffers allocated in the scope.
ir::Stmt replace_and_allocate(std::span<const ir::Stmt> path, const ir::Stmt& replacement, const Scope& scope,
                              std::span<const ir::Buffer> buffers);

/// A compact buffer of the same type and scope.
ir::Buffer buffer_like(const ir::Buffer& buffer, std::string name, std::vector<ir::Expr> shape, Origin origin);

}  // namespace heddle::schedule
