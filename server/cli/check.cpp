#include <algorithm>

#include <llvm/ADT/STLExtras.h>
#include <unistd.h>

#include "analysis/base/text.h"
#include "analysis/rules/catalog.h"
#include "server/cli/commands.h"
#include "server/failure.h"
#include "server/files/discover.h"
#include "server/report/json.h"
#include "server/report/summary.h"
#include "server/report/text.h"
#include "server/script.h"
#include "server/system/streams.h"

namespace heddle::server {
namespace {

/// One run of `heddle check`. Text is printed file by file, and JSON at the end, so that it is whole or absent.
class Check {
 public:
  explicit Check(const Arguments& arguments) : arguments_(arguments) {}

  void fail(std::string_view message) {
    say("error", message);
    status_ = Exit::Failed;
  }

  void add_file(const std::string& path) {
    std::string text;
    try {
      const Script script = Script::load(path);
      driver::Analysis analysis = script.analyze(options_of(arguments_));
      std::erase_if(analysis.diagnostics, [this](const Diagnostic& each) { return !is_reported(each); });
      summary_.add(analysis);
      if (arguments_.require_complete) require_complete(script.source(), analysis);
      if (arguments_.format == Format::Json) {
        json_files_.push_back(json_file(script.source(), analysis));
      } else {
        text = text_of(script.source(), analysis.diagnostics);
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
  bool is_selected(const Diagnostic& diagnostic) const {
    return llvm::is_contained(arguments_.select, diagnostic.rule);
  }

  /// A file that could not be read says nothing about the selected rules, so that is always reported.
  bool is_reported(const Diagnostic& diagnostic) const {
    if (llvm::is_contained(arguments_.ignore, diagnostic.rule)) return false;
    return arguments_.select.empty() || is_selected(diagnostic) || diagnostic.rule == "syntax-error" ||
           diagnostic.rule == "file-too-large";
  }

  bool is_shown(const Diagnostic& diagnostic) const {
    return diagnostic.severity != Severity::Hint || arguments_.hints || is_selected(diagnostic) ||
           (arguments_.require_complete && (diagnostic.rule == "not-analyzed" || diagnostic.rule == "unproved"));
  }

  std::string text_of(const Source& source, const Diagnostics& diagnostics) {
    const auto render = arguments_.format == Format::Full ? full_text : concise_text;
    std::string text;
    for (const Diagnostic& diagnostic : diagnostics) {
      if (is_shown(diagnostic)) {
        text += render(source, diagnostic, color_);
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
  for (const std::string& name : arguments.select) {
    if (llvm::none_of(rules::catalog(), [&](const rules::RuleInfo& rule) { return rule.name == name; })) {
      say("warning", concat("this version of Heddle does not check ", name));
    }
  }
  Check check(arguments);
  const Discovered found = discover(arguments.paths);
  for (const std::string& failure : found.failures) check.fail(failure);
  if (found.files.empty() && found.failures.empty()) {
    say("warning", concat("there are no Python files under ", join(arguments.paths, ", ")));
  }
  for (const std::string& path : found.files) check.add_file(path);
  return check.finish();
}

}  // namespace heddle::server
