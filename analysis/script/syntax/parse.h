#pragma once

#include <cstdint>

#include "analysis/base/diagnostic.h"
#include "analysis/base/source.h"
#include "analysis/script/syntax/ast.h"

namespace heddle::syntax {

struct Parsed {
  Module module;
  Diagnostics diagnostics;  ///< A `syntax-error` for each statement that did not parse.
};

/// Parses any text; what is not Python becomes an `ErrorStmt`. `file` goes into every origin. The result does not refer
/// to `source`.
Parsed parse(const Source& source, uint32_t file = 0);

}  // namespace heddle::syntax
