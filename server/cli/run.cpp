#include "codegen/run.h"

#include <algorithm>
#include <cstdlib>

#include <llvm/ADT/STLExtras.h>
#include <unistd.h>

#include "analysis/base/text.h"
#include "codegen/inspect.h"
#include "codegen/npy.h"
#include "codegen/replay.h"
#include "server/cli/choose.h"
#include "server/cli/commands.h"
#include "server/cli/device.h"
#include "server/failure.h"
#include "server/files/disk.h"
#include "server/report/display.h"
#include "server/report/text.h"
#include "server/script.h"
#include "server/system/streams.h"

namespace heddle::server {
namespace {

using Status = codegen::RunResult::Status;

/// The operations that a plain run spends under shadow memory, so that this does not slow a long one.
constexpr double kPlainShadowOperations = 1e7;
/// A replay is to end in seconds: the most operations under shadow memory, and without.
constexpr double kReplayShadowOperations = 5e8;
constexpr double kReplayOperations = 5e9;
/// A fault behind a branch on data may not show on the first data.
constexpr uint64_t kReplaySeeds = 8;
/// Data of this size reach the bounds that programs commonly clip at.
constexpr double kLargeData = 16;
constexpr double kRetryOperations = 1e8;

codegen::Array read_array(const std::string& path, size_t limit) {
  const std::string bytes = read_file(path, limit);
  if (bytes.size() > limit)
    throw Failure(concat("cannot read ", path, ": it is over the limit of ", limit >> 20, " MiB"));
  try {
    return codegen::decode_npy(bytes);
  } catch (const codegen::InputError& error) {
    throw Failure(concat("cannot read ", path, ": ", error.what()));
  }
}

codegen::RunOptions run_options(const Kernel& kernel, const Arguments& arguments) {
  codegen::RunOptions options{.values = arguments.values};
  for (const auto& [name, path] : arguments.inputs) {
    options.inputs.emplace_back(name, read_array(path, options.max_bytes));
  }
  for (const Assignment& output : arguments.outputs) options.outputs.push_back(output.first);
  options.changes_precision = llvm::any_of(
      kernel.subject().history.steps, [](const schedule::Step& step) { return step.primitive == "unsafe_set_dtype"; });
  return options;
}

/// Keeps one line of a terminal up to date, and clears it at the end. With HEDDLE_PROGRESS set, it writes a line for
/// each change instead, for the language server to read.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { draw(""); }

  void update(std::string_view phase, double done) { draw(concat(phase, ": ", static_cast<int>(done * 100), "%")); }

 private:
  void draw(const std::string& text) {
    if (text == shown_) return;
    shown_ = text;
    if (is_for_terminal_) print_error("\r\x1b[K" + text);
    if (is_for_server_ && !text.empty()) print_error(concat("progress: ", text, "\n"));
  }

