#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/arith/prover.h"

namespace heddle::arith {

/// Indices as a function of loops, of the kind that split, fuse and reorder make: sums of mixed-radix digits.
/// Variables other than the loops stand still, and may shift an index.
///
/// The inverse is read off the digits, and is a guess until `is_onto` or `is_injective` has proved it, so a shape that
/// the reading does not foresee costs an Unknown and never a wrong answer.
class IterMap {
 public:
  /// `facts` has the loops' ranges; the iterations are those where `predicate` holds. Empty if an index is not
  /// quasi-affine in the loops: one of them is multiplied by another, or is under a load, call, min, max or select.
  static std::optional<IterMap> detect(std::span<const ir::Expr> indices, std::span<const ir::Var> loops,
                                       const ir::Expr& predicate, const Facts& facts);

  /// For each index, the range of its values, free of the loops.
  const std::vector<ir::Range>& box() const { return box_; }

  /// Whether every point of the box is reached. With `detect`, this is what TVM calls an affine binding: `i * 2`
  /// leaves holes, and so does `(i, i)`. Loops that no index uses do not matter.
  Truth is_onto(Prover& prover) const;

  /// Whether no two iterations give the same indices. A witness has one iteration, then the other.
  Verdict is_injective(Prover& prover) const;

  /// Each loop's value in an iteration that gives `values` for the indices. True for all of the box if the map is
  /// onto; and for all the values that it takes, if `inverse_is_exact`.
  ir::VarMap inverse(std::span<const ir::Expr> values) const;
  /// Whether `inverse(indices)` is proved to give back the loops.
  bool inverse_is_exact(Prover& prover) const;

 private:
  IterMap() = default;

  /// The claim that `inverse(indices)` gives back the loops.
  ir::Expr round_trip() const;

  std::vector<ir::Expr> indices_;
  std::vector<ir::Var> loops_;
  ir::Expr predicate_;
  Facts facts_;
  std::vector<ir::Range> box_;
  std::vector<ir::Var> outputs_;  ///< Stand for the indices' values in `inverse_`.
  ir::VarMap inverse_;
};

}  // namespace heddle::arith
