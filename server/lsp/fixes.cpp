#include "server/lsp/fixes.h"

#include <algorithm>
#include <map>
#include <utility>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/driver/advice.h"
#include "analysis/driver/suppress.h"

namespace heddle::server::lsp {
namespace {

bool touches(Origin origin, uint32_t begin, uint32_t end) { return origin.begin <= end && begin <= origin.end; }

/// What a part's diagnostic is reported as. Null if it is suppressed.
const Diagnostic* reported_as(const Analyzed& analyzed, const Part& part, const Diagnostic& own) {
  const Origin origin = part.to_file(own.origin);
  const auto found = llvm::find_if(analyzed.diagnostics, [&](const Diagnostic& each) {
    return each.origin == origin && each.rule == own.rule && each.message == own.message;
  });
  return found == analyzed.diagnostics.end() ? nullptr : &*found;
}

/// A fix was checked in its own part. If it edits what other parts share, it must not give them errors either.
bool harms_others(const Analyzed& analyzed, const Fix& fix, Cancellation cancellation) {
  const Kept& kept = analyzed.kept;
  if (llvm::none_of(fix.edits, [&](const Edit& edit) { return kept.places(edit.origin.begin).size() > 1; })) {
    return false;
  }
  const auto errors = [](const Diagnostics& all) {
    return llvm::count_if(all, [](const Diagnostic& each) { return each.severity == Severity::Error; });
  };
  driver::Options options = analyzed.options;
  options.cancellation = cancellation;
  const Source fixed(kept.source().path(), driver::apply_fix(kept.source().text(), fix));
  return errors(driver::analyze(fixed, options).diagnostics) > errors(kept.diagnostics());
}

void add_once(std::vector<ide::Action>& actions, ide::Action action) {
  if (llvm::none_of(actions, [&](const ide::Action& each) { return each.fix == action.fix; })) {
    actions.push_back(std::move(action));
  }
}

/// For each part, offsets of its own that touch all of `wanted` in it.
std::map<const Part*, Origin> ranges_by_part(const Kept& kept, const std::vector<const Diagnostic*>& wanted,
                                             uint32_t begin) {
  std::map<const Part*, Origin> ranges;
  for (const Diagnostic* diagnostic : wanted) {
    for (const Place& place : kept.places(std::max(diagnostic->origin.begin, begin))) {
      Origin& range = ranges.try_emplace(place.part, Origin{place.offset, place.offset}).first->second;
      range = {std::min(range.begin, place.offset), std::max(range.end, place.offset)};
    }
  }
  return ranges;
}

}  // namespace

std::vector<ide::Action> quick_fixes(const Analyzed& analyzed, uint32_t begin, uint32_t end,
                                     Cancellation cancellation) {
  std::vector<const Diagnostic*> wanted;
  for (const Diagnostic& diagnostic : analyzed.diagnostics) {
    if (touches(diagnostic.origin, begin, end) && diagnostic.rule != "syntax-error") wanted.push_back(&diagnostic);
  }
  const std::map<const Part*, Origin> ranges = ranges_by_part(analyzed.kept, wanted, begin);
  std::vector<ide::Action> actions;
  for (const Part& part : analyzed.kept.parts()) {
    const auto range = ranges.find(&part);
    if (range == ranges.end()) continue;
    const CancellableFile file(part, cancellation);
    for (const ide::Action& own : ide::actions(*file, range->second.begin, range->second.end)) {
      ide::Action action{reported_as(analyzed, part, *own.diagnostic), part.to_file(own.fix), own.is_preferred};
      if (llvm::is_contained(wanted, action.diagnostic) && !harms_others(analyzed, action.fix, cancellation)) {
        add_once(actions, std::move(action));
      }
    }
  }
  for (const Diagnostic* diagnostic : wanted) {
    if (diagnostic->rule == "unused-suppression") {
      for (const Fix& removal : diagnostic->fixes) add_once(actions, {diagnostic, removal, /*is_preferred=*/true});
    } else if (const auto edit =
                   driver::suppression_edit(analyzed.kept.source(), diagnostic->origin, diagnostic->rule)) {
      add_once(actions, {diagnostic, {concat("suppress ", diagnostic->rule, " here"), {*edit}}});
    }
  }
  return actions;
}

std::optional<Fix> all_safe_fixes(const Analyzed& analyzed, Cancellation cancellation) {
  Fix all{.title = "apply all of Heddle's safe fixes", .safe = true};
  const auto overlaps = [&](const Edit& edit) {
    return llvm::any_of(all.edits, [&](const Edit& taken) {
      return taken != edit && touches(taken.origin, edit.origin.begin, edit.origin.end);
    });
  };
  for (const Part& part : analyzed.kept.parts()) {
    Diagnostics shown = part.file().analysis.diagnostics;
    std::erase_if(shown, [&](const Diagnostic& own) { return reported_as(analyzed, part, own) == nullptr; });
    const std::optional<Fix> own = ide::fix_all(*CancellableFile(part, cancellation), shown);
    if (!own) continue;
    const Fix fix = part.to_file(*own);
    if (llvm::any_of(fix.edits, overlaps) || harms_others(analyzed, fix, cancellation)) continue;
    for (const Edit& edit : fix.edits) {
      if (!llvm::is_contained(all.edits, edit)) all.edits.push_back(edit);
    }
  }
  if (all.edits.empty()) return std::nullopt;
  llvm::stable_sort(all.edits, [](const Edit& a, const Edit& b) { return a.origin.begin < b.origin.begin; });
  return all;
}

}  // namespace heddle::server::lsp
