#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/ide/lookup.h"

/// What is being typed. It is read from tokens alone, so the statement need not parse.
namespace heddle::ide {

struct Argument {
  std::string_view keyword;
  std::string_view text;  ///< Of its value; up to the cursor, for the last.
};

/// A call whose bracket is open at the cursor.
struct OpenCall {
  std::string_view receiver;  ///< Empty for a plain function.
  std::string_view name;
  std::vector<Argument> arguments;  ///< The cursor is in the last.
  /// If that is an open list or tuple: its items before the cursor.
  std::optional<std::vector<std::string_view>> items;
  bool is_direct = true;  ///< Whether the word at the cursor is a whole argument or item, so far.
};

struct Cursor {
  uint32_t statement = 0;  ///< Where its logical line begins.
  Origin word;             ///< The name, number or content of a string that has the cursor. May be empty.
  bool is_in_string = false;
  std::string_view receiver;            ///< If the word follows a dot: what precedes that.
  std::vector<OpenCall> calls;          ///< The innermost comes first.
  std::vector<std::string_view> names;  ///< The distinct names before the statement, the nearest first.
};

/// Empty in a comment, a long string or a very long statement.
std::optional<Cursor> read_cursor(std::string_view text, uint32_t offset);

/// What expressions stand for when the script first reaches a statement. They are put in before it, each in a `try`,
/// and the text is evaluated again; so scopes, parameters and rebound names mean just what they do to Python.
class Probe {
 public:
  /// The first expression is the receiver. The visit that counts is the first at which that is known.
  Probe(const File& file, uint32_t statement, const std::vector<std::string>& expressions);

  /// The edited text.
  File file() const { return {source_, analysis_, options_}; }
  /// Null unless it means something to TVM.
  const tvm::Sighting* operator[](std::string_view expression) const;
  /// Whether the receiver is a string, a number or a container.
  bool is_plain_python() const { return is_plain_python_; }
  /// The receiver's schedule, after all the expressions.
  std::optional<tvm::Moment> moment() const { return moment_; }

 private:
  Source source_;
  driver::Analysis analysis_;
  const driver::Options& options_;
  std::vector<std::pair<std::string, const tvm::Sighting*>> found_;
  std::optional<tvm::Moment> moment_;
  bool is_plain_python_ = false;
};

}  // namespace heddle::ide
