#pragma once

#include <string_view>

#include "analysis/script/syntax/rejection.h"
#include "grammar/src/line.h"

namespace heddle::syntax {

/// Names what is wrong with a logical line whose brackets or strings do not close. The fault is at `offset`.
Rejection explain_fault(std::string_view text, HeddleFault fault, uint32_t offset, uint32_t file);

/// Names what is wrong with any other `line` of `text` that did not parse. `stuck` is where the parser gave up.
Rejection explain_line(std::string_view text, Origin line, Origin stuck);

}  // namespace heddle::syntax
