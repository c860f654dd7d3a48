#pragma once

#include <cstdint>
#include <optional>

#include "analysis/ir/expr.h"

/// What the operators mean on integer values.
namespace heddle::ir {

/// `a op b` for a binary operator on operands of `type`; 0 or 1 for a comparison. int32 is computed in 64 bits, and
/// the narrow and unsigned types wrap. Empty for a division by zero, a shift past the type, and a result past int64_t.
std::optional<int64_t> fold(Op op, Type type, int64_t a, int64_t b);

/// `value` converted to an integer type or bool, wrapping. Empty for a uint64 past int64_t.
std::optional<int64_t> convert(Type type, int64_t value);

}  // namespace heddle::ir
