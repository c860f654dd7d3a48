#include "server/files/ipython.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "analysis/base/text.h"
#include "analysis/script/syntax/parse.h"
#include "analysis/script/syntax/tokens.h"

namespace heddle::server {
namespace {

/// The cell magics that run their cell as Python.
constexpr auto kPythonMagics = std::to_array<std::string_view>({"capture", "debug", "prun", "time", "timeit"});
/// The magics that people write without their `%`, which IPython allows.
constexpr auto kAutomagics = std::to_array<std::string_view>(
    {"cat", "cd", "conda", "cp", "env", "load_ext", "ls", "matplotlib", "mkdir", "mv", "pip", "rm", "run", "timeit"});
/// Those that are taken so only in a cell of one line, since their names are common in Python.
constexpr std::string_view kLoneAutomagics =
    "autoreload clear config history less lsmagic magic man more precision pwd pylab reset rmdir set_env time who whos";
/// The magics that set names which cannot be told from their line.
constexpr auto kDefiningMagics = std::to_array<std::string_view>({"load", "run", "store"});
constexpr std::string_view kUnseenCode = "exec(get_ipython())";
constexpr auto kOperatorWords = std::to_array<std::string_view>({"and", "if", "in", "is", "not", "or"});
constexpr auto kBlockWords =
    std::to_array<std::string_view>({"async", "class", "def", "for", "if", "try", "while", "with"});
constexpr std::string_view kBlanks = " \t\f";
constexpr std::string_view kPass = "pass;";
constexpr std::string_view kTimeit = "%%timeit";
/// It does nothing; but the language server does not cut up a file that names `vars`, so a timed cell stays whole.
constexpr std::string_view kTimeitStandIn = "vars;   ";
constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";

/// Follows strings and brackets through lines of Python, for `%` and `!` mean something else inside a statement.
class Continuation {
 public:
  bool is_open() const { return !closers_.empty() || !quote_.empty() || is_escaped_; }

  /// Outside strings and comments.
  bool ends_with(char byte) const { return last_ == byte; }

  /// See `PythonCell::seal`. A block and a decorator are unfinished too, if nothing follows them.
  std::string seal() const {
    if (!is_open() && last_ != ':' && first_ != '@') return "";
    return concat(quote_, std::string(closers_.rbegin(), closers_.rend()), "$\n");
  }

