#pragma once

#include <optional>

#include "codegen/gpu/device.h"
#include "codegen/gpu/timing.h"
#include "codegen/gpu/work.h"
#include "codegen/run.h"

/// Runs a program on a GPU.
namespace heddle::codegen::gpu {

struct LaunchOptions {
  std::string arch;  ///< To compile for: the device's, perhaps with a letter as in "sm_90a".
  /// Whether to surround each buffer with bytes that the kernels must leave alone.
  bool guard_zones = true;
  bool timed = false;
};

struct Measurement {
  Times times;
  Work work;
};

struct Launched {
  RunResult result;
  std::optional<Measurement> measurement;  ///< If that was asked for, and something was launched.
};

/// As `codegen::run`, with the device in the simulator's place. A launch that is beyond the device's limits, and a
/// write to a guard zone, are faults in the result. Throws InputError as `run` does and if NVRTC fails, and DeviceError
/// if the driver does. After one for which `is_kernel_fault` holds, the process cannot use the device again.
Launched run(const Device& device, const ir::Function& unscheduled, const lower::Program& program, RunOptions options,
             const LaunchOptions& how);

}  // namespace heddle::codegen::gpu
