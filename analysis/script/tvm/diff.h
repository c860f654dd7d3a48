#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle::tvm {

/// The first few lines in which two printed programs differ, each after "- " or "+ ", and with "..." for the lines
/// between. Lines that differ only in names count as the same, unless all do.
std::vector<std::string> short_diff(std::string_view first, std::string_view second);

}  // namespace heddle::tvm
