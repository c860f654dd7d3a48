#pragma once

#include <optional>
#include <span>
#include <variant>

#include "analysis/ir/function.h"
#include "analysis/te/tensor.h"

namespace heddle::te {

/// A parameter of a function: a tensor or a scalar.
using Argument = std::variant<Tensor, ir::Var>;

/// The function of `te.create_prim_func`: a loop nest and a block for each computation that the arguments depend on.
/// With an `index_type`, all sizes, loops and indices have that type. As in TVM, a reduction's `where` and `init` play
/// no part. A placeholder that is not an argument is left undefined, and no axis may depend on another.
ir::Function make_function(std::span<const Argument> arguments, std::optional<ir::Type> index_type, Origin origin);

/// The operations that `make_function` goes through.
std::vector<const Operation*> operations_of(std::span<const Argument> arguments);

/// Whether the range of one of the operation's axes depends on another of them.
bool has_dependent_axes(const Operation& op);

}  // namespace heddle::te
