#pragma once

#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "codegen/gpu/device.h"

namespace heddle::codegen::gpu {

/// The seconds that repeated runs took, in ascending order. There is at least one.
struct Times {
  std::vector<double> seconds;

  double median() const { return (seconds[(seconds.size() - 1) / 2] + seconds[seconds.size() / 2]) / 2; }
};

/// Times what `work` queues on the default stream, by the device's events, after a warm-up. Before each run, and
/// outside its time, `prepare` queues what it needs and the L2 cache is flushed. Throws DeviceError.
Times time_runs(const Device& device, llvm::function_ref<void()> prepare, llvm::function_ref<void()> work);

}  // namespace heddle::codegen::gpu
