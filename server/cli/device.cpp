#include "server/cli/device.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

#include "analysis/base/text.h"
#include "codegen/build.h"
#include "server/cli/choose.h"
#include "server/cli/commands.h"
#include "server/failure.h"

namespace heddle::server {
namespace {

/// Why `--device auto` keeps a kernel off the GPU. Empty if it does not.
std::string obstacle(const Kernel& kernel) {
  const auto is_bound = [](const lower::Kernel& each) { return each.bound; };
  const lower::Program program = kernel.program();
  if (kernel.is_for_other_target() || !llvm::all_of(program.kernels, is_bound)) return "is not scheduled for a GPU";
  // The simulator says where a fault happens, and cannot hang on it.
  if (kernel.proof() == driver::Proof::Refuted) return "may be faulty";
  const Diagnostics refusals = codegen::emit_cuda(program).diagnostics;
  return refusals.empty() ? "" : "has no CUDA: " + refusals.front().message;
}

}  // namespace

Venue::Venue(const Arguments& arguments) : arguments_(arguments) {
  if (arguments.device == Device::Sim || arguments.shadow || arguments.replay) return;
  try {
    open();
  } catch (const codegen::gpu::DeviceError& error) {
    if (arguments.device == Device::Gpu) throw Failure(concat("cannot run on a GPU, since ", error.what()));
    why_not_ = error.what();
  }
}

void Venue::open() {
  codegen::gpu::Device device = codegen::gpu::open_device(codegen::CudaSearch::from_environment());
  arch_ = arguments_.archs.empty() ? std::string(device.arch->name) : arguments_.archs.front();
  if (rules::find_arch(arch_) != device.arch) {
    throw codegen::gpu::DeviceError(
        concat("--arch asks for ", arch_, " and the ", device.name, " is ", device.arch->name));
  }
  device_.emplace(std::move(device));
}

driver::Analysis Venue::analyze(const Script& script) {
  const driver::Options plain = options_of(arguments_, script.source());
  if (!device_) return script.analyze(plain);
  driver::Options options = plain;
  options.arch = arch_;
  if (arguments_.device == Device::Gpu) return analyze_for_cuda(script, arguments_.kernel, options);
  driver::Analysis for_device = script.analyze(options);
  const auto error =
      llvm::find_if(for_device.diagnostics, [](const Diagnostic& each) { return each.severity == Severity::Error; });
  if (error == for_device.diagnostics.end()) return for_device;
  why_not_ = concat("on the GPU's ", arch_, " the script has the error ", error->rule);
  device_.reset();
  return script.analyze(plain);
}

const codegen::gpu::Device* Venue::device_for(const Kernel& kernel) {
  if (!why_not_.empty()) say("note", "simulating on the CPU, since " + std::exchange(why_not_, ""));
  if (!device_) return nullptr;
  const std::string reason = arguments_.device == Device::Auto ? obstacle(kernel) : "";
  if (reason.empty()) return &*device_;
  say("note", concat("simulating on the CPU, since ", kernel.name, ' ', reason));
  return nullptr;
}

std::string time_report(const Kernel& kernel, const std::string& arch, const codegen::gpu::Measurement& measurement) {
  const std::vector<double>& seconds = measurement.times.seconds;
  const codegen::gpu::Work& work = measurement.work;
  const double median = measurement.times.median();
  const auto fixed = [](double value, int places) {
    return llvm::formatv(concat("{0:F", places, '}').c_str(), value).str();
  };
  const auto rate = [&](std::optional<double> amount, double unit, int places) {
    return amount && median > 0 ? fixed(*amount / unit / median, places) : "unknown";
  };
  const std::string sentence =
      concat("  ", fixed(median * 1e6, 1), " us, the median of ", count_of(seconds.size(), "run"), ": ",
             rate(work.bytes, 1e9, 1), " GB/s",
             work.operations > 0 ? concat(", ", rate(work.operations, 1e12, 3), " TFLOP/s") : "");
  return concat(sentence, "\ntime: kernel=", kernel.name, " device=gpu arch=", arch, " runs=", seconds.size(),
                " median_us=", fixed(median * 1e6, 3), " min_us=", fixed(seconds.front() * 1e6, 3),
                " max_us=", fixed(seconds.back() * 1e6, 3), " bytes=", fixed(work.bytes, 0),
                " flops=", work.operations ? fixed(*work.operations, 0) : "unknown",
                " gb_per_s=", rate(work.bytes, 1e9, 3), " tflop_per_s=", rate(work.operations, 1e12, 6), '\n');
}

}  // namespace heddle::server
