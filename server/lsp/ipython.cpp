#include "server/lsp/ipython.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include <llvm/ADT/StringExtras.h>

#include "analysis/base/text.h"

namespace heddle::server::lsp {
namespace {

/// The cell magics that run their cell as Python.
constexpr auto kPythonMagics = std::to_array<std::string_view>({"capture", "debug", "prun", "time", "timeit"});
constexpr std::string_view kBlanks = " \t";

/// Follows strings and brackets through lines of Python, for `%` and `!` mean something else inside a statement.
class Continuation {
 public:
  bool is_open() const { return depth_ > 0 || !quote_.empty() || is_escaped_; }

  void read(std::string_view line) {
    is_escaped_ = false;
    while (!line.empty() && (!quote_.empty() || line.front() != '#')) {
      is_escaped_ = line == "\\";
      line.remove_prefix(std::min(line.size(), step(line)));
    }
    if (quote_.size() == 1 && !is_escaped_) quote_.clear();
  }

 private:
  /// How many bytes it has taken.
  size_t step(std::string_view rest) {
    const char first = rest.front();
    if (first == '\\') return 2;
    if (!quote_.empty()) return rest.starts_with(quote_) ? std::exchange(quote_, "").size() : 1;
    if (first == '"' || first == '\'') {
      quote_.assign(rest.starts_with(std::string(3, first)) ? 3 : 1, first);
      return quote_.size();
    }
    if (first == '(' || first == '[' || first == '{') ++depth_;
    if (first == ')' || first == ']' || first == '}') depth_ = std::max(depth_ - 1, 0);
    return 1;
  }

  int depth_ = 0;
  std::string quote_;
  bool is_escaped_ = false;
};

bool is_of_names(llvm::StringRef text, llvm::StringRef also) {
  return std::all_of(text.begin(), text.end(),
                     [&](char byte) { return llvm::isAlnum(byte) || byte == '_' || also.contains(byte); });
}

bool starts_with_one_of(llvm::StringRef text, llvm::StringRef bytes) {
  return !text.empty() && bytes.contains(text.front());
}

/// What stands for a line that starts a statement, if the line is IPython's own.
std::optional<std::string> stand_in(std::string_view line) {
  const size_t indent = std::min(line.find_first_not_of(kBlanks), line.size());
  const llvm::StringRef code = llvm::StringRef(line.data(), line.size()).trim();
  const bool asks_for_help = code.rtrim('?') != code && is_of_names(code.rtrim('?'), ".*");
  if (asks_for_help || starts_with_one_of(code, "%!?")) return concat(line.substr(0, indent), "pass");
  const auto [targets, value] = code.split('=');
  if (!is_of_names(targets, "., \t") || !starts_with_one_of(value.ltrim(), "%!")) return std::nullopt;
  return concat(line.substr(0, indent + targets.size()), "= get_ipython()");
}

bool is_python(const Source& cell) {
  llvm::StringRef text = llvm::StringRef(cell.text().data(), cell.text().size()).ltrim();
  if (!text.consume_front("%%")) return true;
  const std::string magic = text.take_until(llvm::isSpace).str();
  return std::find(kPythonMagics.begin(), kPythonMagics.end(), magic) != kPythonMagics.end();
}

}  // namespace

std::optional<std::string> python_of_cell(const Source& cell) {
  if (!is_python(cell)) return std::nullopt;
  std::string python;
  Continuation statement;
  bool continues_magic = false;
  for (uint32_t number = 1; number <= cell.line_count(); ++number) {
    const std::string_view line = cell.line(number);
    std::optional<std::string> replaced = statement.is_open() ? std::nullopt : stand_in(line);
    if (continues_magic) replaced = "";
    continues_magic = replaced && line.ends_with('\\');
    if (!replaced) statement.read(line);
    python.append(replaced ? *replaced : line) += '\n';
  }
  return python;
}

}  // namespace heddle::server::lsp
