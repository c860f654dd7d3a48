#include "analysis/driver/analyze.h"

#include <algorithm>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/contain.h"
#include "analysis/base/limit.h"
#include "analysis/base/text.h"
#include "analysis/driver/advice.h"
#include "analysis/driver/merge.h"
#include "analysis/hints/hints.h"
#include "analysis/rules/check.h"
#include "analysis/schedule/loop_primitives.h"
#include "analysis/script/python/importer.h"

namespace heddle::driver {
namespace {

constexpr int64_t kWorkPerFunction = 20'000'000;

std::string symbol_of(const ir::Function& function) {
  const auto symbol = function.attrs.find("global_symbol");
  const bool is_named = symbol != function.attrs.end() && symbol->second.scalar.is(ir::Op::String);
  return is_named ? symbol->second.scalar.name() : function.name;
}

/// Refuted before unknown, and that before proved.
Proof weaker(Proof a, Proof b) {
  if (a == Proof::Refuted || b == Proof::Refuted) return Proof::Refuted;
  return a == Proof::Unknown || b == Proof::Unknown ? Proof::Unknown : Proof::Proved;
}

/// Where the script does not settle what is checked, a fault is only a warning, with a note on what Heddle chose.
void excuse(Diagnostic& diagnostic, const Note& choice) {
  if (diagnostic.severity != Severity::Error || diagnostic.rule == "syntax-error" ||
      diagnostic.rule == "internal-error")
    return;
  diagnostic.severity = Severity::Warning;
  diagnostic.notes.push_back(choice);
}

/// The choice that a fault of the schedule's program may come of.
std::optional<Note> choice_behind(const Diagnostic& fault, const schedule::History& history) {
  if (const schedule::Step* choice = schedule::own_choice(history)) {
    return Note{"this may depend on what Heddle chose here", choice->origin};
  }
  const auto vague = llvm::find_if(history.steps, [](const schedule::Step& step) { return step.form_may_differ; });
  const auto is_blamed = [&](const schedule::Step& step) { return step.origin == fault.origin; };
  if (vague == history.steps.end() || std::none_of(vague + 1, history.steps.end(), is_blamed)) return {};
  return Note{"this may depend on how TVM writes the index of a dimension of one element here", vague->origin};
}

/// A script's names stand bare in an element or an expression, and may hold line breaks.
void escape_line_breaks(std::string& message) {
  for (size_t at = message.find_first_of("\r\n"); at != std::string::npos; at = message.find_first_of("\r\n", at)) {
    message.replace(at, 1, message[at] == '\n' ? "\\n" : "\\r");
  }
}

class Analyzer {
 public:
  explicit Analyzer(const Options& options) : options_(options), prover_(options.cancellation) {}

  Analysis run(const Source& source, bool guesses_imports = false, bool tries_arguments = true) {
    tvm::Replay replay = tvm::replay(
        source,
        {options_.release, options_.traces, options_.imports, options_.candidates, guesses_imports, tries_arguments},
        prover_);
    if (replay.command_line) {
      // Other arguments must not hide an error that the defaults have.
      Analysis by_default = Analyzer(options_).run(source, guesses_imports, /*tries_arguments=*/false);
      by_default.footprint.load = replay.footprint.load;
      if (has_error(by_default.diagnostics)) return by_default;
    }
    analysis_.imports = std::move(replay.imports);
    analysis_.trace = std::move(replay.trace);
    analysis_.releases = replay.releases;
    analysis_.footprint = std::move(replay.footprint);
    analysis_.release = replay.releases.newest();
    analysis_.diagnostics = std::move(replay.diagnostics);
    for (tvm::Entry& replayed : replay.entries) analysis_.entries.push_back(check_entry(std::move(replayed)));
    for (Diagnostic& diagnostic : analysis_.diagnostics) {
      if (replay.command_line) excuse(diagnostic, *replay.command_line);
    }
    if (const std::optional<std::string> failure = contain([&] { advise(source); }))
      analysis_.diagnostics.push_back(internal_error("what might be simpler", *failure, {}));
    for (Diagnostic& diagnostic : analysis_.diagnostics) {
      escape_line_breaks(diagnostic.message);
      for (Note& note : diagnostic.notes) escape_line_breaks(note.message);
    }
    // A question that uses up isl's budget lowers it for the later ones.
    const arith::Prover::Counts& counts = analysis_.questions = prover_.counts();
    if (counts.exhausted > 0) analysis_.footprint.writes.emplace("budget");
    if (counts.unanswered + counts.isl > 0) analysis_.footprint.reads.emplace("budget");
    return std::move(analysis_);
  }

