#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/arith/prover.h"
#include "analysis/base/diagnostic.h"
#include "analysis/base/imports.h"
#include "analysis/base/release.h"
#include "analysis/base/source.h"
#include "analysis/schedule/history.h"
#include "analysis/script/tvm/footprint.h"

namespace heddle::te {
class Schedule;
}  // namespace heddle::te

/// Evaluates a script's entries against TVM's API, and gives the programs that they make.
namespace heddle::tvm {

struct Trace;

/// A call of `tvm.build` or `tvm.compile`.
struct BuildCall {
  Origin origin;
  std::string target;          ///< Its kind: "cuda", "llvm". Empty if the script does not decide it.
  std::string arch;            ///< "sm_80", if the target names one.
  bool is_customized = false;  ///< Whether the target may have keys or limits of its own.
};

/// A module to check: what one build call is given (with the steps that led to it, if any), the last state of a
/// schedule that was not built in that state, or a TVMScript function or module that nothing schedules or builds.
struct Subject {
  schedule::History history;
  Origin origin;  ///< Where the schedule was created, else the program.
  bool has_schedule = false;
  std::optional<BuildCall> build;
  bool partial = false;  ///< An unknown or a limit stopped the schedule; `history` ends before that.
  bool faulty = false;   ///< A call on the schedule was reported as an error; `history` ends where it is still true.
  /// Of a TE schedule: its state before any step, and after each.
  std::vector<std::shared_ptr<const te::Schedule>> te_states;
};

enum class Status : uint8_t { Complete, Partial, Raises };

struct Assertions {
  int held = 0;
  int failed = 0;
  int undecided = 0;
};

struct Entry {
  std::string name;  ///< "<module>", "test_split[4]".
  Origin origin;     ///< The function's name; unknown for the module.
  Status status = Status::Complete;
  int steps = 0;
  Assertions assertions;
  bool has_errors = false;         ///< Whether an error was reported while it ran.
  bool has_assumed_sizes = false;  ///< Whether parameters without values were taken for symbolic sizes.
  std::vector<Subject> subjects;
};

struct Replay {
  /// Of syntax, of TVMScript and of each call, and a `not-analyzed` hint for whatever made an entry partial.
  Diagnostics diagnostics;
  Releases releases;  ///< The one asked for, else those that accept the file's spellings. Never empty.
  Footprint footprint;
  std::vector<Entry> entries;
  std::shared_ptr<const Trace>
      trace;  ///< Null unless it was asked for, and for a file that has nothing to do with TVM.
  Imports imports;
  /// Says which command line was taken, where the defaults make no schedule and another does.
  std::optional<Note> command_line;
};

struct ReplayOptions {
  std::optional<Release> release;
  bool traces = false;
  ImportOptions imports;
  Releases candidates = Releases::all();  ///< What the spellings choose from, if no release is asked for.
  bool guesses_imports = false;           ///< See `Importer::allow_guesses`.
  bool tries_arguments = true;            ///< See `Replay::command_line`.
};

Replay replay(const Source& source, const ReplayOptions& options, arith::Prover& prover);

}  // namespace heddle::tvm
