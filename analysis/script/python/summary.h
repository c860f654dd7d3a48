#pragma once

#include <set>
#include <string>

#include "analysis/script/syntax/ast.h"

namespace heddle::python {

/// What can be told of a function without running it.
struct Summary {
  std::set<std::string> free;       ///< The outer names that it, or a function within it, mentions.
  std::set<std::string> handled;    ///< The names that they do more with than index, iterate over or add.
  std::set<std::string> globals;    ///< The names that they declare `global`.
  std::set<std::string> nonlocals;  ///< The outer names that they declare `nonlocal`.
  bool yields = false;
};

/// `function` is a `FunctionDef` or a `Lambda`.
Summary summarize(const syntax::Node& function);

}  // namespace heddle::python
