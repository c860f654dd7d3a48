#include "server/lsp/document.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <llvm/ADT/StringExtras.h>

#include "server/files/decode.h"
#include "server/files/ipython.h"

namespace heddle::server::lsp {

std::optional<std::string> path_of(std::string_view uri) {
  llvm::StringRef rest(uri.data(), uri.size());
  if (!rest.consume_front("file:")) return std::nullopt;
  if (rest.consume_front("//")) rest.consume_front("localhost");
  if (rest.empty() || rest.front() != '/') return std::nullopt;
  std::string path;
  for (size_t at = 0; at < rest.size(); ++at) {
    const bool is_escape =
        rest[at] == '%' && at + 2 < rest.size() && llvm::isHexDigit(rest[at + 1]) && llvm::isHexDigit(rest[at + 2]);
    path += is_escape ? static_cast<char>(llvm::hexFromNibbles(rest[at + 1], rest[at + 2])) : rest[at];
    if (is_escape) at += 2;
  }
  return std::filesystem::path(path).lexically_normal();
}

void Cell::edit(const std::optional<Range>& range, const std::string& replacement) {
  if (!range) {
    text = replacement;
    return;
  }
  const Source lines(uri, text);
  const uint32_t start = lines.offset(range->start, ColumnUnit::Utf16);
  const uint32_t end = lines.offset(range->end, ColumnUnit::Utf16);
  text.replace(std::min(start, end), std::max(start, end) - std::min(start, end), replacement);
}

Document::Document(Cell file) : uri_(file.uri), path_(path_of(uri_).value_or(uri_)), spans_{{.lines = UINT32_MAX}} {
  cells_.push_back(std::move(file));
}

Document::Document(std::string uri, std::vector<Cell> cells)
    : uri_(std::move(uri)), path_(path_of(uri_).value_or(uri_)), is_notebook_(true), cells_(std::move(cells)) {
  uint32_t lines_before = 0;
  for (size_t i = 0; i < cells_.size(); ++i) {
    if (!cells_[i].is_python || !cells_[i].is_code) continue;
    const Source cell(cells_[i].uri, cells_[i].text);
    const std::optional<PythonCell> python = python_of_cell(cell);
    if (!python) continue;
    script_ += python->text;
    spans_.push_back({i, lines_before, cell.line_count()});
    lines_before += cell.line_count();
  }
}

const Cell* Document::find(std::string_view uri) const {
  const auto found = std::find_if(cells_.begin(), cells_.end(), [&](const Cell& cell) { return cell.uri == uri; });
  return found == cells_.end() ? nullptr : &*found;
}

uint32_t Document::mark_width(uint32_t line) const { return line == 1 && script().starts_with(kByteOrderMark) ? 1 : 0; }

Location Document::locate(const Source& source, Origin origin) const {
  if (spans_.empty()) return {uri_};
  const uint32_t line = source.position(origin.begin).line;
  const Span& span =
      *std::find_if(spans_.rbegin(), spans_.rend(), [&](const Span& each) { return each.lines_before < line; });
  const uint32_t last = source.offset({span.lines_before + span.lines, UINT32_MAX});
  const auto in_cell = [&](uint32_t offset) {
    const Position at = source.position(std::min(offset, last), ColumnUnit::Utf16);
    return Position{at.line - span.lines_before, at.column + mark_width(at.line)};
  };
  return {cells_[span.cell].uri, {in_cell(origin.begin), in_cell(origin.end)}};
}

std::optional<uint32_t> Document::offset(const Source& source, const Cell& cell, Position position) const {
  for (const Span& span : spans_) {
    if (&cells_[span.cell] != &cell) continue;
    if (position.line > span.lines) position = {span.lines, UINT32_MAX};
    position.line += span.lines_before;
    if (position.column > 1) position.column -= mark_width(position.line);
    return source.offset(position, ColumnUnit::Utf16);
  }
  return std::nullopt;
}

}  // namespace heddle::server::lsp
