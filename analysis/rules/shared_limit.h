#pragma once

#include "analysis/arith/facts.h"
#include "analysis/lower/program.h"

namespace heddle::rules {

/// The bytes that a block takes of static or of dynamic shared memory, at the sizes that make them least.
int64_t allocated_shared(const lower::Kernel& kernel, const arith::Facts& facts, bool dynamic);

}  // namespace heddle::rules
