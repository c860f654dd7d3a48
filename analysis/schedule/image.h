#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/schedule/call.h"
#include "analysis/schedule/index_map.h"

namespace heddle::schedule {

/// What an index map makes of a box.
class Image {
 public:
  /// `facts` hold where the box is. Refuses a map whose results are not integers that start at 0.
  Image(Call& call, const IndexMap& map, std::span<const ir::Range> box, const arith::Facts& facts);

  /// As in TVM, a remainder counts with all its values, even where the box is too small to reach them.
  const std::vector<ir::Expr>& shape() const { return shape_; }
  /// Those given, and that the variables which the map takes from outside are sizes.
  const arith::Facts& facts() const { return facts_; }
  /// Whether the shape has no more points than the box. A witness has the sizes for which it does.
  arith::Verdict is_dense() const;
  /// Two points of the box that go to one place, if any are found.
  std::optional<arith::Assignment> collision() const;
  /// For a message on a `collision`.
  std::string describe(const arith::Assignment& collision) const;
  /// Why TVM cannot derive the map's inverse, if it cannot. It can for sums of digits of which none is used twice.
  std::optional<std::string> why_unreadable() const;

  /// The inverse that the script gave, else one that is proved to give back each point of the box; if there is one.
  std::optional<IndexMap> inverse() const;
  /// The condition that no point of the box goes to `point`, which the inverse takes to `source`.
  ir::Expr is_padding(std::span<const ir::Expr> point, std::span<const ir::Expr> source,
                      const arith::Facts& facts) const;

 private:
  ir::Expr extent_of(const ir::Expr& output);
  /// `n`, if the outputs have `input // n` and `input % n` and that is no literal; else none. What follows from such
  /// a divisor cannot be simplified, or compared by proof, so it is spelled as TVM spells it.
  ir::Expr variable_divisor(const ir::Expr& input) const;

  Call& call_;
  const IndexMap& map_;
  std::vector<ir::Range> box_;
  std::vector<ir::Var> inputs_;  ///< In the types of the box.
  std::vector<ir::Var> others_;  ///< The second point of a collision.
  std::vector<ir::Expr> outputs_;
  arith::Facts facts_;  ///< With the inputs running over the box.
  std::vector<ir::Expr> shape_;
};

}  // namespace heddle::schedule
