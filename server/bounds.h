#pragma once

#include <string>

#include "server/states.h"

namespace heddle::server {

/// How much of each buffer a schedule holds at a time, as a table. For TE that is what bound inference finds, with the
/// range of each axis. For TensorIR it is each buffer as lowering places and compacts it; throws Failure if it cannot.
std::string bounds_text(const State& state, arith::Prover& prover, Release release);
std::string bounds_text(const te::Schedule& schedule);
std::string bounds_text(const ir::Module& module, arith::Prover& prover, Release release);

}  // namespace heddle::server
