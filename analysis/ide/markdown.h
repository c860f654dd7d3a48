#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

/// Whatever comes from the script goes into Markdown through `code` or `fenced`, and so stays text.
namespace heddle::ide {

/// With control characters escaped, and cut short after about `width` bytes.
std::string one_line(std::string_view text, size_t width = 120);

/// A span of code on one line.
std::string code(std::string_view text);

/// A block of code, with the lines after the first `most` left out.
std::string fenced(std::string_view language, std::span<const std::string> lines, size_t most = 32);

/// Heddle's own Markdown without its delimiters of code and emphasis.
std::string plain_text(std::string_view markdown);

/// "49,152".
std::string grouped(int64_t number);

}  // namespace heddle::ide
