#include "codegen/gpu/timing.h"

#include <algorithm>

namespace heddle::codegen::gpu {
namespace {

/// As many runs as fit in some seconds, within limits.
struct Batch {
  double seconds;
  double least;
  double most;

  int runs(double seconds_each) const {
    return static_cast<int>(std::clamp(seconds / std::max(seconds_each, 1e-6), least, most));
  }
};

/// An idle GPU takes some tens of milliseconds to raise its clocks.
constexpr Batch kWarmUp{.seconds = 0.1, .least = 1, .most = 1000};
constexpr Batch kMeasured{.seconds = 0.25, .least = 5, .most = 100};
constexpr size_t kLeastFlushBytes = size_t{64} << 20;

}  // namespace

Times time_runs(const Device& device, llvm::function_ref<void()> prepare, llvm::function_ref<void()> work) {
  const Driver& driver = device.driver;
  const size_t flush_bytes = std::max(4 * device.cache_bytes, kLeastFlushBytes);
  const Owned<Address> flush = driver.make(kMemAlloc, kMemFree, flush_bytes);
  const auto measure = [&](int runs) {
    std::vector<Owned<Handle>> events;
    while (std::ssize(events) < 2 * int64_t{runs})
      events.push_back(driver.make(kEventCreate, kEventDestroy, kEventDefault));
    // The flush also keeps the device busy while the host queues the run, so no launch's latency is in the time.
    for (size_t start = 0; start < events.size(); start += 2) {
      prepare();
      driver.call(kMemsetD8Async, flush.get(), 0, flush_bytes, nullptr);
      driver.call(kEventRecord, events[start].get(), nullptr);
      work();
      driver.call(kEventRecord, events[start + 1].get(), nullptr);
    }
    driver.call(kCtxSynchronize);
    Times times;
    for (size_t start = 0; start < events.size(); start += 2) {
      float milliseconds = 0;
      driver.call(kEventElapsedTime, &milliseconds, events[start].get(), events[start + 1].get());
      times.seconds.push_back(milliseconds / 1e3);
    }
    std::sort(times.seconds.begin(), times.seconds.end());
    return times;
  };
  const double cold = measure(1).median();
  const double warm = measure(kWarmUp.runs(cold)).median();
  return measure(kMeasured.runs(warm));
}

}  // namespace heddle::codegen::gpu
