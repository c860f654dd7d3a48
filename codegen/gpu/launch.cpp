#include "codegen/gpu/launch.h"

#include <algorithm>
#include <map>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "codegen/cuda/source.h"
#include "codegen/error.h"
#include "codegen/externs.h"
#include "codegen/launch/plan.h"
#include "codegen/sim/simulate.h"

namespace heddle::codegen::gpu {
namespace {

using Bytes = std::vector<uint8_t>;

/// A multiple of every alignment that a kernel may need.
constexpr size_t kGuardBytes = size_t{64} << 10;

[[noreturn]] void refuse(std::string rule, std::string message, Origin origin) {
  throw Fault({.rule = std::move(rule), .message = std::move(message), .origin = origin});
}

/// A buffer's memory on the device, between two guard zones.
class DeviceBuffer {
 public:
  DeviceBuffer(const Driver& driver, const Bytes& contents, size_t guard_bytes, uint8_t guard)
      : driver_(driver),
        bytes_(contents.size()),
        zone_(guard_bytes, guard),
        memory_(driver.make(kMemAlloc, kMemFree, std::max<size_t>(bytes_ + 2 * guard_bytes, 1))) {
    upload(memory_.get(), zone_);
    upload(address(), contents);
    upload(address() + bytes_, zone_);
  }

  Address address() const { return memory_.get() + zone_.size(); }
  Bytes contents() const { return download(address(), bytes_); }

  void queue_copy_of(const DeviceBuffer& other) const {
    if (bytes_ > 0) driver_.call(kMemcpyDtoDAsync, address(), other.address(), bytes_, nullptr);
  }

  /// Where a guard zone was written, if one was: "4 bytes past the end".
  std::string overrun() const {
    const auto is_changed = [&](uint8_t byte) { return byte != zone_.front(); };
    const Bytes after = download(address() + bytes_, zone_.size());
    if (const auto last = std::find_if(after.rbegin(), after.rend(), is_changed); last != after.rend()) {
      return concat(count_of(after.rend() - last, "byte"), " past the end");
    }
    const Bytes before = download(memory_.get(), zone_.size());
    const auto first = llvm::find_if(before, is_changed);
    return first != before.end() ? concat(count_of(before.end() - first, "byte"), " before the start") : "";
  }

 private:
  void upload(Address to, const Bytes& bytes) const {
    if (!bytes.empty()) driver_.call(kMemcpyHtoD, to, bytes.data(), bytes.size());
  }

  Bytes download(Address from, size_t count) const {
    Bytes bytes(count);
    if (count > 0) driver_.call(kMemcpyDtoH, bytes.data(), from, count);
    return bytes;
  }

  const Driver& driver_;
  size_t bytes_;
  Bytes zone_;
  Owned<Address> memory_;
};

/// A program at known sizes, loaded into the device. All work goes to the default stream, and so is done in order.
class Execution {
 public:
  Execution(const Device& device, const launch::Plan& plan, const sim::Bindings& scalars, const LaunchOptions& how)
      : device_(device), driver_(device.driver), plan_(plan), scalars_(scalars), how_(how) {}

  /// Leaves the results in `memories`, and the times of further runs if they are asked for.
  std::optional<Times> run(std::span<Bytes> memories) {
    check_indices();
    const Binary binary = compile();
    const Owned<Handle> module = driver_.make(kModuleLoadData, kModuleUnload, binary.cubin.data());
    pass_scalars();
    for (const launch::Launch& launch : plan_.launches) prepare(launch, module.get());
    upload(memories);
    for (Start& start : starts_) run_checked(start);
    for (const Placed& placed : buffers_) {
      if (placed.result != nullptr) *placed.result = placed.memory.contents();
    }
    if (!how_.timed || starts_.empty()) return std::nullopt;
    return time();
  }

 private:
  struct Start {
    const launch::Launch* launch = nullptr;
    Handle function = nullptr;
    std::array<unsigned, 6> shape{};  ///< The grid, then the block.
    unsigned shared_bytes = 0;
    std::vector<void*> parameters;
  };

  struct Placed {
    const launch::Parameter* parameter = nullptr;
    DeviceBuffer memory;
    Bytes* result = nullptr;  ///< Where it goes back to, if it is an argument that is written.
    /// What each timed run starts from, if it is an argument that is both read and written.
    std::optional<DeviceBuffer> first;
  };

  int64_t evaluate(const ir::Expr& formula) const { return sim::evaluate(formula, scalars_, plan_.program->origin); }

  Binary compile() const {
    try {
      return device_.compiler.compile(cuda::source_text(plan_), plan_.name + ".cu", how_.arch);
    } catch (const InputError& error) {
      blame_extern_call(*plan_.program, error.what());
      throw;
    }
  }

  void check_indices() const {
    for (const ir::Expr& limit : plan_.int32_limits) {
      if (evaluate(limit) <= INT32_MAX) continue;
      refuse("index-overflow", concat("at these sizes an int32 index reaches ", evaluate(limit)),
             plan_.program->origin);
    }
  }

  void pass_scalars() {
    for (const auto& [var, value] : scalars_) {
      const auto id = plan_.ids.find(var);
      if (id != plan_.ids.end()) write_element(reinterpret_cast<uint8_t*>(&words_[id->second]), 0, var.type(), value);
    }
  }

