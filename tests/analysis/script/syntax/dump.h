#pragma once

#include <string>

#include "analysis/script/syntax/ast.h"

namespace heddle::syntax {

/// A statement as an S-expression, in the form that scripts/check-grammar also makes from Python's `ast`.
/// With `origins`, each node that Python locates in the same way is followed by its bytes, as in `x@4:5`.
std::string dump(const Stmt& statement, bool origins = false);

}  // namespace heddle::syntax
