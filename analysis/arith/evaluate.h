#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "analysis/ir/expr.h"

namespace heddle::arith {

/// Values of variables, outermost first.
using Assignment = std::vector<std::pair<ir::Var, int64_t>>;

/// Plain evaluation of a scalar integer or bool (as 0 or 1) expression. int32 is computed in 64 bits; narrow and
/// unsigned types wrap. Empty for what has no value here: a variable not assigned, a load, a call, a float, a division
/// by zero, a result past 64 bits.
std::optional<int64_t> evaluate(const ir::Expr& expr, const Assignment& values);

}  // namespace heddle::arith
