#include "server/cli/options.h"

#include <algorithm>
#include <array>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "analysis/base/text.h"
#include "analysis/rules/catalog.h"
#include "server/failure.h"
#include "server/script.h"

namespace heddle::server {
namespace {

constexpr unsigned kCheck = bit_of(Command::Check);
constexpr unsigned kShow = bit_of(Command::Show);
constexpr unsigned kBuild = bit_of(Command::Build);
constexpr unsigned kRun = bit_of(Command::Run);
constexpr unsigned kLsp = bit_of(Command::Lsp);
constexpr unsigned kAll = kCheck | kShow | kBuild | kRun | kLsp;

/// The enumerator at the place of `word` among `names`.
template <class Enum>
Enum choose(std::string_view option, const std::string& word, const std::vector<std::string>& names) {
  const auto found = llvm::find(names, word);
  if (found == names.end()) reject_unknown(concat("value for ", option), word, names);
  return static_cast<Enum>(found - names.begin());
}

void add_rules(std::vector<std::string>& list, const std::string& words) {
  for (const llvm::StringRef word : llvm::split(words, ',')) {
    list.push_back(word.trim().str());
    if (list.back() != "ALL" && rules::find_rule(list.back()) == nullptr) {
      reject_unknown("rule", list.back(), rules::rule_names());
    }
  }
}

void add_assignment(std::vector<Assignment>& list, std::string_view option, std::string_view example,
                    const std::string& word) {
  const auto [left, right] = llvm::StringRef(word).split('=');
  const std::string name = left.trim().str();
  if (name.empty() || right.empty()) {
    throw Failure(concat(option, " takes a name and a value, as in ", option, " ", example, ", not ", quote(word)));
  }
  if (llvm::is_contained(llvm::make_first_range(list), name)) throw Failure(concat(option, " names ", name, " twice"));
  list.emplace_back(name, right.str());
}

void add_arch(Arguments& arguments, const std::string& word) {
  if (llvm::is_contained(arguments.archs, word)) return;
  arguments.archs.push_back(arch_setting(word));
  if (arguments.archs.size() > 1 && arguments.command != Command::Build) {
    throw Failure("only heddle build takes more than one --arch");
  }
}

/// A comma inside braces belongs to its pattern.
void add_patterns(std::vector<std::string>& list, const std::string& words) {
  list.emplace_back();
  int depth = 0;
  for (const char byte : words) {
    if (byte == '{') ++depth;
    if (byte == '}') --depth;
    if (byte == ',' && depth <= 0) {
      list.emplace_back();
    } else {
      list.back() += byte;
    }
  }
}

void set_jobs(Arguments& arguments, const std::string& word) {
  constexpr unsigned kMostJobs = 256;
  if (!llvm::to_integer(word, arguments.jobs, 10) || arguments.jobs == 0 || arguments.jobs > kMostJobs) {
    throw Failure(concat("--jobs takes a number from 1 to ", kMostJobs, ", not ", quote(word)));
  }
}

template <bool Arguments::*Member>
void set_flag(Arguments& arguments, const std::string& /*value*/) {
  arguments.*Member = true;
}

template <std::optional<bool> Arguments::*Member, bool Value>
void set_switch(Arguments& arguments, const std::string& /*value*/) {
  arguments.*Member = Value;
}

constexpr std::array<CommandInfo, 6> kCommands{{
    {Command::Check, "check", "[PATH...]", "Report what is wrong with the schedules in files and folders",
     "A folder stands for the .py and .ipynb files below it, and - for standard input.\nThe default is the current "
     "folder."},
    {Command::Show, "show", "FILE[:LINE]", "Print a script's programs as scheduled, as lowered or as CUDA",
     "With LINE, it prints the state after the last step at or before that line."},
    {Command::Build, "build", "FILE -o DIR", "Check a script and compile its kernels",
     "It writes NAME.cu, NAME.h, NAME.json, NAME.ARCH.ptx and NAME.ARCH.cubin for what the script\n"
     "passes to tvm.build or tvm.compile, else for the last state of each schedule."},
    {Command::Run, "run", "FILE", "Run a script's kernels and compare them with the unscheduled program",
     "They run on the GPU if there is one, else in the simulator.\nInputs that are not given are filled with seeded "
     "random data."},
    {Command::Lsp, "lsp", "", "Serve editors over the Language Server Protocol",
     "It speaks on standard input and output, and logs to standard error."},
    {Command::Explain, "explain", "[RULE]", "Say what a rule means, with an example",
     "Without RULE, it lists the rules."},
}};

using Word = const std::string&;

constexpr auto kOptions = std::to_array<OptionInfo>({
    {"--output-format", "FORMAT", kCheck, "full (the default), concise, json, sarif or github",
     [](Arguments& to, Word word) {
       to.format = choose<Format>("--output-format", word, {"full", "concise", "json", "sarif", "github"});
     }},
    {"--select", "RULE,...", kCheck, "Report only these rules, and syntax errors",
     [](Arguments& to, Word word) { add_rules(to.select, word); }},
    {"--ignore", "RULE,...", kCheck, "Do not report these rules",
     [](Arguments& to, Word word) { add_rules(to.ignore, word); }},
    {"--hints", "", kCheck, "Show hints too; JSON always has them", set_flag<&Arguments::hints>},
    {"--deny-warnings", "", kCheck, "Exit with 1 for a warning", set_flag<&Arguments::deny_warnings>},
    {"--require-complete", "", kCheck, "Exit with 1 unless every entry is complete and proved",
     set_flag<&Arguments::require_complete>},
    {"--fix", "", kCheck, "Apply the safe fixes, and report what is left", set_flag<&Arguments::fix>},
    {"--unsafe-fixes", "", kCheck, "With --fix or --diff, also take the fixes that guess what was meant",
     set_flag<&Arguments::unsafe_fixes>},
    {"--diff", "", kCheck, "Print the fixes as a diff, and change no file", set_flag<&Arguments::diff>},
    {"--add-ignores", "", kCheck, "Write a suppression comment for each finding", set_flag<&Arguments::add_ignores>},
    {"--exclude", "PATTERN,...", kCheck, "Leave out these files and folders, in place of the configured ones",
     [](Arguments& to, Word word) { add_patterns(to.exclude ? *to.exclude : to.exclude.emplace(), word); }},
    {"--extend-exclude", "PATTERN,...", kCheck, "Leave out these as well as the configured ones",
     [](Arguments& to, Word word) { add_patterns(to.extend_exclude, word); }},
    {"--force-exclude", "", kCheck, "Leave out an excluded path even if it is named",
     set_switch<&Arguments::force_exclude, true>},
    {"--no-force-exclude", "", kCheck, "Check every path that is named (the default)",
     set_switch<&Arguments::force_exclude, false>},
    {"--respect-gitignore", "", kCheck, "Leave out of a folder what git ignores (the default)",
     set_switch<&Arguments::respect_gitignore, true>},
    {"--no-respect-gitignore", "", kCheck, "Check what git ignores too",
     set_switch<&Arguments::respect_gitignore, false>},
    {"--stdin-filename", "PATH", kCheck, "Check standard input as if it were this file",
     [](Arguments& to, Word word) { to.stdin_filename = word; }},
    {"--jobs", "N", kCheck, "How many files to check at once; else one for each core", set_jobs, "-j"},
    {"--stage", "STAGE", kShow, "schedule (the default), bounds, lowered or cuda",
     [](Arguments& to, Word word) {
       to.stage = choose<Stage>("--stage", word, {"schedule", "bounds", "lowered", "cuda"});
     }},
    {"--output-dir", "DIR", kBuild, "The folder to write to; it is made if need be",
     [](Arguments& to, Word word) { to.folder = word; }, "-o"},
    {"--depfile", "FILE", kBuild, "List the files that were read there, as a rule for Make or Ninja",
     [](Arguments& to, Word word) { to.depfile = word; }},
    {"--kernel", "NAME", kBuild | kRun, "Take only this kernel", [](Arguments& to, Word word) { to.kernel = word; }},
    {"--device", "DEVICE", kRun, "gpu, sim, or auto (the default): the GPU where it can be used",
     [](Arguments& to, Word word) {
       to.device = choose<Device>("--device", word, {"auto", "gpu", "sim"});
     }},
    {"--set", "NAME=VALUE", kRun, "Give a symbolic size or a scalar parameter",
     [](Arguments& to, Word word) { add_assignment(to.values, "--set", "n=70", word); }},
    {"--in", "NAME=FILE", kRun, "Read a buffer from a .npy file",
     [](Arguments& to, Word word) { add_assignment(to.inputs, "--in", "X=x.npy", word); }},
    {"--out", "NAME=FILE", kRun, "Write a buffer to a .npy file",
     [](Arguments& to, Word word) { add_assignment(to.outputs, "--out", "Y=y.npy", word); }},
    {"--time", "", kRun, "Print the median time on the GPU, with GB/s and TFLOP/s", set_flag<&Arguments::time>},
    {"--no-guard-zones", "", kRun, "Allocate the GPU's buffers exactly, as compute-sanitizer needs",
     set_flag<&Arguments::no_guard_zones>},
    {"--shadow", "", kRun, "Look for races, unwritten reads and overruns, also in a script with errors",
     set_flag<&Arguments::shadow>},
    {"--replay", "", kRun, "The same for each error that check finds, at its witness's sizes",
     set_flag<&Arguments::replay>},
    {"--verbose", "", kLsp, "Log each message and each analysis", set_flag<&Arguments::verbose>},
    {"--stdio", "", kLsp, "Use standard input and output, as it does anyway", [](Arguments& /*to*/, Word /*word*/) {}},
    {"--clientProcessId", "PID", kLsp, "Has no effect: the server takes the id from initialize",
     [](Arguments& /*to*/, Word /*word*/) {}},
    {"--all", "", bit_of(Command::Explain), "Explain every rule", set_flag<&Arguments::all_rules>},
    {"--tvm-version", "VERSION", kAll, "Such as 0.19; else the newest release that accepts the script",
     [](Arguments& to, Word word) { to.release = release_setting(word); }},
    {"--arch", "ARCH", kAll, "Such as sm_90; else the script's target, else sm_80. build takes several", add_arch},
    {"--config", "FILE", kAll, "Take the settings from this file, not from the nearest heddle.toml",
     [](Arguments& to, Word word) { to.config = word; }},
});

}  // namespace

std::span<const CommandInfo> command_table() { return kCommands; }

std::span<const OptionInfo> option_table() { return kOptions; }

void reject_unknown(std::string_view kind, std::string_view word, const std::vector<std::string>& known) {
  constexpr size_t kMostListed = 16;
  std::string message = concat("unknown ", kind, " ", quote(word));
  std::optional<std::string> closest = closest_name(word, known);
  const auto longer = llvm::find_if(known, [&](const std::string& name) { return name.starts_with(word); });
  if (word.size() > 2 && longer != known.end()) closest = *longer;
  if (closest) {
    message += concat("; did you mean ", *closest, "?");
  } else if (known.size() <= kMostListed) {
    message += concat("; the choices are ", join(known, ", "));
  }
  throw Failure(message);
}

}  // namespace heddle::server
