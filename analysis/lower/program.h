#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/ir/function.h"

namespace heddle::lower {

/// One dimension of a launch.
struct LaunchAxis {
  ir::Var index;        ///< Stands for `blockIdx.x` and the like in the body. None if no loop is bound to the axis.
  ir::Expr extent = 1;  ///< Over the program's scalars.
};

/// The place of a shared buffer in memory that it shares with others; see shared_memory.h.
struct Overlay {
  ir::Buffer buffer;
  int64_t offset = 0;
  int64_t bytes = 0;
};

/// What every thread of one launch runs.
///
/// The body has no blocks and no thread or vectorized loops. Every buffer in it is flat: it has one dimension and a
/// scalar element type. An index may be a vector: a ramp of stride 1 whose base is proved to be a multiple of its
/// lanes, which are 2, 4, 8 or 16 and span at most 16 bytes. A `local` buffer is an Allocate of constant size.
///
/// No buffer has the scope `warp`. The lanes of a warp work together through the calls of warp_ops.h alone.
/// Copies to shared memory may be asynchronous; see async_copies.h.
struct Kernel {
  std::string name;
  std::array<LaunchAxis, 3> grid;
  std::array<LaunchAxis, 3> block;
  std::vector<ir::Buffer> buffers;  ///< The global buffers that it uses: arguments, then workspace.
  std::vector<ir::Var> scalars;     ///< The program's scalars that it uses.
  std::vector<ir::Buffer> shared;   ///< One copy for each block, of constant size; "shared" or "shared.dyn".
  std::vector<Overlay> overlays;    ///< For some of those.
  ir::Stmt body;
  /// Whether it has a loop bound to a block or thread axis. If not, it is one thread's work, which can be simulated but
  /// is not a CUDA kernel.
  bool bound = false;
  Origin origin;
};

struct Argument {
  ir::Param declared;  ///< As in the function, with its shape.
  ir::Buffer flat;     ///< The same memory, as the kernels see it. None for a scalar.
};

/// A function as kernels, which run one after another.
struct Program {
  std::string name;  ///< The `global_symbol`, else the function's name.
  std::vector<Argument> arguments;
  std::vector<ir::Var> scalars;       ///< The symbolic sizes and the scalar parameters, each once.
  std::vector<ir::Buffer> workspace;  ///< Flat global buffers for intermediate results; their sizes may be symbolic.
  std::vector<Kernel> kernels;
  bool noalias = false;  ///< Whether the function promises that its arguments do not overlap.
  Origin origin;
};

}  // namespace heddle::lower
