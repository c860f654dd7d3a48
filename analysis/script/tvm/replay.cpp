#include "analysis/script/tvm/replay.h"

#include <algorithm>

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

/// Has no entries if the file has nothing to do with TVM.
Replay evaluate(const Source& source, const syntax::Module& module, ReleaseChoice choice, bool traces,
                arith::Prover& prover, python::Importer* importer) {
  const bool names_tvm = source.text().find("tvm") != std::string_view::npos;
  if (!names_tvm && (importer == nullptr || !importer->may_import_word(source, "tvm"))) {
    return {.releases = choice.accepted()};
  }
  for (int evaluation = 1;; ++evaluation) {
    Run run(source, choice, prover, traces);
    run_entries(run, module, importer);
    if (!run.imports_tvm && std::none_of(module.body.begin(), module.body.end(), imports_tvm)) {
      return {.releases = choice.accepted()};
    }
    if (!run.releases.outdated() || evaluation == kMaxEvaluations) {
      Replay result = run.finish();
      return names_tvm || has_used_tvm(result) ? std::move(result) : Replay{.releases = choice.accepted()};
    }
    choice = ReleaseChoice(run.releases.accepted(), choice.is_set());
  }
}

}  // namespace

Replay replay(const Source& source, const ReplayOptions& options, arith::Prover& prover) {
  const std::optional<Release>& release = options.release;
  const syntax::Parsed parsed = syntax::parse(source);
  const ReleaseChoice choice(release ? Releases::only(*release) : options.candidates, release.has_value());
  python::Importer importer(options.imports, "tvm");
  if (options.guesses_imports) importer.allow_guesses();
  Replay result =
      evaluate(source, parsed.module, choice, options.traces, prover, options.imports.read ? &importer : nullptr);
  result.imports = std::move(importer.record());
  result.diagnostics.insert(result.diagnostics.begin(), parsed.diagnostics.begin(), parsed.diagnostics.end());
  return result;
}

}  // namespace heddle::tvm
