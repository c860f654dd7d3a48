#pragma once

#include "analysis/ir/expr.h"

namespace heddle::ir {

/// The greatest or the least finite value of a type; none if a literal cannot hold it, or it is not known.
Expr extreme_value(Type type, bool greatest);

}  // namespace heddle::ir