  const bool is_for_terminal_ = wants_color(STDERR_FILENO);
  const bool is_for_server_ = std::getenv("HEDDLE_PROGRESS") != nullptr;
  std::string shown_;
};

/// Calls `work`, which uses `options`.
template <class Work>
auto with_progress(const Kernel& kernel, codegen::RunOptions& options, const Work& work) {
  Progress progress;
  options.progress = [&](std::string_view phase, double done) { progress.update(phase, done); };
  try {
    return work();
  } catch (const codegen::InputError& error) {
    throw Failure(concat("cannot run ", kernel.name, ": ", error.what()));
  }
}

void print_verdict(const Kernel& kernel, const std::vector<Assignment>& values, const std::string& verdict) {
  const std::string sizes = join(values, ", ", [](const Assignment& each) { return each.first + " = " + each.second; });
  print(printable(concat(kernel.name, sizes.empty() ? "" : " with ", sizes, ": ", verdict)) + "\n");
}

/// `device` is the name of the GPU that it ran on, if it did.
std::string verdict_of(const codegen::RunResult& result, const std::string& device = "") {
  const std::string run = device.empty() ? "the simulation" : "the run on the " + device;
  const std::string ran = device.empty() ? "simulated" : "ran on the " + device;
  if (result.status == Status::Differs) {
    return concat("wrong result", device.empty() ? "" : " on the " + device, ": ", to_string(*result.mismatch));
  }
  if (result.status == Status::Faulted) return run + " stopped at an error";
  if (result.status == Status::Uncompared) return concat(ran, ", but not compared: ", result.message);
  if (result.written.empty()) return ran + "; it writes none of its arguments, so there is nothing to compare";
  const std::string all = count_of(result.elements, "element");
  return concat(
      run, " matches the unscheduled program in ", join(result.written, ", "), " (",
      result.compared < result.elements ? concat(result.compared, " of ", all, ": the edges and a seeded sample") : all,
      ")");
}

bool is_wrong(const codegen::RunResult& result) {
  return result.status == Status::Differs || result.status == Status::Faulted;
}

/// A wrong result is written too, since it is what the user needs to look at.
void write_outputs(const Arguments& arguments, const codegen::RunResult& result) {
  std::vector<OutputFile> files;
  for (size_t i = 0; i < result.outputs.size(); ++i) {
    files.push_back({arguments.outputs[i].second, codegen::encode_npy(result.outputs[i])});
  }
  replace_files(files);
  for (const OutputFile& file : files) print(concat("  wrote ", printable(file.path), "\n"));
}

Exit simulate_kernel(const Places& places, const Kernel& kernel, const Arguments& arguments) {
  codegen::InspectOptions options{.run = run_options(kernel, arguments),
                                  .compares = false,
                                  .sample_operations = kPlainShadowOperations,
                                  .max_operations = kPlainShadowOperations};
  const driver::Checked& function = *kernel.function;
  const codegen::RunResult result = with_progress(
      kernel, options.run, [&] { return codegen::run(function.unscheduled, kernel.program(), options.run); });
  report(places, result.diagnostics);
  std::optional<Diagnostic> fault;
  if (result.status != Status::Faulted) {
    fault = with_progress(kernel, options.run,
                          [&] { return inspect(function.unscheduled, function.lowered, options).fault; });
  }
  if (fault) report(places, {*fault});
  print_verdict(kernel, result.values,
                fault && !result.mismatch ? concat("shadow memory found ", fault->rule, ": ", fault->message)
                                          : verdict_of(result));
  write_outputs(arguments, result);
  if (fault || is_wrong(result)) return Exit::Errors;
  if (arguments.time)
    print(concat("time: kernel=", kernel.name, " device=sim seconds=", std::to_string(result.seconds), "\n"));
  return Exit::Clean;
}

/// Throws DeviceError.
Exit launch_kernel(const Places& places, const Kernel& kernel, const Arguments& arguments,
                   const codegen::gpu::Device& device, const std::string& arch) {
  const int64_t host_bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  codegen::RunOptions options = run_options(kernel, arguments);
  options.max_bytes = std::max(options.max_bytes, host_bytes / 2);
  const codegen::gpu::LaunchOptions how{
      .arch = arch, .guard_zones = !arguments.no_guard_zones, .timed = arguments.time};
  const codegen::gpu::Launched launched = with_progress(kernel, options, [&] {
    return codegen::gpu::run(device, kernel.function->unscheduled, kernel.program(), options, how);
  });
  const codegen::RunResult& result = launched.result;
  report(places, result.diagnostics);
  print_verdict(kernel, result.values, verdict_of(result, device.name));
  write_outputs(arguments, result);
  if (is_wrong(result)) return Exit::Errors;
  if (launched.measurement) {
    print(time_report(kernel, arch, *launched.measurement));
  } else if (arguments.time) {
    say("note", concat("there is no time for ", kernel.name, ", since it launches nothing at these sizes"));
  }
  return Exit::Clean;
}

/// The arguments without the values that only the other kernels take.
Arguments arguments_for(const Kernel& kernel, const std::vector<Kernel>& kernels, Arguments arguments) {
  std::erase_if(arguments.values, [&](const Assignment& value) {
    const auto takes = [&](const Kernel& each) {
      return llvm::any_of(each.function->lowered.program->scalars,
                          [&](const ir::Var& var) { return var.name() == value.first; });
    };
    return !takes(kernel) && llvm::any_of(kernels, takes);
  });
  return arguments;
}

Exit run_kernels(const Places& places, const std::vector<Kernel>& kernels, const Arguments& arguments, Venue& venue) {
  Exit status = Exit::Clean;
  for (const Kernel& kernel : kernels) {
    const Arguments own = arguments_for(kernel, kernels, arguments);
    const codegen::gpu::Device* device = venue.device_for(kernel);
    try {
      status = std::max(status, device != nullptr ? launch_kernel(places, kernel, own, *device, venue.arch())
                                                  : simulate_kernel(places, kernel, own));
    } catch (const codegen::gpu::DeviceError& error) {
      if (!codegen::gpu::is_kernel_fault(error.result()))
        throw Failure(concat("cannot run ", kernel.name, " on the GPU: ", error.what()));
      say("error", concat(kernel.name, " crashed on the GPU: ", error.what()));
      say("note", "nothing more is run; --shadow looks for the cause in the simulator");
      return Exit::Errors;
    }
  }
  return status;
}

/// The findings to replay: the errors of the rules on whole programs, else their warnings. If there are none, one null.
std::vector<const Diagnostic*> findings_of(const Kernel& kernel) {
  std::vector<const Diagnostic*> findings;
  const Severity severity = has_error(kernel.function->diagnostics) ? Severity::Error : Severity::Warning;
  for (const Diagnostic& diagnostic : kernel.function->diagnostics) {
    if (diagnostic.severity == severity && codegen::why_no_replay(diagnostic.rule).empty())
      findings.push_back(&diagnostic);
  }
  if (findings.empty()) findings.push_back(nullptr);
  return findings;
}

std::string verdict_of(const Places& places, const codegen::Inspection& inspection, const Diagnostic* finding) {
  const std::string expected =
      finding != nullptr ? concat("the ", finding->rule, " of ", line_text(places, finding->origin)) : "";
  if (const std::optional<Diagnostic>& fault = inspection.fault) {
    if (finding == nullptr) return concat("the simulation stopped at ", fault->rule, ": ", fault->message);
    return concat(expected, fault->rule == finding->rule ? " showed: " : concat(" showed as ", fault->rule, ": "),
                  fault->message);
  }
  const std::string outcome = finding != nullptr ? expected + " did not show" : "no fault showed";
  if (!inspection.gaps.empty()) return concat(outcome, ", but ", join(inspection.gaps, "; "));
  return concat(outcome, ", and ", verdict_of(inspection.result));
}

/// Short runs on other random data, and then at other sizes: at the least ones, a broken rule may do no harm yet.
std::optional<codegen::Inspection> fault_elsewhere(const ir::Function& unscheduled, const lower::Lowered& lowered,
                                                   const Diagnostic& finding, codegen::InspectOptions options) {
  options.compares = finding.rule == "changes-result" || finding.rule == "unknown-reducer";
  options.sample_operations = options.max_operations = kPlainShadowOperations;
  options.run.max_operations = kRetryOperations;
  while (++options.run.seed <= kReplaySeeds) {
    if (options.run.seed == kReplaySeeds) options.run.witness.emplace();
    options.run.has_ties = options.run.seed % 2 == 1;
    options.run.magnitude = options.compares && options.run.seed % 3 == 0 ? kLargeData : 1;
    codegen::Inspection inspection = inspect(unscheduled, lowered, options);
    if (inspection.fault && inspection.fault->rule != "runaway-loop") return inspection;
  }
  return std::nullopt;
}

Exit inspect_kernel(const Places& places, const Kernel& kernel, const Arguments& arguments, const Diagnostic* finding) {
  codegen::InspectOptions options{.run = run_options(kernel, arguments)};
  if (!kernel.is_for_other_target()) options.arch = rules::find_arch(kernel.function->arch);
  options.must_bind = (kernel.subject().build && kernel.subject().build->target == "cuda") ||
                      (finding != nullptr && finding->rule == "unbound-kernel");
  options.needs_reference = finding != nullptr || !kernel.subject().history.steps.empty();
  if (arguments.replay) {
    options.run.witness = finding != nullptr ? finding->witness : std::vector<WitnessValue>();
    options.run.max_operations = kReplayOperations;
    // Shadow memory is slow, and it is the comparison that shows a wrong result.
    const bool is_of_result = finding != nullptr && finding->rule == "changes-result";
    options.max_operations = is_of_result ? options.sample_operations : kReplayShadowOperations;
  }
  const codegen::Inspection inspection = with_progress(kernel, options.run, [&] {
    const driver::Checked& function = *kernel.function;
    const lower::Lowered lowered =
        codegen::lowered_for_replay(finding != nullptr ? finding->rule : "", function.scheduled, function.lowered);
    codegen::Inspection first = codegen::inspect(function.unscheduled, lowered, options);
    if (first.fault || finding == nullptr) return first;
    return fault_elsewhere(function.unscheduled, lowered, *finding, options).value_or(first);
  });
  if (inspection.fault) {
    say("note", concat("this is what happens when ", kernel.name, " runs:"));
    report(places, {*inspection.fault});
  }
  print_verdict(kernel, inspection.values, verdict_of(places, inspection, finding));
  write_outputs(arguments, inspection.result);
  const std::string expected = concat(" expected=", finding != nullptr ? finding->rule : "none");
  const std::string_view otherwise = inspection.gaps.empty() ? "clean" : "undecided";
  print(concat(arguments.replay ? "replay" : "shadow", ": kernel=", kernel.name, arguments.replay ? expected : "",
               " result=", inspection.fault ? "fault fault=" + inspection.fault->rule : otherwise, "\n"));
  if (inspection.fault) return Exit::Errors;
  return inspection.gaps.empty() ? Exit::Clean : Exit::Failed;
}

/// A fault that showed outranks a run that could not be finished.
Exit inspect_kernels(const Places& places, const std::vector<Kernel>& kernels, const Arguments& arguments) {
  std::vector<Exit> outcomes{Exit::Clean};
  for (const Kernel& kernel : kernels) {
    for (const Diagnostic* finding : arguments.replay ? findings_of(kernel) : std::vector<const Diagnostic*>(1)) {
      outcomes.push_back(inspect_kernel(places, kernel, arguments, finding));
    }
  }
  return llvm::is_contained(outcomes, Exit::Errors) ? Exit::Errors
                                                    : *std::max_element(outcomes.begin(), outcomes.end());
}

/// Why there is no program to run, if a call or the build is refused.
std::optional<std::string> refusal_of(const driver::Analysis& analysis) {
  std::optional<std::string> refusal;
  const auto note = [&](const Diagnostic& diagnostic, std::string_view why) {
    if (refusal || diagnostic.severity != Severity::Error || why.empty()) return;
    refusal = concat("the ", diagnostic.rule, " is no fault at run time: ", why);
  };
  for (const Diagnostic& each : analysis.diagnostics) note(each, codegen::why_no_replay(each.rule));
  for (const driver::Entry& entry : analysis.entries) {
    for (const driver::Checked& function : entry.functions) {
      const bool is_te = !entry.replay.subjects[function.subject].te_states.empty();
      for (const Diagnostic& each : function.diagnostics) {
        note(each, codegen::why_no_replay(each.rule, function.lowered, is_te));
      }
    }
    if (!refusal && llvm::any_of(entry.replay.subjects, [](const tvm::Subject& subject) { return subject.faulty; })) {
      refusal = "a call on the schedule is refused, so the script stops before there is a kernel";
    }
  }
  return refusal;
}

}  // namespace

