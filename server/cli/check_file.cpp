#include "server/cli/check_file.h"

#include <llvm/ADT/STLExtras.h>
#include <unistd.h>

#include "analysis/base/text.h"
#include "server/cli/check_fix.h"
#include "server/files/disk.h"
#include "server/report/display.h"
#include "server/report/github.h"
#include "server/report/json.h"
#include "server/report/text.h"
#include "server/script.h"
#include "server/system/streams.h"
#include "server/system/thread.h"

namespace heddle::server {
namespace {

bool is_shown(const Diagnostic& diagnostic, const FileTask& task) {
  const bool is_selected = task.config.select && llvm::is_contained(*task.config.select, diagnostic.rule);
  return diagnostic.severity != Severity::Hint || task.arguments.hints || is_selected ||
         (task.arguments.require_complete && (diagnostic.rule == "not-analyzed" || diagnostic.rule == "unproved"));
}

void write_findings(const Places& places, driver::Analysis& analysis, const FileTask& task, FileResult& result) {
  const Format format = task.arguments.format;
  if (format == Format::Json) {
    result.element = json_file(places, analysis);
    return;
  }
  const auto is_hidden = [&](const Diagnostic& diagnostic) { return !is_shown(diagnostic, task); };
  result.hidden_hints = static_cast<int>(std::erase_if(analysis.diagnostics, is_hidden));
  if (format == Format::Sarif) {
    result.sarif = sarif_file(places, analysis);
    return;
  }
  const bool color = wants_color(prints_changes(task.arguments) ? STDERR_FILENO : STDOUT_FILENO);
  for (const Diagnostic& diagnostic : analysis.diagnostics) {
    if (format == Format::Github) {
      result.text += github_text(places, diagnostic);
      continue;
    }
    result.text +=
        format == Format::Full ? full_text(places, diagnostic, color) : concise_text(places, diagnostic, color);
  }
}

void require_complete(const Places& places, const driver::Analysis& analysis, Format format, FileResult& result) {
  for (const driver::Entry& entry : analysis.entries) {
    if (entry.replay.status == tvm::Status::Complete && entry.proof == driver::Proof::Proved) continue;
    result.add_error(concat(line_text(places, entry.replay.origin), ": ", entry.replay.name,
                            " fails --require-complete (status: ", name_of(entry.replay.status),
                            ", proof: ", name_of(entry.proof), ")"),
                     format);
    result.status = std::max(result.status, Exit::Errors);
  }
}

FileResult report_on(Fixer& file, const FileTask& task) {
  const Arguments& arguments = task.arguments;
  FixCounts fixes = file.counts(/*with_fixable=*/!has_fixes(arguments.format));
  const Script& script = file.script();
  driver::Analysis analysis = file.take_analysis(/*with_fixes=*/has_fixes(arguments.format));

  FileResult result{.fixes = std::move(fixes)};
  if (arguments.diff) {
    if (file.draft().is_changed()) result.status = Exit::Errors;
    if (exit_for(analysis.diagnostics) == Exit::Failed) result.status = Exit::Failed;
    // There is no report to say so.
    if (const auto cause = llvm::find_if(analysis.diagnostics, prevents_fixes); cause != analysis.diagnostics.end()) {
      result.messages = remark("warning", concat(task.path, " cannot be fixed: ", cause->message));
    }
    return result;
  }
  result.summary.add(analysis);
  const bool denied = arguments.deny_warnings && result.summary.count(Severity::Warning) > 0;
  result.status = std::max(exit_for(analysis.diagnostics), denied ? Exit::Errors : Exit::Clean);
  if (arguments.require_complete) require_complete(script.places(analysis), analysis, arguments.format, result);
  write_findings(script.places(analysis), analysis, task, result);
  return result;
}

bool is_unrelated(std::string_view bytes, const FileTask& task) {
  const driver::Options flags{.cancellation = task.cancellation};
  return task.sieve != nullptr &&
         task.sieve->is_unrelated(task.path, bytes, options_for(task.path, task.config, flags));
}

/// The file is counted and listed, with nothing to say about it.
FileResult pass_over(const FileTask& task) {
  const Release release = task.arguments.release.value_or(task.config.release.value_or(kNewestRelease));
  driver::Analysis nothing{.release = release};
  FileResult result;
  result.summary.add(nothing);
  write_findings(Source(task.path, ""), nothing, task, result);
  return result;
}

FileResult check_bytes(const std::string& bytes, const FileTask& task) {
  driver::Options options = options_for(task.path, task.config, options_of(task.arguments));
  options.cancellation = task.cancellation;
  // Remedies and SARIF's flows need traces. Hints often have remedies, so tracing them at once spares a second check.
  options.traces = has_fixes(task.arguments.format) || task.arguments.hints;
  Fixer file(bytes,
             {task.path, task.config, options, [&](const Diagnostic& finding) { return is_shown(finding, task); }});
  std::string changes = make_changes(file, task.arguments);
  if (file.draft().is_changed() && !prints_changes(task.arguments)) {
    return {.draft = file.draft(), .fixes = file.counts(/*with_fixable=*/false)};
  }
  FileResult result = report_on(file, task);
  result.changes = std::move(changes);
  return result;
}

}  // namespace

FileResult FileResult::failed(std::string_view message, Format format) {
  FileResult result{.status = Exit::Failed};
  result.add_error(message, format);
  if (format == Format::Sarif) result.sarif = sarif_failure(message);
  return result;
}

void FileResult::add_error(std::string_view message, Format format) {
  if (format == Format::Github) {
    text += github_failure(message);
  } else {
    messages += remark("error", message);
  }
}

FileResult check_file(const FileTask& task) {
  const CrashContext context(printable(task.path));
  try {
    const size_t limit = Script::size_limit(task.path);
    const std::string bytes = task.arguments.reads_stdin ? read_standard_input(limit) : read_file(task.path, limit);
    return is_unrelated(bytes, task) ? pass_over(task) : check_bytes(bytes, task);
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& error) {
    return FileResult::failed(failure_on(task.path, error).what(), task.arguments.format);
  }
}

}  // namespace heddle::server
