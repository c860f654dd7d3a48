#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/arith/prover.h"
#include "analysis/ir/stmt.h"

namespace heddle::schedule {

/// A block's iterators as a function of the element that it accesses.
struct Inverse {
  /// Whether each element of a box is accessed by one iteration. If refuted, only `flaw` is set.
  arith::Truth truth = arith::Truth::Proved;
  std::string flaw;              ///< What is wrong with the indices, to follow them in a sentence.
  std::vector<ir::Var> element;  ///< Stands for the element's indices.
  ir::VarMap iters;              ///< Over `element`: the iterators that the indices use, and those of extent 1.

  /// The iterators at the element with these indices.
  ir::VarMap at(std::span<const ir::Expr> indices) const;
};

/// `facts` has the domains of the block's iterators. As in TVM, an index that uses none of them is ignored.
Inverse invert(std::span<const ir::Expr> indices, const ir::Block& block, const arith::Facts& facts,
               arith::Prover& prover);

}  // namespace heddle::schedule
