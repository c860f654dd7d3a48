#pragma once

#include <vector>

#include "analysis/base/diagnostic.h"
#include "analysis/base/release.h"

/// Where TVM's lowering of a TE schedule fails or goes wrong, though the schedule has a meaning and Heddle a kernel for
/// it. Each was seen in a run of TVM 0.6.1 or 0.19.0, and is put down to the releases between only if both have it.
namespace heddle::te {

class Schedule;
struct Plan;
struct Signature;

struct Quirk {
  /// A warning: `tvm-refuses` where TVM raises.
  Diagnostic diagnostic;
  Releases releases = Releases::all();
  bool only_in_build = false;  ///< Whether `tvm.lower` lets it pass.
  bool needs_symbols = false;  ///< Whether it would go with numbers for the symbolic sizes.
};

std::vector<Quirk> find_quirks(const Schedule& schedule, const Plan& plan, const Signature& signature);

}  // namespace heddle::te
