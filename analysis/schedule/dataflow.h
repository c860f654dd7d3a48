#pragma once

#include <string_view>

#include "analysis/schedule/call.h"
#include "analysis/schedule/scope.h"

/// TVM's conditions on one block. It moves and parallelizes two kinds, each the only writer of its outputs:
///  - a complete block has only spatial iterators, and reads nothing that it writes;
///  - a reduction block has an init and affine bindings, and its reduce iterators do not index its outputs.
namespace heddle::schedule {

void require_complete(const Call& call, const Scope& scope, const BlockSite& block);
void require_reduction(Call& call, const Scope& scope, const BlockSite& block);
void require_complete_or_reduction(Call& call, const Scope& scope, const BlockSite& block);

/// Compact dataflow: each block under the loop is complete or a reduction, seen by itself.
void require_compact_dataflow(Call& call, const LoopSite& loop);

/// The block's results stay inside the scope, so that it may compute fewer of them, or none.
void require_not_output(const Call& call, const Scope& scope, const ir::Block& block, std::string_view help);

/// The one block of the scope that writes the buffer, if any does.
std::optional<BlockSite> require_single_writer(const Call& call, const Scope& scope, const ir::Buffer& buffer);

}  // namespace heddle::schedule
