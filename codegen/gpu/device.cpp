#include "codegen/gpu/device.h"

#include <array>

#include "analysis/base/text.h"

namespace heddle::codegen::gpu {
namespace {

/// A driver loads the cubins of its own major release of CUDA, and of earlier ones.
Nvrtc find_compiler(const Driver& driver, const rules::Arch& arch, const CudaSearch& search) {
  std::string why_not;
  std::optional<Nvrtc> compiler = Nvrtc::load(search, why_not);
  if (!compiler) throw DeviceError(why_not);
  int version = 0;
  driver.call(kDriverGetVersion, &version);
  const int major = version / 1000;
  if (major < compiler->release().first) {
    throw DeviceError(concat("the NVIDIA driver is for CUDA ", major, " and cannot load what NVRTC ",
                             compiler->version(), " compiles; update it, or set HEDDLE_CUDA_HOME to CUDA ", major));
  }
  if (!compiler->builds_for(arch.name)) {
    throw DeviceError(concat("NVRTC ", compiler->version(), " cannot build for the GPU's ", arch.name,
                             "; set HEDDLE_CUDA_HOME to a CUDA that can"));
  }
  return std::move(*compiler);
}

}  // namespace

Device open_device(const CudaSearch& search) {
  const Driver driver;
  driver.call(kInit, 0);
  int device = 0;
  driver.call(kDeviceGet, &device, 0);
  const auto attribute = [&](int which) {
    int value = 0;
    driver.call(kDeviceGetAttribute, &value, which, device);
    return value;
  };
  std::array<char, 256> name{};
  driver.call(kDeviceGetName, name.data(), static_cast<int>(name.size()) - 1, device);
  const int major = attribute(kComputeCapabilityMajor);
  const std::string arch_name = concat("sm_", major, attribute(kComputeCapabilityMinor));
  const rules::Arch* arch = rules::find_arch(arch_name);
  if (arch == nullptr)
    throw DeviceError(concat("the ", name.data(), " is ", arch_name, ", which Heddle does not know"));
  const auto cache_bytes = static_cast<size_t>(attribute(kL2CacheSize));
  Nvrtc compiler = find_compiler(driver, *arch, search);

  Handle context = nullptr;
  driver.call(kPrimaryCtxRetain, &context, device);
  Owned<int> held = driver.own(device, kPrimaryCtxRelease);
  driver.call(kCtxSetCurrent, context);
  return {driver, std::move(held), name.data(), arch, cache_bytes, std::move(compiler)};
}

}  // namespace heddle::codegen::gpu
