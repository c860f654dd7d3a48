#pragma once

#include <string>

#include "analysis/rules/arch.h"
#include "codegen/gpu/driver.h"
#include "codegen/nvrtc.h"

namespace heddle::codegen::gpu {

/// The first GPU that the driver shows, and a compiler for it. Its primary context is current on the opening thread.
struct Device {
  Driver driver;
  Owned<int> context;  ///< The device whose primary context is held.
  std::string name;    ///< "NVIDIA H100 80GB HBM3".
  const rules::Arch* arch = nullptr;
  size_t cache_bytes = 0;  ///< Of its L2 cache.
  Nvrtc compiler;
};

/// Throws DeviceError, with a message that may follow "since", if there is no GPU that Heddle can build for.
Device open_device(const CudaSearch& search);

}  // namespace heddle::codegen::gpu