 private:
  /// A template's fallback splits by 1, which says nothing of the configurations that it will be tuned to.
  bool is_step_of_template(Origin origin) const {
    const auto has_step = [&](const tvm::Subject& subject) {
      return !subject.te_states.empty() && schedule::own_choice(subject.history) != nullptr &&
             std::any_of(subject.history.steps.begin(), subject.history.steps.end(),
                         [&](const schedule::Step& step) { return step.origin == origin; });
    };
    return std::any_of(analysis_.entries.begin(), analysis_.entries.end(), [&](const Entry& entry) {
      return std::any_of(entry.replay.subjects.begin(), entry.replay.subjects.end(), has_step);
    });
  }

  void advise(const Source& source) {
    std::vector<hints::Subject> subjects;
    for (const Entry& entry : analysis_.entries) {
      for (const Checked& each : entry.functions) {
        subjects.push_back(
            {entry.replay.subjects[each.subject].history, each.unscheduled, each.scheduled, each.lowered});
      }
    }
    for (Diagnostic& hint : hints::advise(source, subjects, prover_)) {
      if (hint.rule == "unit-loop" && is_step_of_template(hint.origin)) continue;
      // How an imported program is written is for that file's own check. A split's sizes may be this file's.
      if (hint.origin.file == 0 || hint.rule == "tail-guard") analysis_.diagnostics.push_back(std::move(hint));
    }
  }

  Entry check_entry(tvm::Entry replayed) {
    Entry entry{.replay = std::move(replayed)};
    entry.proof = entry.replay.status == tvm::Status::Complete ? Proof::Proved : Proof::Unknown;
    for (size_t i = 0; i < entry.replay.subjects.size(); ++i) {
      entry.subject_proofs.push_back(check_subject(entry.replay, i, entry.functions));
      entry.proof = weaker(entry.proof, entry.subject_proofs.back());
    }
    return entry;
  }

  Proof check_subject(const tvm::Entry& entry, size_t place, std::vector<Checked>& functions) {
    const tvm::Subject& subject = entry.subjects[place];
    const ir::Module latest = subject.history.latest();
    const std::string arch = arch_of(subject);
    bool refuted = subject.faulty;
    bool proved = !subject.partial;
    for (size_t i = 0; i < latest.functions.size(); ++i) {
      Checked checked{.subject = place,
                      .name = symbol_of(latest.functions[i]),
                      .unscheduled = subject.history.initial.functions[i],
                      .scheduled = latest.functions[i],
                      .arch = arch};
      if (!subject.partial && !subject.faulty) {
        rules::Outcome outcome = check_function(subject, i, *rules::find_arch(arch));
        // TVM needs some extents to be numbers, which they may well be in the script's calls.
        std::erase_if(outcome.diagnostics,
                      [&](const Diagnostic& found) { return entry.has_assumed_sizes && found.rule == "tvm-refuses"; });
        bool is_sure = true;
        for (Diagnostic& diagnostic : outcome.diagnostics) {
          const std::optional<Note> choice = choice_behind(diagnostic, subject.history);
          if (choice) excuse(diagnostic, *choice);
          is_sure = is_sure && !choice;
          set_site(diagnostic.origin, subject);
        }
        refuted = refuted || has_error(outcome.diagnostics) || (outcome.proof == arith::Truth::Refuted && is_sure);
        proved = proved && outcome.proof == arith::Truth::Proved;
        checked.diagnostics = outcome.diagnostics;
        checked.lowered = std::move(outcome.lowered);
        for (Diagnostic& diagnostic : outcome.diagnostics) analysis_.diagnostics.push_back(std::move(diagnostic));
      }
      functions.push_back(std::move(checked));
    }
    if (refuted) return Proof::Refuted;
    return proved ? Proof::Proved : Proof::Unknown;
  }

  /// What leads to a fault in an imported program is not its import, but the call that takes it.
  void set_site(Origin& origin, const tvm::Subject& subject) {
    const std::vector<schedule::Step>& steps = subject.history.steps;
    const auto is_there = [&](const schedule::Step& step) { return step.origin == origin; };
    if (std::any_of(steps.begin(), steps.end(), is_there) || (subject.build && subject.build->origin == origin)) return;
    origin = analysis_.imports.reached(origin,
                                       subject.build && !subject.has_schedule ? subject.build->origin : subject.origin);
  }

