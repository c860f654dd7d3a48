#include "analysis/script/syntax/import_lines.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <llvm/ADT/StringExtras.h>

#include "analysis/script/syntax/names.h"

namespace heddle::syntax {
namespace {

bool is_of_name(char byte) { return llvm::isAlnum(byte) || byte == '_' || !llvm::isASCII(byte); }

/// Whether a byte goes on with the statement, as a blank, a backslash or the line end after one does.
bool is_blank_at(llvm::StringRef text, size_t at) {
  if (text[at] == '\n' && at > 0 && text[at - 1] == '\r') --at;
  const bool is_line_end = text[at] == '\n' || text[at] == '\r';
  return is_line_end ? at > 0 && text[at - 1] == '\\' : llvm::isSpace(text[at]) || text[at] == '\\';
}

/// Where the statement starts whose word `import` is at `keyword`. Empty if it is seen to be none.
std::optional<size_t> statement_start(llvm::StringRef text, size_t floor, size_t keyword) {
  size_t start = keyword;
  for (size_t at = keyword; at > floor; --at) {
    if (is_blank_at(text, at - 1)) continue;
    if (!is_of_name(text[at - 1]) && text[at - 1] != '.') break;
    start = at - 1;
  }
  return start == keyword || text.substr(start, 4) == "from" ? std::optional(start) : std::nullopt;
}

/// Appends the statement as one line, without its comments and brackets. Returns where it ends.
size_t copy_statement(llvm::StringRef text, size_t at, std::string& lines) {
  for (bool is_in_brackets = false; at < text.size(); ++at) {
    const char byte = text[at];
    if (is_of_name(byte) || byte == '.' || byte == ',' || byte == '*') {
      lines += byte;
    } else if (is_in_brackets && byte == '#') {
      at = std::min(text.find_first_of("\r\n", at), text.size()) - 1;
    } else if (byte == '(' || is_blank_at(text, at) || (is_in_brackets && llvm::isSpace(byte))) {
      is_in_brackets = is_in_brackets || byte == '(';
      if (!lines.ends_with(' ')) lines += ' ';
    } else {
      break;
    }
  }
  lines.resize(lines.find_last_not_of(", ") + 1);
  lines += '\n';
  return at;
}

}  // namespace

std::string import_lines(std::string_view text) {
  constexpr std::string_view kKeyword = "import";
  std::string lines;
  size_t done = 0;
  for (size_t at = text.find(kKeyword); at != std::string_view::npos; at = text.find(kKeyword, at)) {
    const size_t keyword = std::exchange(at, at + kKeyword.size());
    if (at == text.size() || is_of_name(text[at]) || (keyword > 0 && is_of_name(text[keyword - 1]))) continue;
    const std::optional<size_t> start = statement_start(text, done, keyword);
    if (start) at = copy_statement(text, *start, lines);
    done = at;
  }
  return lines;
}

std::vector<std::string> imported_names(std::string_view text) {
  const std::string lines = normal_names(import_lines(text));
  std::vector<std::string> names;
  for (llvm::StringRef line : llvm::split(lines, '\n')) {
    std::string module;
    if (line.consume_front("from")) {
      line = line.ltrim();
      const size_t dots = std::min(line.find_first_not_of('.'), line.size());
      const size_t end =
          line.drop_front(dots).take_front(7) == "import " ? dots : std::min(line.find(' '), line.size());
      module = line.take_front(end).str();
      line = line.drop_front(end).ltrim();
    }
    if (!line.consume_front("import")) continue;
    for (const llvm::StringRef alias : llvm::split(line, ',')) {
      const llvm::StringRef name = alias.ltrim().split(' ').first;
      const bool needs_dot = !module.empty() && !module.ends_with('.');
      if (!name.empty()) names.push_back(name == "*" ? module : module + (needs_dot ? "." : "") + name.str());
    }
  }
  return names;
}

}  // namespace heddle::syntax
