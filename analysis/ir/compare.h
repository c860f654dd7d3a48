#pragma once

#include <optional>
#include <string>

#include "analysis/ir/function.h"

namespace heddle::ir {

/// Compares two functions up to the names of their variables, buffers and blocks, and their own names. Empty if they
/// are the same; else the first difference, in words.
std::optional<std::string> difference(const Function& a, const Function& b);

}  // namespace heddle::ir
