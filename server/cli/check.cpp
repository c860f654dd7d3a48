#include <algorithm>
#include <filesystem>
#include <map>

#include <llvm/ADT/STLExtras.h>
#include <unistd.h>

#include "analysis/base/text.h"
#include "analysis/ide/actions.h"
#include "server/cli/commands.h"
#include "server/config.h"
#include "server/failure.h"
#include "server/files/discover.h"
#include "server/report/json.h"
#include "server/report/summary.h"
#include "server/report/text.h"
#include "server/script.h"
#include "server/system/streams.h"

namespace heddle::server {
namespace {

/// The configuration of each folder, as the flags change it.
class Configs {
 public:
  explicit Configs(const Arguments& arguments) : arguments_(arguments) {}

  const Config& of(const std::string& path) {
    const std::string folder = arguments_.config ? "" : std::filesystem::path(absolute_path(path)).parent_path();
    if (const auto known = configs_.find(folder); known != configs_.end()) return known->second;
    Config config = config_for(path, arguments_.config);
    if (!arguments_.select.empty()) {
      config.select = arguments_.select;
      config.ignore.clear();
    }
    llvm::append_range(config.ignore, arguments_.ignore);
    return configs_.emplace(folder, std::move(config)).first->second;
  }

 private:
  const Arguments& arguments_;
  std::map<std::string, Config> configs_;
};

/// One run of `heddle check`. Text is printed file by file, and JSON at the end, so that it is whole or absent.
class Check {
 public:
  explicit Check(const Arguments& arguments) : arguments_(arguments) {}

  void fail(std::string_view message) {
    say("error", message);
    status_ = Exit::Failed;
  }

  void add_file(const std::string& path, const Config& config) {
    std::string text;
    try {
      const Script script = Script::load(path);
      driver::Options options = options_for(path, config, options_of(arguments_));
      options.traces = arguments_.format == Format::Json;  // For the fixes, which only JSON has.
      driver::Analysis analysis = script.analyze(options);
      Diagnostics shown = reported(script.source(), analysis.diagnostics, config);
      if (options.traces) ide::add_fixes({script.source(), analysis, options}, shown);
      analysis.diagnostics = std::move(shown);
      summary_.add(analysis);
      if (arguments_.require_complete) require_complete(script.source(), analysis);
      if (arguments_.format == Format::Json) {
        json_files_.push_back(json_file(script.source(), analysis));
      } else {
        text = text_of({script.source(), analysis.imports}, analysis.diagnostics, config);
      }
    } catch (const Failure& failure) {
      fail(failure.what());
    }
    print(text);
  }

  Exit finish() {
    print(arguments_.format == Format::Json ? json_report(json_files_) : summary_.text(hidden_hints_));
    const bool denied = arguments_.deny_warnings && summary_.count(Severity::Warning) > 0;
    return std::max(status_, summary_.count(Severity::Error) > 0 || denied ? Exit::Errors : Exit::Clean);
  }

 private:
  bool is_shown(const Diagnostic& diagnostic, const Config& config) const {
    const bool is_selected = config.select && llvm::is_contained(*config.select, diagnostic.rule);
    return diagnostic.severity != Severity::Hint || arguments_.hints || is_selected ||
           (arguments_.require_complete && (diagnostic.rule == "not-analyzed" || diagnostic.rule == "unproved"));
  }

  std::string text_of(const Sources& sources, const Diagnostics& diagnostics, const Config& config) {
    std::string text;
    for (const Diagnostic& diagnostic : diagnostics) {
      if (is_shown(diagnostic, config)) {
        text += arguments_.format == Format::Full ? full_text(sources, diagnostic, color_)
                                                  : concise_text(sources.checked(), diagnostic, color_);
      } else {
        ++hidden_hints_;
      }
    }
    return text;
  }

  void require_complete(const Source& source, const driver::Analysis& analysis) {
    for (const driver::Entry& entry : analysis.entries) {
      if (entry.replay.status == tvm::Status::Complete && entry.proof == driver::Proof::Proved) continue;
      say("error", concat(line_text(source, entry.replay.origin), ": ", entry.replay.name,
                          " fails --require-complete (status: ", name_of(entry.replay.status),
                          ", proof: ", name_of(entry.proof), ")"));
      status_ = std::max(status_, Exit::Errors);
    }
  }

  const Arguments& arguments_;
  const bool color_ = wants_color(STDOUT_FILENO);
  Exit status_ = Exit::Clean;
  Summary summary_;
  int hidden_hints_ = 0;
  std::vector<std::string> json_files_;
};

}  // namespace

Exit check(const Arguments& arguments) {
  Configs configs(arguments);
  const Discovered found =
      discover(arguments.paths, [&](const std::string& path) { return configs.of(path).excludes(path); });
  for (const std::string& path : found.files) configs.of(path);  // A bad one stops the command before any report.
  Check check(arguments);
  for (const std::string& failure : found.failures) check.fail(failure);
  if (found.files.empty() && found.failures.empty()) {
    say("warning", concat("there are no Python files under ", join(arguments.paths, ", ")));
  }
  for (const std::string& path : found.files) check.add_file(path, configs.of(path));
  return check.finish();
}

}  // namespace heddle::server
