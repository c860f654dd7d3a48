#pragma once

#include <optional>
#include <span>

#include "analysis/arith/facts.h"

/// Symbolic intervals: what an index covers while some variables run and the others stand still.
namespace heddle::arith {

/// A range, free of `vars`, that holds every value of `index` as `vars` run over their ranges in `facts`. It is
/// simplified, and tight where the index is monotone. The conditions among the facts narrow it: with `i * 32 + j < n`,
/// relaxing `j` gives `min(32, n - i * 32)` values; leave them out for a box of constant size. Empty if there is no
/// bound, as for an index that is loaded from memory.
std::optional<ir::Range> relax(const ir::Expr& index, std::span<const ir::Var> vars, const Facts& facts);
/// The same for every index of a range.
std::optional<ir::Range> relax(const ir::Range& range, std::span<const ir::Var> vars, const Facts& facts);

/// The smallest range that holds both.
ir::Range unite(const ir::Range& a, const ir::Range& b, const Facts& facts);
/// What both hold. The extent is 0 or less where that is nothing.
ir::Range intersect(const ir::Range& a, const ir::Range& b, const Facts& facts);
/// The condition that `inner` lies within `outer`.
ir::Expr within(const ir::Range& inner, const ir::Range& outer);

}  // namespace heddle::arith
