#pragma once

#include <span>
#include <string>

#include "analysis/ir/expr.h"

/// Makes expression nodes exactly as asked. For the IR's own constructors, which check and fold first.
namespace heddle::ir {

Expr make_node(Op op, Type type, std::span<const Expr> operands, Origin origin = {});
Expr make_literal(Op op, Type type, int64_t bits);
Expr make_named(Op op, Type type, std::string name, std::span<const Expr> operands, Origin origin);
Expr make_access(Op op, Type type, Buffer buffer, std::span<const Expr> indices, Origin origin);

}  // namespace heddle::ir
