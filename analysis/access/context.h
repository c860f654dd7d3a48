#pragma once

#include <span>

#include "analysis/arith/facts.h"
#include "analysis/ir/function.h"

/// What is known at each statement of a function.
namespace heddle::access {

/// What is known of a block's iterators inside it.
enum class Iters : uint8_t {
  Bound,     ///< Each equals its binding, and the predicate holds: what is true.
  Declared,  ///< Each runs over its declared domain: the block's own view, which TVM's preconditions take.
};

/// At the top of the function: its sizes are at least 1.
arith::Facts facts_of(const ir::Function& function);

/// Inside `parent`, at its direct child `child`, given the facts at `parent`.
arith::Facts facts_inside(const ir::Stmt& parent, const ir::Stmt& child, const arith::Facts& facts,
                          Iters iters = Iters::Bound);

/// At (not inside) the last statement of a path that starts at the function's body.
arith::Facts facts_at(const ir::Function& function, std::span<const ir::Stmt> path, Iters iters = Iters::Bound);

/// The condition of a `T.assume`, which is true if it is given no bool. None for another statement.
ir::Expr assumed_by(const ir::Stmt& stmt);

}  // namespace heddle::access
