#include "analysis/base/source.h"

#include <algorithm>
#include <utility>

namespace heddle {
namespace {

/// How many columns the character that starts with `byte` takes; 0 for a byte in the middle of a character.
uint32_t columns_of(char byte, ColumnUnit unit) {
  const auto bits = static_cast<unsigned char>(byte);
  if ((bits & 0xC0) == 0x80) return 0;
  return unit == ColumnUnit::Utf16 && bits >= 0xF0 ? 2 : 1;
}

}  // namespace

Source::Source(std::string path, std::string text) : path_(std::move(path)), text_(std::move(text)), line_starts_{0} {
  for (uint32_t i = 0; i < text_.size(); ++i) {
    if (text_[i] == '\n' || (text_[i] == '\r' && text_[i + 1] != '\n')) line_starts_.push_back(i + 1);
  }
}

std::string_view Source::text(Origin origin) const {
  if (origin.begin >= text_.size() || origin.end < origin.begin) return {};
  return text().substr(origin.begin, origin.end - origin.begin);
}

std::string_view Source::line(uint32_t number) const {
  if (number == 0 || number > line_count()) return {};
  const std::string_view rest = text().substr(line_starts_[number - 1]);
  const size_t length = number < line_count() ? line_starts_[number] - line_starts_[number - 1] : rest.size();
  std::string_view result = rest.substr(0, length);
  while (result.ends_with('\n') || result.ends_with('\r')) result.remove_suffix(1);
  return result;
}

Position Source::position(uint32_t offset, ColumnUnit unit) const {
  offset = std::min(offset, static_cast<uint32_t>(text_.size()));
  const auto next_line = std::upper_bound(line_starts_.begin(), line_starts_.end(), offset);
  Position result{.line = static_cast<uint32_t>(next_line - line_starts_.begin())};
  for (uint32_t i = line_starts_[result.line - 1]; i < offset; ++i) result.column += columns_of(text_[i], unit);
  return result;
}

uint32_t Source::offset(Position position, ColumnUnit unit) const {
  if (position.line > line_count()) return static_cast<uint32_t>(text_.size());
  const uint32_t number = std::max(position.line, 1U);
  uint32_t result = line_starts_[number - 1];
  uint32_t column = 1;
  for (const char byte : line(number)) {
    column += columns_of(byte, unit);
    if (column > std::max(position.column, 1U)) break;
    ++result;
  }
  return result;
}

}  // namespace heddle
