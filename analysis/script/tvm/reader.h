#pragma once

#include "analysis/script/python/function.h"
#include "analysis/script/tvm/invocation.h"

namespace heddle::tvm {

/// The options of `@T.prim_func`.
struct ReadOptions {
  bool is_private = false;
  bool is_s_tir = false;
  bool check_well_formed = true;
};

/// Reads a `def` as TVMScript: its statements by TVMScript's rules, its expressions by the interpreter, with the names
/// of `scope` around it. Raises TVM's DiagnosticError for a mistake, and throws Unmodelled.
ir::Function read_function(Run& run, const syntax::FunctionDef& definition, python::Scope& scope, ReadOptions options);

}  // namespace heddle::tvm
