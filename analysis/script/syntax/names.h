#pragma once

#include <string>
#include <string_view>

namespace heddle::syntax {

/// The text with its names as Python reads them, which is in Unicode's form NFKC. A run of bytes beyond ASCII is left
/// as it is if it is not UTF-8, or is longer than any name.
std::string normal_names(std::string_view text);

}  // namespace heddle::syntax