  rules::Outcome check_function(const tvm::Subject& subject, size_t function, const rules::Arch& arch) {
    const arith::Prover::Allowance allowance(prover_, kWorkPerFunction, "checking this function");
    const Origin build = subject.build ? subject.build->origin : Origin();
    rules::Outcome outcome;
    const std::optional<std::string> failure = contain([&] {
      try {
        outcome = rules::check(
            {subject.history, function, destination_of(subject), build, arch, analysis_.release, analysis_.releases},
            prover_);
      } catch (const LimitExceeded& limit) {
        outcome.lowered.diagnostics = {add_hint("not-analyzed", limit.what(), subject.origin)};
      }
    });
    if (!failure) return outcome;
    outcome.diagnostics = {internal_error("this program", *failure, subject.origin)};
    outcome.lowered.diagnostics = outcome.diagnostics;
    return outcome;
  }

  rules::Destination destination_of(const tvm::Subject& subject) const {
    if (options_.for_cuda || (subject.build && subject.build->target == "cuda")) return rules::Destination::Cuda;
    if (subject.build) return subject.build->target.empty() ? rules::Destination::Undecided : rules::Destination::Other;
    // A function that the script only defines may be a part of something else, such as a test's expected result.
    return subject.has_schedule ? rules::Destination::Undecided : rules::Destination::Other;
  }

  std::string arch_of(const tvm::Subject& subject) {
    if (options_.arch && rules::find_arch(*options_.arch) != nullptr) return *options_.arch;
    if (!subject.build || subject.build->arch.empty()) return std::string(rules::kDefaultArch);
    if (rules::find_arch(subject.build->arch) != nullptr) return subject.build->arch;
    add_hint("not-analyzed",
             concat("the limits of ", quote(subject.build->arch), " are not known; those of ", rules::kDefaultArch,
                    " are used"),
             subject.build->origin);
    return std::string(rules::kDefaultArch);
  }

  Diagnostic& add_hint(std::string rule, std::string message, Origin origin) {
    return analysis_.diagnostics.emplace_back(Diagnostic{
        .rule = std::move(rule), .severity = Severity::Hint, .message = std::move(message), .origin = origin});
  }

  const Options& options_;
  arith::Prover prover_;
  Analysis analysis_;
};

/// A module that an unknown folder may hide is taken to be the project's, unless an error follows from that.
Analysis analyze_with_imports(const Source& source, const Options& options) {
  const auto is_doubt = [](const Diagnostic& each) {
    return each.rule == "not-analyzed" && each.message.find(python::Importer::kMayBeHidden) != std::string::npos;
  };
  Analysis strict = Analyzer(options).run(source);
  const auto doubt = llvm::find_if(strict.diagnostics, is_doubt);
  if (doubt == strict.diagnostics.end() || has_error(strict.diagnostics)) return strict;
  Analysis guessed = Analyzer(options).run(source, /*guesses_imports=*/true);
  if (has_error(guessed.diagnostics)) return strict;
  guessed.diagnostics.push_back(
      {.rule = "not-analyzed",
       .severity = Severity::Hint,
       .message =
           "an unknown folder of sys.path is not searched for this import, and the project's own module is checked",
       .origin = strict.imports.site_of(doubt->origin)});
  return guessed;
}

}  // namespace

Analysis analyze(const Source& source, const Options& options) {
  const auto check = [&](const Source& text) { return analyze_with_imports(text, options); };
  Analysis analysis;
  if (const std::optional<std::string> failure = contain([&] { analysis = check(source); })) {
    analysis.diagnostics = {internal_error("this file", *failure, {})};
    analysis.entries = {{.replay = {.name = "<module>", .status = tvm::Status::Partial}}};
  }
  const auto advise = [&] {
    const llvm::function_ref<Analysis(const Source&)> recheck = check;
    llvm::append_range(analysis.diagnostics,
                       advise_on_speed(source, analysis, options.tries_fixes ? recheck : nullptr));
  };
  if (const std::optional<std::string> failure = contain(advise))
    analysis.diagnostics.push_back(internal_error("the kernels' speed", *failure, {}));
  for (Diagnostic& diagnostic : analysis.diagnostics) analysis.imports.bring_home(diagnostic);
  sort_diagnostics(analysis.diagnostics);
  return analysis;
}

}  // namespace heddle::driver
