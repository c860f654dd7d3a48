#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/diagnostic.h"
#include "analysis/driver/usage.h"

namespace heddle::driver {

/// Whole lines: a top-level statement, with the comments and blank lines above it. The head of an
/// `if __name__ == "__main__":` is a piece, and so is each statement under it.
struct Piece {
  Origin lines;
  bool is_broken = false;
  bool is_under_head = false;
  Usage usage;
};

/// A file's pieces, kept from edit to edit.
class Outline {
 public:
  /// Parses the pieces that differ from the last text's, and as many neighbours as the change spills into. Those with
  /// errors are parsed afresh each time, so that no recovery depends on the edits that led to it.
  void update(std::string_view text);

  /// In order. They hold every byte, unless the file has no statement.
  const std::vector<Piece>& pieces() const { return pieces_; }
  /// The number of the piece that holds an offset.
  size_t piece_at(uint32_t offset) const;
  /// Where the syntax errors are, in order.
  const std::vector<Origin>& errors() const { return errors_; }
  /// How many bytes the last update gave to the parser.
  size_t bytes_parsed() const { return bytes_parsed_; }

 private:
  /// Replaces the pieces from `first` up to `end`, unless the change may reach beyond them.
  bool reparse(std::string_view text, size_t first, size_t end);

  std::string text_;
  std::vector<Piece> pieces_;
  std::vector<Origin> errors_;
  size_t bytes_parsed_ = 0;
};

}  // namespace heddle::driver
