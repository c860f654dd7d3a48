#include "codegen/gpu/driver.h"

#include <dlfcn.h>

#include "analysis/base/text.h"

namespace heddle::codegen::gpu {

Driver::Driver() : library_(dlopen("libcuda.so.1", RTLD_LAZY)) {
  if (library_ != nullptr) return;
  throw DeviceError(
      concat("there is no NVIDIA driver (", dlerror(), ')'));  // NOLINT(concurrency-mt-unsafe): per thread
}

void* Driver::find(const char* symbol) const { return dlsym(library_, symbol); }

void Driver::fail(const char* symbol, int result) const {
  if (result == kMissing)
    throw DeviceError(concat("the NVIDIA driver has no ", symbol, ", so it is older than CUDA 11"));
  const char* name = nullptr;
  const char* text = nullptr;
  // The toolkit's stub of the driver fails these two as well.
  const bool is_known = attempt(kGetErrorName, result, &name) == 0 && attempt(kGetErrorString, result, &text) == 0;
  throw DeviceError(
      is_known ? concat(symbol, " failed with ", name, ": ", text) : concat(symbol, " failed with CUDA error ", result),
      result);
}

}  // namespace heddle::codegen::gpu
