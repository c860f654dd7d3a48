#pragma once

#include <optional>

#include "analysis/arith/evaluate.h"
#include "analysis/ir/function.h"

namespace heddle::codegen::gpu {

/// What a function has to do, however it is scheduled: the numerators of its GB/s and TFLOP/s.
struct Work {
  /// Of each input and each output once, so twice for a buffer that is both. Intermediate buffers do not count.
  double bytes = 0;
  /// Floating-point additions, subtractions, products, quotients, minima, maxima and calls of math functions. A branch
  /// counts as its costlier side, and an extent that varies as its value in the middle of the loops around it. Empty
  /// if the count depends on data, or on what an opaque call does.
  std::optional<double> operations;
};

Work work_of(const ir::Function& function, const arith::Assignment& sizes);

}  // namespace heddle::codegen::gpu
