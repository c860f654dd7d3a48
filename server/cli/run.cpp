#include "codegen/run.h"

#include <algorithm>

#include <unistd.h>

#include "analysis/base/text.h"
#include "codegen/npy.h"
#include "server/cli/choose.h"
#include "server/cli/commands.h"
#include "server/failure.h"
#include "server/files/disk.h"
#include "server/report/display.h"
#include "server/script.h"
#include "server/system/streams.h"

namespace heddle::server {
namespace {

using Status = codegen::RunResult::Status;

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

codegen::RunOptions run_options(const Arguments& arguments) {
  codegen::RunOptions options{.values = arguments.values};
  for (const auto& [name, path] : arguments.inputs) {
    options.inputs.emplace_back(name, read_array(path, options.max_bytes));
  }
  for (const Assignment& output : arguments.outputs) options.outputs.push_back(output.first);
  return options;
}

/// Keeps one line of a terminal up to date, and clears it at the end.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { draw(""); }

  void update(std::string_view phase, double done) { draw(concat(phase, ": ", static_cast<int>(done * 100), "%")); }

 private:
  void draw(const std::string& text) {
    if (enabled_ && text != shown_) print_error(concat("\r\x1b[K", shown_ = text));
  }

  const bool enabled_ = wants_color(STDERR_FILENO);
  std::string shown_;
};

codegen::RunResult simulate(const Kernel& kernel, codegen::RunOptions& options) {
  Progress progress;
  options.progress = [&](std::string_view phase, double done) { progress.update(phase, done); };
  try {
    return codegen::run(kernel.function->unscheduled, kernel.program(), options);
  } catch (const codegen::InputError& error) {
    throw Failure(concat("cannot run ", kernel.name, ": ", error.what()));
  }
}

std::string verdict_of(const codegen::RunResult& result) {
  if (result.status == Status::Differs) return "wrong result: " + to_string(*result.mismatch);
  if (result.status == Status::Faulted) return "the simulation stopped at an error";
  if (result.status == Status::Uncompared) return "simulated, but not compared: " + result.message;
  if (result.written.empty()) return "simulated; it writes none of its arguments, so there is nothing to compare";
  return concat("the simulation matches the unscheduled program in ", join(result.written, ", "), " (",
                count_of(result.compared, "element"), ")");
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

Exit run_kernel(const Source& source, const Kernel& kernel, const Arguments& arguments) {
  codegen::RunOptions options = run_options(arguments);
  options.changes_precision =
      std::any_of(kernel.subject().history.steps.begin(), kernel.subject().history.steps.end(),
                  [](const schedule::Step& step) { return step.primitive == "unsafe_set_dtype"; });
  const codegen::RunResult result = simulate(kernel, options);
  report(source, result.diagnostics);
  const std::string values =
      join(result.values, ", ", [](const Assignment& each) { return each.first + " = " + each.second; });
  print(printable(concat(kernel.name, values.empty() ? "" : " with ", values, ": ", verdict_of(result))) + "\n");
  write_outputs(arguments, result);
  return result.status == Status::Differs || result.status == Status::Faulted ? Exit::Errors : Exit::Clean;
}

}  // namespace

Exit run(const Arguments& arguments) {
  const Script script = Script::load(arguments.paths.front());
  const driver::Analysis analysis = script.analyze(options_of(arguments));
  if (has_error(analysis.diagnostics)) {
    report(script.source(), analysis.diagnostics);
    say("error", concat("nothing was run, since ", script.source().path(), " has errors"));
    return Exit::Errors;
  }
  const std::vector<Kernel> kernels = choose_kernels(analysis, arguments.kernel);
  require_programs(script.source(), analysis, kernels, "run");
  if (kernels.size() > 1 && !arguments.outputs.empty()) {
    throw Failure(concat("--out needs one kernel; choose with --kernel among ",
                         join(kernels, ", ", [](const Kernel& kernel) { return kernel.name; })));
  }
  if (arguments.device == Device::Auto)
    say("note", "simulating on the CPU, since this version does not launch on a GPU");
  Exit status = Exit::Clean;
  for (const Kernel& kernel : kernels) status = std::max(status, run_kernel(script.source(), kernel, arguments));
  return status;
}

}  // namespace heddle::server
