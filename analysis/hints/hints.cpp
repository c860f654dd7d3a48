#include "analysis/hints/hints.h"

#include <tuple>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/limit.h"
#include "analysis/hints/finders.h"

namespace heddle::hints {
namespace {

constexpr std::array kFinders = {find_needless_conditions, find_invariant_guards, find_tail_guards, find_unit_loops};

bool judges_condition(const Diagnostic& hint) {
  return hint.rule == kRedundantGuard || hint.rule == kSimplifiableCondition;
}

/// One hint for all that a rule says of a place. It has the least of the messages, so that the order of the
/// subjects does not matter. A fix stays only if it suits them all.
Diagnostics merged(const Diagnostics& hints, const std::vector<Origin>& needed) {
  Diagnostics kept;
  std::vector<Origin> disputed = needed;
  for (const Diagnostic& hint : hints) {
    const auto earlier = llvm::find_if(kept, [&](const Diagnostic& other) {
      return other.origin == hint.origin &&
             (other.rule == hint.rule || (judges_condition(other) && judges_condition(hint)));
    });
    if (earlier == kept.end()) {
      kept.push_back(hint);
      continue;
    }
    if (!judges_condition(hint) && hint.message < earlier->message) {
      std::tie(earlier->message, earlier->notes, earlier->help) = std::tie(hint.message, hint.notes, hint.help);
    }
    if (judges_condition(hint) && hint.help != earlier->help) {
      disputed.push_back(hint.origin);
    } else if (earlier->fixes.empty() || hint.fixes.empty() || hint.fixes[0].edits != earlier->fixes[0].edits) {
      earlier->fixes.clear();
    } else {
      earlier->fixes[0].safe = earlier->fixes[0].safe && hint.fixes[0].safe;
    }
  }
  std::erase_if(kept, [&](const Diagnostic& hint) {
    // A condition's place may be its first comparison, or the call that it is given to.
    const auto is_there = [&](Origin place) { return encloses(hint.origin, place) || encloses(place, hint.origin); };
    return judges_condition(hint) && llvm::any_of(disputed, is_there);
  });
  return kept;
}

void visit_guards(const ir::Stmt& stmt, ir::Path& path,
                  llvm::function_ref<void(const ir::Path&, const ir::Expr&)> visit) {
  path.push_back(stmt);
  if (const auto* branch = stmt.as<ir::If>()) visit(path, branch->condition);
  if (const auto* block = stmt.as<ir::Block>(); block != nullptr && block->predicate.defined()) {
    visit(path, block->predicate);
  }
  ir::for_each_child(stmt, [&](const ir::Stmt& child) { visit_guards(child, path, visit); });
  path.pop_back();
}

}  // namespace

bool Context::is_split(Origin origin) const {
  return origin.known() && llvm::any_of(subject.history.steps, [&](const schedule::Step& step) {
           return step.origin == origin && (step.primitive == "split" || step.primitive == "tile");
         });
}

void for_each_guard(const ir::Stmt& root, llvm::function_ref<void(const ir::Path&, const ir::Expr&)> visit) {
  ir::Path path;
  visit_guards(root, path, visit);
}

Diagnostics advise(const Source& source, std::span<const Subject> subjects, arith::Prover& prover) {
  Script script(source);
  Diagnostics hints;
  std::vector<Origin> needed;
  for (const Subject& subject : subjects) {
    for (const auto find : kFinders) {
      try {
        find({subject, script, prover, hints, needed});
      } catch (const LimitExceeded&) {
        continue;  // Advice is optional, so what is too large for it goes without.
      }
    }
  }
  return merged(hints, needed);
}

}  // namespace heddle::hints
