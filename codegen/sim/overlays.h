#pragma once

#include <span>

#include "analysis/lower/program.h"

namespace heddle::codegen::sim {

/// The simulator gives each buffer memory of its own. In this body, a store to one that overlaps others also makes the
/// elements under it unwritten, so that a missing barrier between them spoils a result, or is seen as a race.
ir::Stmt with_overlays(const ir::Stmt& body, std::span<const lower::Overlay> overlays);

}  // namespace heddle::codegen::sim