  void prepare(const launch::Launch& launch, Handle module) {
    const lower::Kernel& kernel = *launch.kernel;
    sim::KernelCode extents{.origin = kernel.origin};
    Start start{.launch = &launch};
    for (size_t axis = 0; axis < 3; ++axis) {
      start.shape[axis] = extents.grid[axis] = evaluate(kernel.grid[axis].extent);
      start.shape[axis + 3] = extents.block[axis] = evaluate(kernel.block[axis].extent);
      if (extents.grid[axis] <= 0 || extents.block[axis] <= 0) return;
    }
    const rules::Arch& arch = *device_.arch;
    sim::check_launch(extents, arch);
    const int64_t dynamic = evaluate(launch.dynamic_shared_bytes);
    if (dynamic > arch.shared_bytes - launch.static_shared_bytes) {
      refuse("shared-limit",
             concat("the launch asks for ", launch.static_shared_bytes + dynamic, " bytes of shared memory, and ",
                    arch.name, " has ", arch.shared_bytes),
             kernel.origin);
    }
    start.shared_bytes = static_cast<unsigned>(dynamic);
    driver_.call(kModuleGetFunction, &start.function, module, launch.symbol.c_str());
    // Without this, static and dynamic shared memory together end at 48 KiB.
    if (dynamic > 0)
      driver_.call(kFuncSetAttribute, start.function, kMaxDynamicSharedSizeBytes, static_cast<int>(dynamic));
    for (const std::string& id : launch.parameters) start.parameters.push_back(&words_[id]);
    starts_.push_back(std::move(start));
  }

  Placed& place(const launch::Parameter& parameter, const Bytes& contents) {
    // As floats, the zones are NaN or huge. They differ, so that a copy from one to another shows.
    const auto guard = static_cast<uint8_t>(0xff - buffers_.size() % 16);
    buffers_.push_back({&parameter, {driver_, contents, how_.guard_zones ? kGuardBytes : 0, guard}});
    words_[parameter.id] = buffers_.back().memory.address();
    return buffers_.back();
  }

  void upload(std::span<Bytes> memories) {
    for (size_t position = 0; position < memories.size(); ++position) {
      const ir::Buffer& flat = plan_.program->arguments[position].flat;
      if (!flat.defined()) continue;
      const launch::Parameter& parameter =
          *llvm::find_if(plan_.parameters, [&](const launch::Parameter& each) { return each.flat == flat; });
      Placed& placed = place(parameter, memories[position]);
      if (parameter.use.written) placed.result = &memories[position];
      if (how_.timed && parameter.use.written && parameter.use.read)
        placed.first.emplace(driver_, memories[position], 0, 0);
    }
    for (const launch::Parameter& parameter : plan_.workspace) {
      Bytes contents(std::max<int64_t>(evaluate(parameter.flat->shape[0]), 0) * parameter.type().bytes());
      poison(contents, parameter.type());
      place(parameter, contents);
    }
  }

  void queue(Start& start) const {
    const std::array<unsigned, 6>& shape = start.shape;
    driver_.call(kLaunchKernel, start.function, shape[0], shape[1], shape[2], shape[3], shape[4], shape[5],
                 start.shared_bytes, nullptr, start.parameters.empty() ? nullptr : start.parameters.data(), nullptr);
  }

  /// Waits for the kernel, so that a fault is laid at the right one's door.
  void run_checked(Start& start) const {
    const std::string& symbol = start.launch->symbol;
    try {
      queue(start);
      driver_.call(kCtxSynchronize);
    } catch (const DeviceError& error) {
      throw DeviceError(concat("in ", symbol, ", ", error.what()), error.result());
    }
    for (const Placed& placed : buffers_) {
      const std::string where = placed.memory.overrun();
      if (where.empty()) continue;
      refuse("out-of-bounds", concat(symbol, " wrote as far as ", where, " of ", quote(placed.parameter->name())),
             start.launch->kernel->origin);
    }
  }

  Times time() {
    const auto restore = [&] {
      for (const Placed& placed : buffers_) {
        if (placed.first) placed.memory.queue_copy_of(*placed.first);
      }
    };
    return time_runs(device_, restore, [&] {
      for (Start& start : starts_) queue(start);
    });
  }

  const Device& device_;
  const Driver& driver_;
  const launch::Plan& plan_;
  const sim::Bindings& scalars_;
  const LaunchOptions& how_;
  std::map<std::string, uint64_t> words_;  ///< The kernels' parameters by their ids, each in the first bytes of a word.
  std::vector<Start> starts_;
  std::vector<Placed> buffers_;
};

}  // namespace

Launched run(const Device& device, const ir::Function& unscheduled, const lower::Program& program, RunOptions options,
             const LaunchOptions& how) {
  Launched launched;
  options.launcher = [&](const sim::Bindings& scalars, std::span<Bytes> memories) {
    const launch::Plan plan = launch::make_plan(program);
    std::optional<Times> times = Execution(device, plan, scalars, how).run(memories);
    if (!times) return;
    arith::Assignment sizes;
    for (const auto& [var, value] : scalars) {
      if (var.type().is_integer()) sizes.emplace_back(var, value.integer);
    }
    launched.measurement = {std::move(*times), work_of(unscheduled, sizes)};
  };
  launched.result = codegen::run(unscheduled, program, options);
  return launched;
}

}  // namespace heddle::codegen::gpu
