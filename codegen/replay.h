#pragma once

#include <string_view>

#include "analysis/lower/lower.h"

/// Which of the check's errors a run can show, and on what program.
namespace heddle::codegen {

/// Empty if an error of this rule may be a fault of a program that TVM builds. Otherwise why there is nothing to run.
std::string_view why_no_replay(std::string_view rule);
/// The same for an error of one function, of which more is known.
std::string_view why_no_replay(std::string_view rule, const lower::Lowered& lowered, bool is_te);

/// The function as TVM would build it, where Heddle's own kernels avoid the fault of this rule; else `lowered`.
lower::Lowered lowered_for_replay(std::string_view rule, const ir::Function& scheduled, const lower::Lowered& lowered);

}  // namespace heddle::codegen
