#pragma once

#include <optional>
#include <string>

#include "analysis/schedule/call.h"

namespace heddle::schedule {

/// Why the block's bindings are not what TVM calls affine: sums of the loops' digits that fill a box. Empty if they
/// are, or if that is undecided, which leaves a hint.
///
/// With `top`, it is enough that they are affine in that loop and those inside it.
std::optional<std::string> why_not_affine(Call& call, const BlockSite& block, const LoopSite* top = nullptr);

/// For an index that can be inverted. TVM reads an iterator that has one value as a digit like any other, and so
/// refuses one whose stride does not fit the other digits. `facts` has the iterators' domains.
void check_unit_strides(Call& call, const ir::Block& block, const ir::Expr& index, const arith::Facts& facts);

}  // namespace heddle::schedule
