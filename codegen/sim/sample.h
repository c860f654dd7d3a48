#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codegen/run.h"
#include "codegen/sim/compile.h"

/// Which elements of a large output are compared, and the code that computes only those.
namespace heddle::codegen::sim {

/// One run of each side, and their comparison.
struct Trial {
  ir::Function unscheduled;
  std::optional<Code> reference;
  std::vector<KernelCode> kernels;  ///< None if they are launched elsewhere.
  std::optional<Patch> patch;       ///< What is compared, if not all.

  /// The operations of the kernels.
  double simulated() const;
  /// Those of the longer side.
  double operations() const;
};

struct Sampler {
  const ir::Function& unscheduled;
  const lower::Program& program;
  const Bindings& bindings;
  const RunOptions& options;

  /// Trials for patches of each of these arguments: the last and the first corner, and then in turn one from inside,
  /// one from a face and one from another corner, by the seed. None if there is no sample within `limit` operations.
  std::vector<Trial> plan(std::span<const size_t> outputs, double limit) const;

  /// Adds trials for the first and the last element of a launch's output that still look unwritten. A sample seldom
  /// meets a dropped tile, but this does.
  void add_unwritten(size_t argument, const Array& output, std::vector<Trial>& trials) const;
};

}  // namespace heddle::codegen::sim
