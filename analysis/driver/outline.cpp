#include "analysis/driver/outline.h"

#include <algorithm>
#include <utility>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include "analysis/script/syntax/parse.h"

namespace heddle::driver {
namespace {

using Statements = std::span<const syntax::Stmt* const>;

/// The start of the line after the one that holds `offset`.
size_t next_line(std::string_view text, size_t offset) {
  const size_t ending = text.find_first_of("\r\n", offset);
  if (ending == std::string_view::npos) return text.size();
  return ending + (text.substr(ending, 2) == "\r\n" ? 2 : 1);
}

/// Cuts a parsed text into pieces.
class Cutter {
 public:
  Cutter(std::string_view text, const Diagnostics& errors) : text_(text), errors_(errors) {}

  std::vector<Piece> run(Statements body) && {
    cut(body, text_.size(), false);
    return std::move(pieces_);
  }

 private:
  /// Whether `stmt` has the first code at or after the start of a line, and would parse the same without what is above.
  bool starts_at(size_t line, const syntax::Stmt& stmt, bool is_under_head) const {
    size_t code = text_.find_first_not_of(" \t", line);
    while (code < stmt.origin.begin && (text_[code] == '#' || text_[code] == '\r' || text_[code] == '\n')) {
      line = next_line(text_, code);
      code = text_.find_first_not_of(" \t", line);
    }
    return code <= stmt.origin.begin && (code == stmt.origin.begin || text_[code] == '@') &&
           (is_under_head || code == line);
  }

  bool has_error(size_t end) const {
    return llvm::any_of(errors_, [&](const Diagnostic& error) {
      return error.origin.begin >= done_ && (error.origin.begin < end || end == text_.size());
    });
  }

  /// Adds the pieces of the statements, whose lines go from `done_` to `end`.
  void cut(Statements body, size_t end, bool is_under_head) {
    for (size_t count = 1; count <= body.size(); ++count) {
      const size_t line = count == body.size() ? end : next_line(text_, body[count - 1]->origin.end);
      if (count < body.size() && !starts_at(line, *body[count], is_under_head)) continue;
      if (is_under_head || count > 1 || !cut_main(*body[0], line)) {
        add(line, usage_of(body.first(count), text_.substr(done_, line - done_)), is_under_head);
      }
      body = body.subspan(std::exchange(count, 0));
    }
  }

  bool cut_main(const syntax::Stmt& stmt, size_t end) {
    const auto* branch = stmt.as<syntax::If>();
    if (branch == nullptr || !branch->orelse.empty() || has_error(end)) return false;
    const std::string_view head = text_.substr(stmt.origin.begin);
    if (!head.starts_with(R"(if __name__ == "__main__":)") && !head.starts_with("if __name__ == '__main__':")) {
      return false;
    }
    const size_t line = next_line(text_, stmt.origin.begin);
    if (!starts_at(line, *branch->body[0], true)) return false;
    add(line, {.kind = Usage::Kind::Constant, .reads = {symbol_for("__name__")}}, false);
    cut(branch->body, end, true);
    return true;
  }

  void add(size_t end, Usage usage, bool is_under_head) {
    const Origin lines{static_cast<uint32_t>(done_), static_cast<uint32_t>(end)};
    pieces_.push_back({lines, has_error(end), is_under_head, std::move(usage)});
    done_ = end;
  }

  std::string_view text_;
  const Diagnostics& errors_;
  std::vector<Piece> pieces_;
  size_t done_ = 0;
};

/// Whether the errors may be those of a string that ends, or begins, outside the text.
bool has_loose_string(llvm::StringRef text, const Diagnostics& errors) {
  const auto is_of_string = [](const Diagnostic& error) { return error.message.starts_with("unterminated"); };
  return !errors.empty() &&
         (llvm::any_of(errors, is_of_string) || text.count(R"(""")") % 2 != 0 || text.count("'''") % 2 != 0);
}

Origin shifted(Origin origin, uint32_t distance) { return {origin.begin + distance, origin.end + distance}; }

}  // namespace

size_t Outline::piece_at(uint32_t offset) const {
  const auto after = llvm::partition_point(pieces_, [&](const Piece& piece) { return piece.lines.begin <= offset; });
  return static_cast<size_t>(after - pieces_.begin()) - 1;
}

void Outline::update(std::string_view text) {
  bytes_parsed_ = 0;
  if (text == text_) return;
  size_t first = 0;
  size_t end = 0;
  if (!pieces_.empty()) {
    const auto head = std::mismatch(text_.begin(), text_.end(), text.begin(), text.end()).first - text_.begin();
    const auto tail = std::mismatch(text_.rbegin(), text_.rend() - head, text.rbegin(), text.rend() - head).first;
    first = piece_at(static_cast<uint32_t>(head));
    end = piece_at(static_cast<uint32_t>(text_.rend() - tail)) + 1;
    if (!errors_.empty()) {
      first = std::min(first, piece_at(errors_.front().begin));
      end = std::max(end, piece_at(errors_.back().begin) + 1);
    }
  }
  for (size_t margin = errors_.empty() ? 0 : 1;; margin = 8 * margin + 1) {
    first -= std::min(first, margin);
    end = std::min(end + margin, pieces_.size());
    while (first > 0 && pieces_[first].is_under_head) --first;
    while (end < pieces_.size() && pieces_[end].is_under_head) ++end;
    if (reparse(text, first, end)) break;
  }
  text_ = text;
}

bool Outline::reparse(std::string_view text, size_t first, size_t end) {
  const bool is_at_end = end == pieces_.size();
  const auto growth = static_cast<uint32_t>(text.size() - text_.size());  // It wraps around, and back in each sum.
  const uint32_t begin = first == 0 ? 0 : pieces_[first].lines.begin;
  const size_t stop = is_at_end ? text.size() : pieces_[end].lines.begin + growth;
  const std::string_view window = text.substr(begin, stop - begin);
  bytes_parsed_ += window.size();
  const syntax::Parsed parsed = syntax::parse(Source("", std::string(window)));
  std::vector<Piece> fresh = Cutter(window, parsed.diagnostics).run(parsed.module.body);
  for (Piece& piece : fresh) piece.lines = shifted(piece.lines, begin);

  if (first > 0 || !is_at_end) {
    if (fresh.empty() || has_loose_string({window.data(), window.size()}, parsed.diagnostics)) return false;
    // An error needs a sound statement on each side; and comments at the end belong to what follows.
    if (first > 0 && fresh.front().is_broken) return false;
    const size_t last_line = next_line(window, parsed.module.body.back()->origin.end);
    const bool ends_line = window.ends_with('\n') && !window.ends_with("\\\n") && !window.ends_with("\\\r\n");
    const bool ends_well = !fresh.back().is_broken && last_line == window.size() && ends_line;
    if (!is_at_end && !ends_well) return false;
  }
  for (size_t i = end; i < pieces_.size(); ++i) pieces_[i].lines = shifted(pieces_[i].lines, growth);
  const auto gap =
      pieces_.erase(pieces_.begin() + static_cast<ptrdiff_t>(first), pieces_.begin() + static_cast<ptrdiff_t>(end));
  pieces_.insert(gap, std::make_move_iterator(fresh.begin()), std::make_move_iterator(fresh.end()));
  errors_.clear();
  for (const Diagnostic& error : parsed.diagnostics) errors_.push_back(shifted(error.origin, begin));
  std::stable_sort(errors_.begin(), errors_.end(), [](Origin a, Origin b) { return a.begin < b.begin; });
  return true;
}

}  // namespace heddle::driver
