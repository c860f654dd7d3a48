#include "analysis/script/tvm/replay.h"

#include <algorithm>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/script/syntax/parse.h"
#include "analysis/script/tvm/entries.h"

namespace heddle::tvm {
namespace {

/// A second evaluation starts from the releases that the first has left, so a third is rare.
constexpr int kMaxEvaluations = 3;

bool is_tvm(std::string_view module) { return module == "tvm" || module.starts_with("tvm."); }

bool imports_tvm(const syntax::Stmt* stmt) {
  if (const auto* from = stmt->as<syntax::ImportFrom>()) return from->level == 0 && is_tvm(from->module.text);
  const auto* import = stmt->as<syntax::Import>();
  return import != nullptr && std::any_of(import->names.begin(), import->names.end(),
                                          [](const syntax::Alias& alias) { return is_tvm(alias.name.text); });
}

/// Whether a file that does not name TVM has done anything with it through its imports.
bool has_used_tvm(const Replay& replay) {
  const auto has_subjects = [](const Entry& entry) { return !entry.subjects.empty(); };
  return std::any_of(replay.entries.begin(), replay.entries.end(), has_subjects) ||
         std::any_of(replay.diagnostics.begin(), replay.diagnostics.end(), is_fault_of_tvm);
}

bool has_whole_schedule(const Entry& entry) { return entry.status == Status::Complete && entry.steps > 0; }

/// Whether it has a schedule or a build that is checked, with steps or without.
bool has_whole_work(const Entry& entry) {
  return llvm::any_of(entry.subjects,
                      [](const Subject& each) { return !each.partial && (each.has_schedule || each.build); });
}

class Evaluator {
 public:
  Evaluator(const Source& source, const syntax::Module& module, const ReplayOptions& options, arith::Prover& prover,
            python::Importer* importer)
      : source_(source),
        module_(module),
        choice_(options.release ? Releases::only(*options.release) : options.candidates, options.release.has_value()),
        traces_(options.traces),
        tries_arguments_(options.tries_arguments),
        prover_(prover),
        importer_(importer) {}

  /// Has no entries if the file has nothing to do with TVM.
  Replay run() {
    const bool names_tvm = source_.text().find("tvm") != std::string_view::npos;
    if (!names_tvm && (importer_ == nullptr || !importer_->may_import_word(source_, "tvm"))) return nothing();
    Replay result = with_arguments({});
    if (tries_arguments_ && !result.entries.empty() && result.entries[0].steps == 0 &&
        llvm::none_of(result.entries, has_whole_work) && !has_error(result.diagnostics)) {
      if (const std::optional<CommandLine> line = find_command_line(result.entries[0].status == Status::Partial))
        result = with_command_line(*line);
    }
    return names_tvm || has_used_tvm(result) ? std::move(result) : nothing();
  }

 private:
  Replay nothing() const { return {.releases = choice_.accepted()}; }

  Replay with_arguments(const CommandLine& arguments) {
    ReleaseChoice choice = choice_;
    for (int evaluation = 1;; ++evaluation) {
      Run run(source_, choice, prover_, traces_);
      run.arguments = arguments;
      run_entries(run, module_, importer_);
      if (!run.imports_tvm && llvm::none_of(module_.body, imports_tvm)) return nothing();
      if (!run.releases.outdated() || evaluation == kMaxEvaluations) {
        options_ = std::move(run.options);
        parsed_at_ = run.parsed_at;
        return run.finish();
      }
      choice = ReleaseChoice(run.releases.accepted(), choice.is_set());
    }
  }

  /// The first under which the module replays a schedule to its end, else the first under which TVM refuses a call,
  /// else the first that starts one. All the tries together get the steps of one entry.
  std::optional<CommandLine> find_command_line(bool is_partial_by_default) const {
    if (options_.empty()) return {};
    std::optional<CommandLine> refused;
    std::optional<CommandLine> started;
    double load = 0;
    for (const CommandLine& line : other_command_lines(source_, options_)) {
      Run run(source_, choice_, prover_);
      run.arguments = line;
      run_module(run, module_, importer_);
      const Replay tried = run.finish();
      if (has_whole_schedule(tried.entries[0])) return line;
      if (!refused && llvm::any_of(tried.diagnostics, is_fault_of_tvm)) refused = line;
      const auto is_stopped = [](const Subject& subject) { return subject.has_schedule && subject.partial; };
      if (!started && tried.entries[0].status == Status::Partial && llvm::any_of(tried.entries[0].subjects, is_stopped))
        started = line;
      if (load += tried.footprint.load; load >= 1) break;
    }
    return refused || is_partial_by_default ? refused : started;
  }

  Replay with_command_line(const CommandLine& line) {
    Replay result = with_arguments(line);
    const std::string words = quote(join(line, " "));
    result.command_line = {concat("this is with the arguments ", words), parsed_at_};
    result.diagnostics.push_back(
        {.rule = "one-configuration",
         .severity = Severity::Hint,
         .message = concat("the defaults make no schedule, so the script is checked with the arguments ", words),
         .origin = parsed_at_});
    result.footprint.load = 1;  // The choice depends on the whole file.
    return result;
  }

  const Source& source_;
  const syntax::Module& module_;
  ReleaseChoice choice_;
  bool traces_;
  bool tries_arguments_;
  arith::Prover& prover_;
  python::Importer* importer_;
  std::vector<python::CommandOption> options_;  ///< This and the next are of the latest evaluation.
  Origin parsed_at_;
};

}  // namespace

Replay replay(const Source& source, const ReplayOptions& options, arith::Prover& prover) {
  const syntax::Parsed parsed = syntax::parse(source);
  python::Importer importer(options.imports, "tvm");
  if (options.guesses_imports) importer.allow_guesses();
  Replay result = Evaluator(source, parsed.module, options, prover, options.imports.read ? &importer : nullptr).run();
  result.imports = std::move(importer.record());
  result.diagnostics.insert(result.diagnostics.begin(), parsed.diagnostics.begin(), parsed.diagnostics.end());
  return result;
}

}  // namespace heddle::tvm
