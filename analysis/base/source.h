#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/origin.h"

namespace heddle {

/// What a column counts: reports use code points, LSP uses UTF-16 code units.
enum class ColumnUnit : uint8_t { CodePoint, Utf16 };

/// A line and a column, both from 1.
struct Position {
  uint32_t line = 1;
  uint32_t column = 1;

  bool operator==(const Position&) const = default;
};

/// A file's text in valid UTF-8, without a byte order mark. Lines end in LF, CRLF or a lone CR.
class Source {
 public:
  Source(std::string path, std::string text);

  const std::string& path() const { return path_; }
  std::string_view text() const { return text_; }
  std::string_view text(Origin origin) const;

  uint32_t line_count() const { return static_cast<uint32_t>(line_starts_.size()); }
  /// The text of a line, without its ending. Empty past the last line.
  std::string_view line(uint32_t number) const;

  Position position(uint32_t offset, ColumnUnit unit = ColumnUnit::CodePoint) const;
  /// The inverse of `position`. A position past the end of its line, or of the file, is moved back to that end.
  uint32_t offset(Position position, ColumnUnit unit = ColumnUnit::CodePoint) const;

 private:
  std::string path_;
  std::string text_;
  std::vector<uint32_t> line_starts_;
};

}  // namespace heddle