  void read(std::string_view line) {
    bool starts = !is_open();
    is_escaped_ = false;
    while (!line.empty() && (!quote_.empty() || line.front() != '#')) {
      if (!llvm::isSpace(line.front())) {
        last_ = line.front();
        if (std::exchange(starts, false)) first_ = last_;
      }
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
    if (const size_t kind = kOpeners.find(first); kind != std::string_view::npos) closers_ += kClosers[kind];
    if (kClosers.find(first) != std::string_view::npos && !closers_.empty()) closers_.pop_back();
    return 1;
  }

  std::string closers_;  ///< Of the open brackets, the innermost last.
  std::string quote_;
  bool is_escaped_ = false;
  char first_ = 0;  ///< The ends of the last statement.
  char last_ = 0;
};

bool is_of_names(llvm::StringRef text, llvm::StringRef also) {
  return std::all_of(text.begin(), text.end(),
                     [&](char byte) { return llvm::isAlnum(byte) || byte == '_' || also.contains(byte); });
}

bool starts_with_one_of(llvm::StringRef text, llvm::StringRef bytes) {
  return !text.empty() && bytes.contains(text.front());
}

std::string_view first_word(llvm::StringRef text) {
  return text.ltrim().take_while([](char byte) { return llvm::isAlnum(byte) || byte == '_'; });
}

bool is_automagic(llvm::StringRef line) {
  const auto [name, rest] = line.split(' ');
  const llvm::StringRef argument = rest.ltrim(" -./~");
  return llvm::is_contained(kAutomagics, std::string_view(name)) &&
         !llvm::is_contained(kOperatorWords, first_word(rest)) &&
         (argument.empty() ? !rest.trim().empty() : llvm::isAlnum(argument.front()));
}

bool is_lone_automagic(llvm::StringRef code) {
  const auto [name, rest] = code.split(' ');
  const bool assigns = rest.ltrim(" +-*/%&|^@<>").take_front() == "=" || starts_with_one_of(rest.ltrim(), "(,:");
  return (syntax::is_one_of(name, kLoneAutomagics) || llvm::is_contained(kAutomagics, std::string_view(name))) &&
         !assigns;
}

bool asks_for_help(llvm::StringRef code) {
  Continuation statement;
  statement.read(code);
  return statement.ends_with('?') && !statement.is_open();
}

/// For `%env NAME=value` and `%env NAME value`.
std::string setting_of(llvm::StringRef assignment) {
  const auto [name, value] = assignment.split(assignment.contains('=') ? '=' : ' ');
  if (value.empty() || !is_of_names(name.trim(), "")) return "pass";
  const std::string text = is_of_names(value.trim(), " ,-./:") ? concat('"', value.trim().str(), '"') : "get_ipython()";
  return concat("import os as _; _.environ[\"", name.trim().str(), "\"] = ", text);
}

/// What stands for a magic, whose `%` is left off.
std::string effect_of(llvm::StringRef magic, bool is_top_level) {
  const std::string_view name = first_word(magic);
  const llvm::StringRef rest = magic.ltrim().drop_front(name.size()).trim();
  if (name == "env" || name == "set_env") return setting_of(rest);
  if (name == "pylab" && is_top_level) return "from IPython import *";
  const bool sets_names = llvm::is_contained(kDefiningMagics, name) || (name == "time" && rest.contains('=')) ||
                          (name == "time" && llvm::is_contained(kBlockWords, first_word(rest)));
  return std::string(sets_names ? kUnseenCode : "pass");
}

bool times_simple_statement(llvm::StringRef code) {
  return code.consume_front("%time ") && !starts_with_one_of(code.ltrim(), "%!-") &&
         !llvm::is_contained(kBlockWords, first_word(code));
}

/// For the first line of a `%%timeit` cell. The statement that sets it up keeps its columns.
std::string set_up_timing(std::string_view line, size_t indent) {
  const std::string_view head = line.substr(0, indent);
  const size_t begin = indent + kTimeit.size();
  llvm::StringRef setup = llvm::StringRef(line).drop_front(begin).ltrim();
  while (starts_with_one_of(setup, "-")) {
    const auto [option, rest] = setup.split(' ');
    // It names a variable for the result.
    if (option.contains('v')) return concat(head, kUnseenCode);
    const bool has_value = starts_with_one_of(option.take_back(), "nrp");
    setup = (has_value ? rest.ltrim().split(' ').second : rest).ltrim();
  }
  if (starts_with_one_of(setup, "%!") || setup.take_back() == "\\" ||
      llvm::is_contained(kBlockWords, first_word(setup))) {
    return concat(head, kUnseenCode);
  }
  return concat(head, kTimeitStandIn, std::string(line.size() - begin - setup.size(), ' '), setup.str());
}

bool starts_timed_cell(llvm::StringRef line) {
  return std::string_view(line.ltrim().take_until(llvm::isSpace)) == kTimeit;
}

/// What stands for a line that starts a statement, if the line is IPython's own.
std::optional<std::string> stand_in(std::string_view line, bool is_alone) {
  const size_t indent = std::min(line.find_first_not_of(kBlanks), line.size());
  const std::string_view margin = line.substr(0, indent);
  const llvm::StringRef code = llvm::StringRef(line.data(), line.size()).trim();
  const bool is_bare_magic = is_automagic(line) || (is_alone && is_lone_automagic(code));
  // What is timed also takes effect. It keeps its columns, since `pass;` is as long as `%time`.
  if (times_simple_statement(code) || (is_bare_magic && times_simple_statement("%" + code.str()))) {
    return std::string(line).replace(indent, kPass.size(), kPass);
  }
  if (starts_timed_cell(code)) return set_up_timing(line, line.find(kTimeit));
  const llvm::StringRef magic = code.split(' ').first;
  if (const llvm::StringRef name = code.rsplit(' ').second;
      magic == "%%capture" && !name.empty() && is_of_names(name, "")) {
    return concat(margin, name.str(), " = get_ipython()");
  }
  if (starts_with_one_of(code, "%") || is_bare_magic) {
    return concat(margin, effect_of(code.ltrim('%'), margin.empty() || margin.ends_with('\f')));
  }
  if (asks_for_help(code) || starts_with_one_of(code, "!?;,/")) return concat(margin, "pass");
  const auto [targets, value] = code.split('=');
  Continuation left;
  left.read(targets);
  const bool is_whole = is_of_names(targets, ".,:[]()\"' \t") && !left.is_open() && targets.count('"') % 2 == 0 &&
                        targets.count('\'') % 2 == 0;
  if (!is_whole || !starts_with_one_of(value.ltrim(), "%!")) return std::nullopt;
  if (times_simple_statement(value.ltrim())) {
    return std::string(line).replace(line.find('%'), kPass.size(), kPass.size(), ' ');
  }
  return concat(line.substr(0, indent + targets.size()), "= get_ipython()");
}

llvm::StringRef trimmed_text(const Source& cell) {
  return llvm::StringRef(cell.text().data(), cell.text().size()).trim();
}

/// A cell magic may run another.
bool is_python(const Source& cell) {
  for (llvm::StringRef text = trimmed_text(cell); text.consume_front("%%"); text = text.split('\n').second.ltrim()) {
    if (!llvm::is_contained(kPythonMagics, std::string_view(text.take_until(llvm::isSpace)))) return false;
  }
  return true;
}

/// Blanks out the prompt of a line that was pasted from Python's shell.
void strip_prompt(std::string& line) {
  if (line.starts_with(">>> ") || line.starts_with("... ")) line.replace(0, 4, "   \f");
  if (line == ">>>" || line == "...") line.clear();
}

/// IPython takes the indent of a cell's first statement off all of its lines.
std::string_view margin_of(const Source& cell) {
  for (uint32_t number = 1; number <= cell.line_count(); ++number) {
    const std::string_view line = cell.line(number);
    const size_t indent = line.find_first_not_of(kBlanks);
    if (indent != std::string_view::npos && line[indent] != '#') return line.substr(0, indent);
  }
  return "";
}

}  // namespace

std::optional<PythonCell> python_of_cell(const Source& cell) {
  if (!is_python(cell)) return std::nullopt;
  const std::string_view margin = margin_of(cell);
  const bool has_prompts = trimmed_text(cell).take_front(4) == ">>> ";
  const bool has_one_line = trimmed_text(cell).find_first_of("\r\n") == llvm::StringRef::npos;
  std::string python;
  Continuation statement;
  bool continues_magic = false;
  for (uint32_t number = 1; number <= cell.line_count(); ++number) {
    std::string line(cell.line(number));
    if (has_prompts) strip_prompt(line);
    // A form feed sets Python's count of the indent back to nothing, and every column stays as it is.
    if (!margin.empty() && line.starts_with(margin) && !statement.is_open()) line[margin.size() - 1] = '\f';
    std::optional<std::string> replaced = statement.is_open() ? std::nullopt : stand_in(line, has_one_line);
    if (continues_magic) replaced = "";
    continues_magic = replaced && line.ends_with('\\') && !replaced->ends_with('\\');
    if (replaced && starts_timed_cell(line)) *replaced += concat("  ", syntax::kTimedMark, cell.line_count() - number);
    if (replaced) line = *std::move(replaced);
    statement.read(line);
    python.append(line) += '\n';
  }
  return PythonCell{std::move(python), statement.seal()};
}

}  // namespace heddle::server
