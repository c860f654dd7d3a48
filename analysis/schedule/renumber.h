#pragma once

#include <span>
#include <vector>

#include "analysis/schedule/call.h"

/// What split and fuse share: both count the same iterations with new loops.
namespace heddle::schedule {

/// The loop starts at 0, and has no thread or annotation that the new loops would lose.
void require_plain(const Call& call, const ir::For& loop);

/// The product in `type`, simplified. Refuses one that the type cannot hold.
ir::Expr checked_product(const Call& call, std::span<const ir::Expr> extents, ir::Type type);

/// Ends the call with `loops` in place of `old`, around `body`, in which the old variables take `values`.
void renumber(Call& call, std::span<const LoopSite> old, std::vector<ir::For> loops, const ir::Stmt& body,
              const ir::VarMap& values, bool preserve_unit_iters);

}  // namespace heddle::schedule
