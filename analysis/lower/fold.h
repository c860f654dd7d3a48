#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/ir/stmt.h"

namespace heddle::lower {

/// A reduction block, taken apart into its reducer and its terms. The lists have an item for each output.
struct Fold {
  std::vector<ir::Store> outputs;  ///< Without values.
  std::vector<ir::Var> left;
  std::vector<ir::Var> right;
  std::vector<ir::Expr> results;  ///< Over `left` and `right`.
  std::vector<ir::Expr> identities;
  std::vector<ir::Expr> starts;  ///< What the init stores; without one, what is there already.
  std::vector<ir::Expr> terms;
  ir::Expr where;  ///< Whether the term counts.

  std::vector<ir::Expr> combine(std::span<const ir::Expr> a, std::span<const ir::Expr> b) const;
  /// The block's body, with other accumulators.
  ir::Stmt step_into(std::span<const ir::Buffer> buffers, const std::vector<ir::Expr>& indices) const;
};

/// Stores each value at `indices` of its buffer.
ir::Stmt store_each(std::span<const ir::Buffer> buffers, const std::vector<ir::Expr>& indices,
                    std::span<const ir::Expr> values);

/// Reads for each output one operator on its element and a term; a reducer whose terms are named by the first lets, and
/// whose init stores its identities; or one that selects for each output between what it has and a term.
std::optional<Fold> read_fold(const ir::Block& block);

}  // namespace heddle::lower
