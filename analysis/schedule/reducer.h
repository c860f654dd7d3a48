#pragma once

#include <span>
#include <vector>

#include "analysis/schedule/call.h"

namespace heddle::schedule {

/// A block read as a fold by one of TVM's associative reducers: sum, product, min, max, two sums at once, argmax and
/// argmin. All of its lists have an item for each accumulator.
struct Reduction {
  using Values = std::vector<ir::Expr>;

  std::vector<ir::Buffer> buffers;
  Values identities;
  Values terms;
  Values (*combine)(const Values& accumulators, const Values& terms) = nullptr;
  std::vector<ir::Expr> indices;  ///< Of the element that is accumulated, in each of the buffers.
  Origin origin;                  ///< Of the update.

  /// Stores each of the values in its buffer.
  ir::Stmt store(const Values& values) const;
  /// Folds the terms into the buffers.
  ir::Stmt update() const;
  Values loads() const;
};

/// Refuses a block whose init and body are not such a fold, in just the form that TVM looks for.
Reduction read_reduction(const Call& call, const ir::Block& block);

}  // namespace heddle::schedule
