#pragma once

#include <optional>
#include <span>
#include <string>

#include "analysis/ir/stmt.h"

/// Calls of CUDA's own functions, and of those that a script brings along as C source.
namespace heddle::lower {

struct ExternCall {
  std::string name;  ///< As the script gave it, which need not be an identifier.
  std::span<const ir::Expr> arguments;
};

/// Reads `call_extern`, `call_pure_extern` and `atomic_add`. Empty for any other expression.
std::optional<ExternCall> as_extern_call(const ir::Expr& expr);

/// The load of the element that an argument is the address of; none if it is no such address.
ir::Expr pointee_of(const ir::Expr& argument);

/// Writes each address that an extern call is given as that of an element, which follows the buffer through the passes.
ir::Stmt address_elements(const ir::Stmt& placed);

/// The key of the annotation or attribute whose value is C source.
inline constexpr std::string_view kImportC = "pragma_import_c";

/// The kernel's body; if it makes extern calls, inside one attribute with all the source that `function` imports.
ir::Stmt with_imports(const ir::Stmt& kernel, const ir::Stmt& function);

}  // namespace heddle::lower
