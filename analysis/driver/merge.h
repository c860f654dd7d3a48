#pragma once

#include <span>

#include "analysis/driver/analyze.h"
#include "analysis/driver/slices.h"

/// From the analyses of a file's slices to that of the file.
namespace heddle::driver {

/// Puts them in order of position. A line that is reached several times says the same thing once, at its most severe.
void sort_diagnostics(Diagnostics& all);

/// Whether slices can share the statements that gave this analysis: they import TVM and do nothing with it, and the
/// files that they import keep no state.
bool is_common_ground(const Analysis& analysis);

/// The diagnostics that the whole file would have, given an analysis for each slice under the same releases. Where
/// slices bear on each other it adds to `ties`, and the result is of no use. Empty if no ties would help. The notes in
/// other files are numbered by `imports`.
std::optional<Diagnostics> merge(const Outline& outline, std::span<const Slice> slices,
                                 std::span<const Analysis* const> analyses, Ties& ties, Imports& imports);

}  // namespace heddle::driver
