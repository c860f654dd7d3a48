#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/source.h"

/// Texts as an editor has them, and places in them as it counts.
namespace heddle::server::lsp {

/// Lines and columns count from 1, as everywhere in Heddle; columns count UTF-16 code units, as in the protocol.
struct Range {
  Position start;
  Position end;

  bool operator==(const Range&) const = default;
};

struct Location {
  std::string uri;
  Range range;

  bool operator==(const Location&) const = default;
};

/// The absolute path that a `file:` URI names on this machine. Empty for any other URI.
std::optional<std::string> path_of(std::string_view uri);

/// A text that has a URI of its own: a whole file, or one cell of a notebook.
struct Cell {
  std::string uri;
  int64_t version = 0;
  std::string text;
  bool is_python = true;
  bool is_code = true;  ///< False for markup, whatever its language.

  /// Replaces `range`, or everything if there is none.
  void edit(const std::optional<Range>& range, const std::string& replacement);
};

/// What is analyzed as one script: a file, which is one cell, or a notebook.
class Document {
 public:
  explicit Document(Cell file);
  /// The script is the cells of Python in order, without IPython's own lines.
  Document(std::string uri, std::vector<Cell> cells);

  const std::string& uri() const { return uri_; }
  /// The path that its URI names, else the URI.
  const std::string& path() const { return path_; }
  bool is_on_disk() const { return path_ != uri_; }
  bool is_notebook() const { return is_notebook_; }
  const std::vector<Cell>& cells() const { return cells_; }
  /// Null if it has no such cell.
  const Cell* find(std::string_view uri) const;
  const std::string& script() const { return is_notebook_ ? script_ : cells_.front().text; }

  /// These convert to and from offsets in `source`, which is the script decoded. A range ends in the cell where it
  /// starts. `cell` is one of the document's; it has no offsets unless it is a part of the script.
  Location locate(const Source& source, Origin origin) const;
  std::optional<uint32_t> offset(const Source& source, const Cell& cell, Position position) const;

 private:
  /// The lines of the script that a cell has become.
  struct Span {
    size_t cell = 0;
    uint32_t lines_before = 0;
    uint32_t lines = 0;
  };

  /// The editor counts a byte order mark as a column, and the source lacks it.
  uint32_t mark_width(uint32_t line) const;

  std::string uri_;
  std::string path_;
  bool is_notebook_ = false;
  std::vector<Cell> cells_;
  std::vector<Span> spans_;
  std::string script_;
};

}  // namespace heddle::server::lsp
