#pragma once

#include <optional>
#include <string>

#include "codegen/gpu/launch.h"
#include "server/cli/arguments.h"
#include "server/kernels.h"
#include "server/script.h"

namespace heddle::server {

/// Decides where `run` runs each kernel: on the GPU, or in the simulator.
class Venue {
 public:
  /// Opens the GPU unless the arguments rule it out. Throws a Failure if they insist on one that cannot be had.
  explicit Venue(const Arguments& arguments);

  /// The script as checked for where it will run. `--device auto` gives up a GPU for which alone it has errors.
  driver::Analysis analyze(const Script& script);

  /// The GPU, or null if the kernel is to be simulated. With `--device auto`, it then says why.
  const codegen::gpu::Device* device_for(const Kernel& kernel);

  /// What the GPU's kernels are compiled for.
  const std::string& arch() const { return arch_; }

 private:
  void open();

  const Arguments& arguments_;
  std::optional<codegen::gpu::Device> device_;
  std::string arch_;
  std::string why_not_;  ///< Why there is no device, until that has been said.
};

/// A sentence on how long a kernel took, and a line of `key=value` fields for scripts.
std::string time_report(const Kernel& kernel, const std::string& arch, const codegen::gpu::Measurement& measurement);

}  // namespace heddle::server
