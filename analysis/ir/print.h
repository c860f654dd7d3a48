#pragma once

#include <string>

#include "analysis/base/release.h"
#include "analysis/ir/function.h"

/// The TVMScript printer. Its output reads back, in Heddle and in TVM of the given release (0.12 or later; for older
/// ones it prints as for 0.12). Names are made distinct, and valid in Python.
namespace heddle::ir {

/// The import lines that the printed text needs.
std::string script_imports(Release release);

std::string to_script(const Module& module, Release release);
std::string to_script(const Function& function, Release release);
/// A fragment, for people to read.
std::string to_script(const Stmt& stmt, Release release);

}  // namespace heddle::ir
