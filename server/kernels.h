#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/driver/analyze.h"

/// Which of a script's programs `build` and `run` take, and under which names.
namespace heddle::server {

/// A function that can be built or run. It points into the analysis that it came from.
struct Kernel {
  std::string name;  ///< Safe for a file and in C, and unlike the others' even where case does not count.
  const driver::Entry* entry = nullptr;
  const driver::Checked* function = nullptr;
  std::vector<std::string> archs;  ///< Those that it was checked for.

  const tvm::Subject& subject() const { return entry->replay.subjects[function->subject]; }
  driver::Proof proof() const { return entry->subject_proofs[function->subject]; }
  /// Whether the script itself builds it for something other than CUDA.
  bool is_for_other_target() const;
  /// The build call, else where the schedule or the program was made.
  Origin origin() const { return subject().build ? subject().build->origin : subject().origin; }
  /// The lowered program under this kernel's name. There must be one.
  lower::Program program() const;
};

/// What the script passes to a build call, else the last state of each schedule, else its bare functions. A kernel that
/// occurs several times is there once. Those for other targets come last, so that CUDA's keep their plain names.
std::vector<Kernel> kernels_of(const driver::Analysis& analysis);

}  // namespace heddle::server
