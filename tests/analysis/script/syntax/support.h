#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/text.h"
#include "analysis/script/syntax/parse.h"
#include "tests/analysis/script/syntax/dump.h"

namespace heddle::syntax {

inline Parsed parse_text(const std::string& text) { return parse(Source("test.py", text)); }

/// The dumps of the top-level statements, side by side.
inline std::string dump_text(const std::string& text) {
  return join(parse_text(text).module.body, " ", [](const Stmt* statement) { return dump(*statement); });
}

/// The diagnostics, as "line:column message", a line each.
inline std::string errors_in(const std::string& text) {
  const Source source("test.py", text);
  return join(parse(source).diagnostics, "\n", [&](const Diagnostic& diagnostic) {
    const Position start = source.position(diagnostic.origin.begin);
    return concat(start.line, ":", start.column, " ", diagnostic.message);
  });
}

inline std::string repeated(std::string_view text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

/// A row of a table of tests.
struct Example {
  std::string text;
  std::string expected;
};

}  // namespace heddle::syntax
