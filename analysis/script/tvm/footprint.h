#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/base/origin.h"
#include "analysis/base/release.h"

namespace heddle::tvm {

/// All the ways, other than by names, in which an analysis would bear on further statements of the same file.
struct Footprint {
  Releases spelled = Releases::all();  ///< Those that accept every spelling that was reached. May be empty.
  bool ends = true;                    ///< Whether the module ran to its end.
  bool is_open = false;                ///< Whether the module may have names that it was not seen to bind.
  double load = 0;                     ///< The greatest share that it took of a limit on the whole file.
  std::vector<Origin> uncalled;        ///< The functions that were not called while the module ran.
  std::vector<Origin> entered;         ///< Those that were run as entries.

  /// Labels for state that a file has once. Two analyses bear on each other if one reads what the other writes.
  std::set<std::string> writes;
  std::set<std::string> reads;
};

}  // namespace heddle::tvm
