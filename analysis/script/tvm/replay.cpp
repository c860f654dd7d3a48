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

/// Has no entries if the file has nothing to do with TVM.
Replay evaluate(const Source& source, const syntax::Module& module, ReleaseChoice choice, bool traces,
                arith::Prover& prover) {
  if (source.text().find("tvm") == std::string_view::npos) return {.releases = choice.accepted()};
  for (int evaluation = 1;; ++evaluation) {
    std::deque<syntax::Module> comments;
    Run run(source, choice, prover, traces);
    run_entries(run, module, comments);
    if (!run.imports_tvm && std::none_of(module.body.begin(), module.body.end(), imports_tvm)) {
      return {.releases = choice.accepted()};
    }
    if (!run.releases.outdated() || evaluation == kMaxEvaluations) return run.finish();
    choice = ReleaseChoice(run.releases.accepted(), choice.is_set());
  }
}

}  // namespace

Replay replay(const Source& source, const ReplayOptions& options, arith::Prover& prover) {
  const std::optional<Release>& release = options.release;
  const syntax::Parsed parsed = syntax::parse(source);
  const ReleaseChoice choice(release ? Releases::only(*release) : Releases::all(), release.has_value());
  Replay result = evaluate(source, parsed.module, choice, options.traces, prover);
  result.diagnostics.insert(result.diagnostics.begin(), parsed.diagnostics.begin(), parsed.diagnostics.end());
  return result;
}

}  // namespace heddle::tvm
