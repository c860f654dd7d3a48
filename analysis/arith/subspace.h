#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "analysis/arith/prover.h"
#include "analysis/arith/simplify.h"

/// Subspace division: a loop nest is cut in two, and each index into a tile's number and a place within the tile.
namespace heddle::arith {

/// The loops above a cut, and those from there down.
struct Cut {
  std::vector<ir::Var> outer;
  std::vector<ir::Var> inner;
  Facts facts;  ///< Has the ranges of all of them.

  /// Whether the expression uses loops of both sides.
  bool is_straddled_by(const ir::Expr& expr) const;
};

/// An index, with the range that it is said to stay in.
struct Index {
  ir::Expr value;
  ir::Range domain;
};

/// An index as `outer * inner_extent + inner`. Where the inner loops do not move it, it is `outer + offset`.
struct DividedIndex {
  Index outer;
  std::optional<Index> inner;
  ir::Expr offset;  ///< Free of the loops. It is 0 if there is an inner part, which then holds any offset.
};

struct Division {
  std::vector<DividedIndex> indices;
  ir::Expr outer_predicate;
  ir::Expr inner_predicate;
  /// Empty if split, fuse and reorder could have made the indices, and each condition is an upper bound on one side.
  /// Else a clause that says what is out of the ordinary.
  std::string irregularity;
};

/// Why there is no division.
struct Straddle {
  enum class Kind : uint8_t {
    Shape,      ///< The index moves differently in one tile than in another.
    Alignment,  ///< Its tiles have one shape, but overlap or interleave.
    Predicate,  ///< The condition leaves only a part of some tile.
  };

  Kind kind = Kind::Shape;
  size_t index = 0;  ///< Which of the indices, unless it is the predicate.
  ir::Expr culprit;  ///< The index, or the part of the predicate.
  ir::Expr extent;   ///< Of the first tile, for `Alignment`.
  /// An outer iteration whose tile is unlike the first, and where. Empty if the prover finds none.
  Assignment witness;
};

/// Divides the indices, over the iterations where the predicate holds, and the predicate too.
std::variant<Division, Straddle> divide_subspace(std::span<const Index> indices, const ir::Expr& predicate,
                                                 const Cut& cut, UnitVars unit_vars, Prover& prover);

/// The division in which each index, affine or not, goes whole to one side and keeps its domain. Empty if one of them
/// straddles the cut.
std::optional<Division> divide_trivially(std::span<const Index> indices, const Cut& cut);

}  // namespace heddle::arith