Exit run(const Arguments& arguments) {
  const Script script = Script::load(arguments.paths.front());
  Venue venue(arguments);
  const driver::Analysis analysis = venue.analyze(script);
  const Places places = script.places(analysis);
  const bool inspects = arguments.shadow || arguments.replay;
  const std::optional<std::string> refusal = refusal_of(analysis);
  if (has_error(analysis.diagnostics) && (!inspects || refusal)) {
    report(places, analysis.diagnostics);
    say("error", concat("nothing was run, since ", script.source().path(), " has errors",
                        inspects ? " that leave no program to run" : ""));
    if (refusal && inspects) say("note", *refusal);
    if (!refusal && arguments.device != Device::Gpu) say("note", "--replay runs it all the same, to show them happen");
    return exit_for(analysis.diagnostics);
  }
  std::vector<Kernel> kernels =
      (arguments.device == Device::Gpu ? choose_cuda_kernels : choose_kernels)(analysis, arguments.kernel);
  if (arguments.replay) drop_unfollowed(kernels, analysis);
  require_programs(script, analysis, kernels, "run", /*lowered=*/!inspects);
  if (kernels.size() > 1 && !arguments.outputs.empty()) {
    throw Failure(concat("--out needs one kernel; choose with --kernel among ",
                         join(kernels, ", ", [](const Kernel& kernel) { return kernel.name; })));
  }
  return inspects ? inspect_kernels(places, kernels, arguments) : run_kernels(places, kernels, arguments, venue);
}

}  // namespace heddle::server
