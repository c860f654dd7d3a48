#pragma once

#include <vector>

#include "analysis/arith/subspace.h"
#include "analysis/schedule/call.h"

namespace heddle::schedule {

/// Whether the expression is a quotient or a remainder.
bool is_digit(const ir::Expr& expr);

/// The block's bindings.
std::vector<ir::Expr> values_of(const ir::Block& block);

/// The block when it was last given loops of its own. Splitting and fusing those keeps the values that the bindings
/// take, so TVM does not look again; and the question is easiest in this first form.
struct Placement {
  BlockSite block;
  size_t steps = 0;  ///< How many there were by then.
};
Placement placement_of(const Call& call, const BlockSite& block);

/// A split or a fuse.
struct Renumbering {
  const Step* step = nullptr;
  std::span<const ir::For> before;
  std::span<const ir::For> after;
  bool is_own = false;  ///< Whether the block was under the loops at the time.

  bool is_split() const { return step->primitive == "split"; }
  /// Whether the new loops have more iterations than the old.
  bool is_ragged() const;
  /// The old loops' values, over the new loops.
  ir::VarMap values() const;
};

/// How a block came by its loops.
class Lineage {
 public:
  Lineage(const Call& call, const ir::Label& label);

  /// The bindings as TVM has them: it takes a quotient or remainder apart only if that leaves none.
  const std::vector<ir::Expr>& bindings() const { return bindings_; }
  /// The loops that the splits and fuses have made of `loop`.
  ir::Expr descendants(const ir::Var& loop) const;

  /// The fuse that made the loop, or null.
  const Renumbering* fuse_of(const ir::Var& loop) const;
  /// The split whose loops stand on both sides of the cut, and in `culprit`: one that leaves a remainder or that cuts a
  /// fused loop, before any other. Or null.
  const Renumbering* split_behind(const ir::Expr& culprit, const arith::Cut& cut) const;
  /// A ragged split of another block's loop, whose outer part the block was attached under and `culprit` uses. Or null.
  const Renumbering* ragged_split_above(const ir::Expr& culprit, const arith::Cut& cut) const;
  /// A split of a loop that was fused from several that move, if all of its parts are above the cut. Or null.
  const Renumbering* split_of_fused_tiles(const arith::Cut& cut) const;

 private:
  std::vector<Renumbering> changes_;  ///< All those of the function.
  std::vector<ir::Expr> bindings_;
};

}  // namespace heddle::schedule
