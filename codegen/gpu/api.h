#pragma once

#include <cstddef>
#include <cstdint>

/// The part of CUDA's driver API that Heddle calls, declared here so that building it needs no CUDA. A test holds each
/// line against cuda.h.
namespace heddle::codegen::gpu {

/// A function of the driver, by the symbol that it exports. Each returns a CUresult, which is 0 for success.
template <class... Parameters>
struct Call {
  const char* symbol;
};

using Address = unsigned long long;  ///< In the device's memory.
using Handle = void*;                ///< A context, module, function, stream or event.

inline constexpr Call<int, const char**> kGetErrorName{"cuGetErrorName"};
inline constexpr Call<int, const char**> kGetErrorString{"cuGetErrorString"};
inline constexpr Call<unsigned> kInit{"cuInit"};
inline constexpr Call<int*> kDriverGetVersion{"cuDriverGetVersion"};

inline constexpr Call<int*, int> kDeviceGet{"cuDeviceGet"};
inline constexpr Call<char*, int, int> kDeviceGetName{"cuDeviceGetName"};
inline constexpr Call<int*, int, int> kDeviceGetAttribute{"cuDeviceGetAttribute"};
inline constexpr Call<Handle*, int> kPrimaryCtxRetain{"cuDevicePrimaryCtxRetain"};
inline constexpr Call<int> kPrimaryCtxRelease{"cuDevicePrimaryCtxRelease_v2"};
inline constexpr Call<Handle> kCtxSetCurrent{"cuCtxSetCurrent"};
inline constexpr Call<> kCtxSynchronize{"cuCtxSynchronize"};

inline constexpr Call<Handle*, const void*> kModuleLoadData{"cuModuleLoadData"};
inline constexpr Call<Handle> kModuleUnload{"cuModuleUnload"};
inline constexpr Call<Handle*, Handle, const char*> kModuleGetFunction{"cuModuleGetFunction"};
inline constexpr Call<Handle, int, int> kFuncSetAttribute{"cuFuncSetAttribute"};
inline constexpr Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**,
                      void**>
    kLaunchKernel{"cuLaunchKernel"};

inline constexpr Call<Address*, size_t> kMemAlloc{"cuMemAlloc_v2"};
inline constexpr Call<Address> kMemFree{"cuMemFree_v2"};
inline constexpr Call<Address, const void*, size_t> kMemcpyHtoD{"cuMemcpyHtoD_v2"};
inline constexpr Call<void*, Address, size_t> kMemcpyDtoH{"cuMemcpyDtoH_v2"};
inline constexpr Call<Address, Address, size_t, Handle> kMemcpyDtoDAsync{"cuMemcpyDtoDAsync_v2"};
inline constexpr Call<Address, unsigned char, size_t, Handle> kMemsetD8Async{"cuMemsetD8Async"};

inline constexpr Call<Handle*, unsigned> kEventCreate{"cuEventCreate"};
inline constexpr Call<Handle> kEventDestroy{"cuEventDestroy_v2"};
inline constexpr Call<Handle, Handle> kEventRecord{"cuEventRecord"};
/// Every driver has this one. Its `_v2`, which cuda.h now prefers, came with CUDA 12.8.
inline constexpr Call<float*, Handle, Handle> kEventElapsedTime{"cuEventElapsedTime"};

// Values of CUdevice_attribute, CUfunction_attribute and CUevent_flags.
inline constexpr int kL2CacheSize = 38;
inline constexpr int kComputeCapabilityMajor = 75;
inline constexpr int kComputeCapabilityMinor = 76;
inline constexpr int kMaxDynamicSharedSizeBytes = 8;
inline constexpr unsigned kEventDefault = 0;

/// The results that a kernel's own doing causes: an illegal address, a failed assertion, a stack overflow, an illegal
/// instruction, a misaligned address, a wrong address space, a wild jump, and any other exception.
constexpr bool is_kernel_fault(int result) {
  return result == 700 || result == 710 || (result >= 714 && result <= 719);
}

}  // namespace heddle::codegen::gpu
