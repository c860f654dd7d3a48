#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/arith/prover.h"
#include "analysis/ir/stmt.h"

namespace heddle::schedule {

/// A function from indices to indices: `lambda i, j: (i // 16, j, i % 16)`.
struct IndexMap {
  std::vector<ir::Var> inputs;
  std::vector<ir::Expr> outputs;
  std::vector<int64_t> separators;          ///< For each AXIS_SEPARATOR, the number of outputs before it.
  std::shared_ptr<const IndexMap> inverse;  ///< What the script says the inverse is, if it does.

  /// The outputs for one index to each input, not simplified. They take the types of the indices, not of the inputs.
  std::vector<ir::Expr> operator()(std::span<const ir::Expr> indices) const;
};

/// As a script writes it: "lambda i: (i // 4, i % 4)".
std::string to_string(const IndexMap& map);

/// A map that is proved to undo this one, whose inputs run over their ranges in `facts`; if one is found.
std::optional<IndexMap> derive_inverse(const IndexMap& map, const arith::Facts& facts, arith::Prover& prover);

/// The type in which TVM calls a function that is given as an index map for this block.
ir::Type index_type_of(const ir::Block& block);

}  // namespace heddle::schedule
