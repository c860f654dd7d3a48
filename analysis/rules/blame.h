#pragma once

#include <optional>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "analysis/rules/rule.h"
#include "analysis/schedule/history.h"

namespace heddle::rules {

/// Tells whether an earlier state of the function has a fault; empty if it will not look.
using HasFault = llvm::function_ref<std::optional<bool>(const ir::Function&)>;

/// Finds the call after which a fault of the last state holds for good, and moves the diagnostic there. Adds a note at
/// each other call that made, scoped or placed one of the fault's buffers, or made or bound one of its loops. False if
/// the fault was there from the start.
///
/// `has_fault` is asked about twice the logarithm of the number of steps that follow the call. Where a fault came, went
/// and came again within one stride of that search, its earlier coming may be blamed. If it leaves a question open,
/// the diagnostic stays where it is, with a note that says so; it must answer for the first state.
bool blame(Fault& fault, const schedule::History& history, size_t function, HasFault has_fault);

/// The call that bound a loop of the last state, or made it parallel or a vector. Null if the program has it so.
const schedule::Step* binding_call(const ir::For& loop, const schedule::History& history, size_t function);

}  // namespace heddle::rules
