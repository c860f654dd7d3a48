#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "analysis/rules/rule.h"
#include "analysis/schedule/history.h"

namespace heddle::rules {

/// Finds the call after which a fault of the last state holds for good, and moves the diagnostic there. Adds a note at
/// each other call that made or placed one of the fault's buffers. False if the fault was there from the start.
///
/// `has_fault` tells whether an earlier state of the function has the same fault.
bool blame(Fault& fault, const schedule::History& history, size_t function,
           llvm::function_ref<bool(const ir::Function&)> has_fault);

}  // namespace heddle::rules
