#pragma once

#include <optional>
#include <string>

#include "codegen/cuda/expressions.h"

/// Copies to shared memory by `cp.async`. Before sm_80 the same text makes plain copies, and waits for nothing.
namespace heddle::codegen::cuda {

/// The text of a commit, of a wait, or, where copies `may_be_late`, of one that an instruction can make. Else empty.
std::optional<std::string> async_text(const ir::Stmt& stmt, bool may_be_late, Syntax& syntax, ExprWriter& exprs);

}  // namespace heddle::codegen::cuda
