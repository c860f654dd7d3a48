#pragma once

#include <optional>
#include <vector>

#include "codegen/run.h"

namespace heddle::codegen::sim {

/// Compares an output with the reference's. Integers must be equal, and floats within a few units in the last place.
///
/// A schedule may add terms in another order, which moves a sum by as much as its rounding errors do. That is measured
/// and not guessed: `allow` takes the output of a run of the reference whose sums were rounded at random. So the
/// tolerance follows the types, the lengths of reductions and the cancellation in them, through all stages.
class Comparison {
 public:
  Comparison(std::string name, Array expected, Array got);

  void allow(const Array& jittered);
  std::optional<Mismatch> mismatch() const;
  /// Whether rounding could explain every difference, given a wide enough tolerance.
  bool is_only_inexact() const;

 private:
  bool agrees(int64_t position) const;

  std::string name_;
  Array expected_;
  Array got_;
  std::vector<double> noise_;  ///< For each element; empty before `allow`.
};

}  // namespace heddle::codegen::sim
