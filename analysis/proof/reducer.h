#pragma once

#include <optional>

#include "analysis/proof/flow.h"

/// The operators that are associative and commutative, over the reals.
namespace heddle::proof {

/// `select(a < b, b, a)` and its like, as a maximum or minimum; anything else as it is.
ir::Expr as_extremum(const ir::Expr& expr);

bool is_reorderable(ir::Op op);
/// Whether `x op x` is `x`.
bool is_idempotent(ir::Op op);
/// Whether the literal leaves the other operand of `op` as it is.
bool is_identity(const ir::Expr& value, ir::Op op);

/// A fold whose step is `state op term`.
struct PlainStep {
  ir::Op op = ir::Op::Add;
  ir::Expr term;
};
std::optional<PlainStep> plain_step(const Fold& fold);

}  // namespace heddle::proof
