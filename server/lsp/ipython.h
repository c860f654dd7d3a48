#pragma once

#include <optional>
#include <string>

#include "analysis/base/source.h"

namespace heddle::server::lsp {

/// A notebook's cell as plain Python, line for line, each ending in LF. Magics, shell commands and requests for help do
/// nothing there, and what they assign is unknown. Empty if a cell magic makes the cell something other than Python.
std::optional<std::string> python_of_cell(const Source& cell);

}  // namespace heddle::server::lsp
