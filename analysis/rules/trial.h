#pragma once

#include <optional>
#include <vector>

#include "analysis/arith/evaluate.h"
#include "analysis/ir/function.h"
#include "analysis/rules/sample.h"

/// Plain evaluation of a whole function, to find witnesses against it. A trial can show a fault, never its absence.
namespace heddle::rules {

/// A thread reads an element of global memory that only others wrote, in the same launch, with no barrier between; or
/// several threads update one element in the same statement.
struct Race {
  ir::Buffer buffer;
  Origin read;
  Origin write;             ///< Unknown for an update.
  arith::Assignment where;  ///< The loops around the read.
};

struct Trial {
  /// For each parameter, its elements afterwards in row-major order; none for a scalar.
  std::vector<std::vector<Sample>> arguments;
  std::optional<Race> race;
};

/// The most operations that a trial makes: a GEMM of about 48 cubed.
inline constexpr int64_t kTrialBudget = 4'000'000;

/// Runs a placed function (see lower.h) at these sizes, on made-up inputs that depend only on their position. All
/// threads go through each statement together, reads before writes, which is one of the orders that a GPU may take.
/// Empty if that would pass the budget, which is known beforehand, or is inconclusive.
std::optional<Trial> run_trial(const ir::Function& placed, const arith::Assignment& sizes);

}  // namespace heddle::rules
