#pragma once

#include "analysis/schedule/call.h"
#include "analysis/schedule/scope.h"

/// TVM's conditions on a whole scope. They are judged on the scope as TVM last surveyed it: see
/// `Call::steps_surveyed`.
namespace heddle::schedule {

/// Region cover: each block that reads the buffer finds written all that it reads, where earlier blocks write any of
/// it.
void require_region_cover(Call& call, const Scope& scope, const ir::Buffer& buffer);

/// A stage pipeline: region cover holds for every buffer, and no block overwrites what an earlier one reads.
void require_stage_pipeline(Call& call, const Scope& scope);

}  // namespace heddle::schedule
