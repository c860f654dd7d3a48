#pragma once

#include "analysis/schedule/schedule.h"
#include "analysis/schedule/site.h"

namespace heddle::schedule {

/// Where the handle's block or loop is now. If it is gone, refuses with `stale-handle`, which points at the call that
/// consumed it and at the call that gave it.
BlockSite locate(const Schedule& schedule, Origin call, const BlockHandle& handle);
LoopSite locate(const Schedule& schedule, Origin call, const LoopHandle& handle);

}  // namespace heddle::schedule
