/// A libcuda.so.1 without a GPU. It is compiled against cuda.h, so it exports the symbols that the real one does. It
/// refuses what the driver's manual says is refused, and at exit it reports what was not released.
///
/// It knows an image by its bytes among the files of `heddle build`, and runs the NAME.cu beside it, compiled for the
/// host. The environment sets it up:
///
///     MOCK_CUDA_BUILD    the folder of those files; without it, any image loads and kernels do nothing
///     MOCK_CUDA_ARCH     the device's, 90 by default
///     MOCK_CUDA_VERSION  the driver's, 13000 by default
///     MOCK_CUDA_FAIL     `7` fails the seventh call that is no release, and `cuInit` each call of that function
///     MOCK_CUDA_RESULT   what such a call returns, 999 by default
///     MOCK_CUDA_LOG      a file for a line about each of those calls

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <list>
#include <map>

#include <cuda.h>
#include <dlfcn.h>
#include <nlohmann/json.hpp>

#include "tests/codegen/host/translate.h"

namespace fs = std::filesystem;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): as in cuda.h
struct CUctx_st {};
struct CUstream_st {};

struct CUfunc_st {
  std::string symbol;
  void (*run)(const unsigned* shape, void** arguments) = nullptr;
  int static_bytes = 0;
  int most_dynamic_bytes = 0;
};

struct CUmod_st {
  void* library = nullptr;
  std::map<std::string, int> static_bytes;  ///< By symbol.
  std::list<CUfunc_st> functions;
};

struct CUevent_st {
  double milliseconds = -1;
};

namespace {

constexpr int kKiB = 1024;
/// The clock is made up: launches take these times in turn, and a memset takes a second.
constexpr std::array kLaunchMilliseconds = {110, 500, 100, 130, 120};

std::string setting(const std::string& name, const char* otherwise = "") {
  const char* value = std::getenv(("MOCK_CUDA_" + name).c_str());
  return value != nullptr ? value : otherwise;
}

struct State {
  int arch = std::stoi(setting("ARCH", "90"));
  std::ofstream log{setting("LOG")};
  bool initialized = false;
  int calls = 0;
  int launches = 0;
  double clock = 0;
  double finished = 0;  ///< The clock when the host last waited for the device.
  CUctx_st context;
  int context_holds = 0;
  std::vector<CUcontext> current;
  std::map<CUdeviceptr, size_t> memory;
  std::map<const void*, std::shared_ptr<void>> objects;

  ~State() {
    if (context_holds == 0 && memory.empty() && objects.empty()) return;
    std::cerr << "mock: leaked " << context_holds << " contexts, " << memory.size() << " allocations, "
              << objects.size() << " other objects\n";
  }
} state;

enum class Needs : uint8_t { Nothing, Init, Context };

bool has_context() {
  return state.context_holds > 0 && !state.current.empty() && state.current.back() == &state.context;
}

/// What each call but a release goes through. `work` runs unless the call is refused or is to fail.
template <class Work>
CUresult enter(const std::string& name, Needs needs, bool is_valid, const Work& work, const std::string& details = "") {
  state.log << name << details << '\n' << std::flush;
  const std::string number = std::to_string(++state.calls);
  if (setting("FAIL") == name || setting("FAIL") == number)
    return static_cast<CUresult>(std::stoi(setting("RESULT", "999")));
  if (needs != Needs::Nothing && !state.initialized) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs == Needs::Context && !has_context()) return CUDA_ERROR_INVALID_CONTEXT;
  if (!is_valid) return CUDA_ERROR_INVALID_VALUE;
  if constexpr (std::is_same_v<decltype(work()), CUresult>) return work();
  work();
  return CUDA_SUCCESS;
}

template <class Object>
Object* create(Object object = {}) {
  const auto made = std::make_shared<Object>(std::move(object));
  state.objects[made.get()] = made;
  return made.get();
}

CUresult destroy(const void* object) {
  return has_context() && state.objects.erase(object) == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

bool is_allocated(CUdeviceptr address, size_t bytes) {
  auto after = state.memory.upper_bound(address);
  return after != state.memory.begin() && (--after, address + bytes <= after->first + after->second);
}

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }  // NOLINT(performance-no-int-to-ptr)

