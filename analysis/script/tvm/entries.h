#pragma once

#include "analysis/script/python/importer.h"
#include "analysis/script/syntax/ast.h"
#include "analysis/script/tvm/run.h"

namespace heddle::tvm {

/// Runs the module, then its tests, then the other functions that make a schedule or a kernel and were not called.
void run_entries(Run& run, const syntax::Module& module, python::Importer* importer);
/// Runs only the first of those.
void run_module(Run& run, const syntax::Module& module, python::Importer* importer);

}  // namespace heddle::tvm
