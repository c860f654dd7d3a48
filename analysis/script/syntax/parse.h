#pragma once

#include <cstdint>
#include <string_view>

#include "analysis/base/diagnostic.h"
#include "analysis/base/source.h"
#include "analysis/script/syntax/ast.h"

namespace heddle::syntax {

/// How a notebook's `%%timeit` cell is written with its lines and columns kept. A comment ends in this and a number,
/// and the statements of that line and of so many further lines become one `Try` that `is_timed`.
inline constexpr std::string_view kTimedMark = "#\ftimeit ";

struct Parsed {
  Module module;
  Diagnostics diagnostics;  ///< A `syntax-error` for each statement that did not parse.
};

/// Parses any text; what is not Python becomes an `ErrorStmt`. `file` goes into every origin. The result does not refer
/// to `source`.
Parsed parse(const Source& source, uint32_t file = 0);

}  // namespace heddle::syntax