std::string read(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// A cubin runs on later devices of its own major architecture, and PTX on all later ones.
bool suits_device(const fs::path& image) {
  const int arch = std::stoi(image.stem().extension().string().substr(std::strlen(".sm_")));
  return arch <= state.arch && (image.extension() == ".ptx" || arch / 10 == state.arch / 10);
}

/// `stem` is the path of NAME.cu and NAME.json without their extensions.
CUresult load(CUmodule* module, const std::string& stem) {
  if (!fs::exists(stem + ".so") || fs::last_write_time(stem + ".so") < fs::last_write_time(stem + ".cu")) {
    std::ofstream(stem + ".cpp") << heddle::codegen::test::host_source(read(stem + ".cu"));
    const std::string command = HEDDLE_CXX " -shared -fPIC -I'" HEDDLE_SOURCE_DIR "' " +
                                std::string(heddle::codegen::test::kHostFlags) + " '" + stem + ".cpp' -o '" + stem +
                                ".so'";
    if (std::system(command.c_str()) != 0) return CUDA_ERROR_INVALID_SOURCE;
  }
  CUmod_st loaded{.library = dlopen((stem + ".so").c_str(), RTLD_NOW)};
  if (loaded.library == nullptr) return CUDA_ERROR_INVALID_SOURCE;
  const nlohmann::json manifest = nlohmann::json::parse(read(stem + ".json"));
  for (const nlohmann::json& kernel : manifest["kernels"])
    loaded.static_bytes[kernel["symbol"]] = kernel["static_shared_bytes"];
  *module = create(std::move(loaded));
  return CUDA_SUCCESS;
}

int shared_bytes_after_opting_in() {
  const std::map<int, int> kibibytes = {{75, 64}, {80, 163}, {86, 99}, {89, 99}, {90, 227}, {100, 227}, {120, 99}};
  return kibibytes.at(state.arch) * kKiB;
}

CUresult describe(CUresult result, const char** text, int which) {
  static const std::map<int, std::array<const char*, 2>> kErrors = {
      {CUDA_ERROR_INVALID_VALUE, {"CUDA_ERROR_INVALID_VALUE", "invalid argument"}},
      {CUDA_ERROR_NO_DEVICE, {"CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"}},
      {CUDA_ERROR_ILLEGAL_ADDRESS, {"CUDA_ERROR_ILLEGAL_ADDRESS", "an illegal memory access was encountered"}},
      {CUDA_ERROR_UNKNOWN, {"CUDA_ERROR_UNKNOWN", "unknown error"}}};
  *text = kErrors.contains(result) ? kErrors.at(result)[which] : nullptr;
  return *text != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult fill(const char* name, CUdeviceptr to, unsigned char value, size_t bytes) {
  return enter(name, Needs::Context, is_allocated(to, bytes), [&] {
    std::memset(pointer(to), value, bytes);
    state.clock += 1000;
  });
}

}  // namespace

CUresult cuGetErrorName(CUresult result, const char** name) { return describe(result, name, 0); }
CUresult cuGetErrorString(CUresult result, const char** text) { return describe(result, text, 1); }

CUresult cuInit(unsigned flags) {
  return enter(__func__, Needs::Nothing, flags == 0, [] { state.initialized = true; });
}

CUresult cuDriverGetVersion(int* version) {
  return enter(__func__, Needs::Nothing, true, [&] { *version = std::stoi(setting("VERSION", "13000")); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return enter(__func__, Needs::Init, ordinal == 0, [&] { *device = 0; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return enter(__func__, Needs::Init, device == 0, [&] { std::snprintf(name, length, "Mock GPU"); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  const std::map<CUdevice_attribute, int> values = {{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, state.arch / 10},
                                                    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, state.arch % 10},
                                                    {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, kKiB * kKiB}};
  return enter(__func__, Needs::Init, device == 0 && values.contains(which), [&] { *value = values.at(which); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return enter(__func__, Needs::Init, device == 0, [&] {
    ++state.context_holds;
    *context = &state.context;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) {
  --state.context_holds;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return enter(__func__, Needs::Init, true, [&] { state.current = {context}; });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return enter(__func__, Needs::Init, context == &state.context, [&] { state.current.push_back(context); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return enter(__func__, Needs::Context, true, [&] {
    *context = state.current.back();
    state.current.pop_back();
  });
}

CUresult cuCtxSynchronize() {
  return enter(__func__, Needs::Context, true, [] { state.finished = state.clock; });
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return enter(__func__, Needs::Context, true, [&] { *stream = create<CUstream_st>(); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return enter(__func__, Needs::Context, state.objects.contains(stream), [] { state.finished = state.clock; });
}

CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return enter(__func__, Needs::Context, image != nullptr, [&] {
    if (setting("BUILD").empty()) {
      *module = create<CUmod_st>();
      return CUDA_SUCCESS;
    }
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(setting("BUILD"))) {
      const fs::path& path = entry.path();
      if (path.extension() != ".cubin" && path.extension() != ".ptx") continue;
      const std::string bytes = read(path);
      // A byte at a time, since the image's length is not known.
      if (std::mismatch(bytes.begin(), bytes.end(), static_cast<const char*>(image)).first != bytes.end()) continue;
      state.log << "  image " << path.filename().string() << '\n';
      return suits_device(path) ? load(module, path.parent_path() / path.stem().stem()) : CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    return CUDA_ERROR_INVALID_IMAGE;
  });
}

CUresult cuModuleUnload(CUmodule module) { return destroy(module); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return enter(__func__, Needs::Context, state.objects.contains(module), [&] {
    CUfunc_st found{.symbol = name};
    if (module->library != nullptr) {
      if (!module->static_bytes.contains(name)) return CUDA_ERROR_NOT_FOUND;
      found.run = reinterpret_cast<decltype(found.run)>(dlsym(module->library, ("run_" + found.symbol).c_str()));
      found.static_bytes = module->static_bytes.at(name);
    }
    found.most_dynamic_bytes = 48 * kKiB - found.static_bytes;
    *function = &module->functions.emplace_back(found);
    return CUDA_SUCCESS;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  const bool is_valid = which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
                        value <= shared_bytes_after_opting_in() - function->static_bytes;
  return enter(__func__, Needs::Context, is_valid, [&] { function->most_dynamic_bytes = value; });
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared_bytes, CUstream stream, void** parameters, void** extra) {
  const std::array shape = {gx, gy, gz, bx, by, bz};
  constexpr std::array<unsigned, 6> kLimits = {INT32_MAX, 65535, 65535, 1024, 1024, 64};
  bool is_valid =
      extra == nullptr && uint64_t{bx} * by * bz <= 1024 && int64_t{shared_bytes} <= function->most_dynamic_bytes;
  for (size_t axis = 0; axis < shape.size(); ++axis) is_valid &= shape[axis] >= 1 && shape[axis] <= kLimits[axis];
  const auto launch = [&] {
    if (function->run != nullptr) function->run(shape.data(), parameters);
    state.clock += kLaunchMilliseconds[state.launches++ % kLaunchMilliseconds.size()];
  };
  return enter(__func__, Needs::Context, is_valid, launch,
               " " + function->symbol + " stream=" + std::to_string(reinterpret_cast<uintptr_t>(stream)));
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  const auto allocate = [&] {
    *address = reinterpret_cast<CUdeviceptr>(std::memset(operator new (bytes, std::align_val_t{256}), 0x5a, bytes));
    state.memory[*address] = bytes;
  };
  return enter(__func__, Needs::Context, bytes > 0, allocate, " " + std::to_string(bytes));
}

CUresult cuMemFree(CUdeviceptr address) {
  if (!has_context() || state.memory.erase(address) == 0) return CUDA_ERROR_INVALID_VALUE;
  operator delete (pointer(address), std::align_val_t{256});
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return enter(__func__, Needs::Context, is_allocated(to, bytes), [&] { std::memcpy(pointer(to), from, bytes); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return enter(__func__, Needs::Context, is_allocated(from, bytes), [&] { std::memcpy(to, pointer(from), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream /*stream*/) {
  return enter(__func__, Needs::Context, is_allocated(to, bytes) && is_allocated(from, bytes), [&] {
    std::memcpy(pointer(to), pointer(from), bytes);
    state.clock += 100;
  });
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t bytes) { return fill(__func__, to, value, bytes); }

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream /*stream*/) {
  return fill(__func__, to, value, bytes);
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return enter(__func__, Needs::Context, (flags & CU_EVENT_DISABLE_TIMING) == 0,
               [&] { *event = create<CUevent_st>(); });
}

CUresult cuEventDestroy(CUevent event) { return destroy(event); }

CUresult cuEventRecord(CUevent event, CUstream /*stream*/) {
  return enter(__func__, Needs::Context, state.objects.contains(event), [&] { event->milliseconds = state.clock; });
}

// The first version, which the driver exports beside the `_v2` of CUDA 12.8.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return enter(__func__, Needs::Context, state.objects.contains(start) && state.objects.contains(end), [&] {
    if (start->milliseconds < 0 || end->milliseconds < 0) return CUDA_ERROR_INVALID_HANDLE;
    if (end->milliseconds > state.finished) return CUDA_ERROR_NOT_READY;
    *milliseconds = static_cast<float>(end->milliseconds - start->milliseconds);
    return CUDA_SUCCESS;
  });
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
