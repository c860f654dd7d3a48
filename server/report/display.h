#pragma once

#include <cstddef>
#include <string>
#include <string_view>

/// Users' text on a terminal.
namespace heddle::server {

/// `text` with an escape such as `\x1b` in place of each control character, each character that reorders text, and
/// each byte that is not UTF-8.
std::string printable(std::string_view text);

/// A line of source, and the columns of the terminal that show a part of it.
struct Excerpt {
  std::string text;  ///< Printable, with tabs expanded; of a long line, only what is near the start of the part.
  size_t indent = 0;
  size_t width = 0;  ///< At least 1.
};

/// `begin` and `end` count bytes, and may lie past the end of the line.
Excerpt excerpt(std::string_view line, size_t begin, size_t end);

}  // namespace heddle::server
