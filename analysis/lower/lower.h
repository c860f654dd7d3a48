#pragma once

#include <optional>

#include "analysis/arith/prover.h"
#include "analysis/base/diagnostic.h"
#include "analysis/base/release.h"
#include "analysis/lower/permutation.h"
#include "analysis/lower/program.h"

namespace heddle::lower {

/// A conjunct of a guard that was moved out of a loop.
struct Hoisted {
  Origin guard;  ///< See `place_of`.
  ir::Var loop;
};

struct Lowered {
  /// The function without blocks: inits are guarded statements, matched buffers are their sources, and each buffer is
  /// compacted and stands in an Allocate where it really lives. Loops keep their variables and kinds, indices keep
  /// their dimensions, and accesses keep their origins.
  std::optional<ir::Function> placed;
  /// The nest of each kernel just after its barriers are placed, with indices that still have their dimensions.
  std::vector<ir::Stmt> synchronized;
  std::optional<Program> program;
  /// In place of `program` where there are errors that lowering can go past: the kernels with their faults, to replay.
  std::optional<Program> faulty;
  std::vector<Hoisted> hoisted;
  Permuted permuted;
  /// Why there is no program, if there is none. An error is the script's fault: TVM fails to build it too, or builds it
  /// wrongly. A `not-analyzed` hint is a construct that Heddle cannot lower. Beside a program there are only
  /// hints on calls that were not checked.
  Diagnostics diagnostics;
};

/// The one lowering that checks, views and builds share. It lowers unscheduled functions too. Buffers are placed where
/// `release` places them, also where that loses their values.
Lowered lower(const ir::Function& function, arith::Prover& prover, Release release = kNewestRelease);

/// The program as TVMScript-like text, for people to read.
std::string to_string(const Program& program);

}  // namespace heddle::lower
