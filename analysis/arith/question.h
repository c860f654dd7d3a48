#pragma once

#include <optional>
#include <vector>

#include "analysis/arith/prover.h"

namespace heddle::arith {

/// A claim with the facts that bear on it: what the prover's second and third tiers are asked.
struct Question {
  std::vector<Facts::Bound> bounds;  ///< Outermost first.
  std::vector<ir::Expr> conditions;
  ir::Expr claim;

  /// Whether plain evaluation finds the ranges and conditions true at `values`, and the claim false.
  bool is_refuted_by(const Assignment& values) const;
};

/// The second tier: tries every point if there are few, and else corners, small sizes and a fixed scatter of points.
Verdict search(const Question& question);

/// Lowers the values of a witness, outermost first, for as long as it stays one.
Assignment shrink(const Question& question, Assignment witness);

}  // namespace heddle::arith
