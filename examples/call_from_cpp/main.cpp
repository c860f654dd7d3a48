// Calls the kernel of saxpy.py on the first GPU, and checks what it computes.

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "kernels.h"

namespace {

// The driver and the launchers both return 0 for success. A launcher's own refusals are negative.
void check(int status, const char* what) {
  if (status == 0) return;
  const char* message = "see the HEDDLE_ codes in saxpy.h";
  if (status > 0 && cuGetErrorString(static_cast<CUresult>(status), &message) != CUDA_SUCCESS) message = "unknown";
  std::fprintf(stderr, "%s failed with %d: %s\n", what, status, message);
  std::exit(EXIT_FAILURE);
}

CUdeviceptr to_device(const std::vector<float>& values) {
  CUdeviceptr address = 0;
  check(cuMemAlloc(&address, values.size() * sizeof(float)), "cuMemAlloc");
  check(cuMemcpyHtoD(address, values.data(), values.size() * sizeof(float)), "cuMemcpyHtoD");
  return address;
}

}  // namespace

int main() {
  // A program that uses the runtime API has this context already, and may pass its own pointers and streams.
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  check(cuInit(0), "cuInit");
  check(cuDeviceGet(&device, 0), "cuDeviceGet");
  check(cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain");
  check(cuCtxSetCurrent(context), "cuCtxSetCurrent");
  check(cuStreamCreate(&stream, CU_STREAM_DEFAULT), "cuStreamCreate");

  const int n = 1000;
  std::vector<float> x(n);
  const std::vector<float> y(n, 1);
  std::vector<float> z(n);
  for (int i = 0; i < n; ++i) x[i] = static_cast<float>(i);
  const CUdeviceptr device_x = to_device(x);
  const CUdeviceptr device_y = to_device(y);
  const CUdeviceptr device_z = to_device(z);

  saxpy_kernels kernels;
  check(saxpy_load_embedded(&kernels), "saxpy_load_embedded");
  check(saxpy_launch(&kernels, stream, 2, reinterpret_cast<const float*>(device_x),
                     reinterpret_cast<const float*>(device_y), reinterpret_cast<float*>(device_z), n,
                     /*workspace=*/nullptr, /*workspace_bytes=*/0),
        "saxpy_launch");
  check(cuStreamSynchronize(stream), "cuStreamSynchronize");
  check(cuMemcpyDtoH(z.data(), device_z, n * sizeof(float)), "cuMemcpyDtoH");

  int wrong = 0;
  for (int i = 0; i < n; ++i) wrong += z[i] == 2 * x[i] + y[i] ? 0 : 1;
  std::printf("%d of %d elements are wrong\n", wrong, n);

  check(saxpy_unload(&kernels), "saxpy_unload");
  for (const CUdeviceptr address : {device_x, device_y, device_z}) check(cuMemFree(address), "cuMemFree");
  check(cuStreamDestroy(stream), "cuStreamDestroy");
  check(cuDevicePrimaryCtxRelease(device), "cuDevicePrimaryCtxRelease");
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
