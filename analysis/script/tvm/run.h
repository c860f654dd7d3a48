#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_set>
#include <vector>

#include "analysis/base/limit.h"
#include "analysis/script/python/interpreter.h"
#include "analysis/script/tvm/command_lines.h"
#include "analysis/script/tvm/replay.h"
#include "analysis/te/tensor.h"

namespace heddle::tvm {

using python::Interpreter;
using python::Unknown;
using python::Value;
using python::Values;

class Assumptions;
class Builder;
class Followed;
class Program;
class ScheduleValue;
class Tracer;
class Wants;

/// The releases that a script may run under, as its spellings narrow them down.
class ReleaseChoice {
 public:
  ReleaseChoice(Releases start, bool is_set) : accepted_(start), is_set_(is_set) {}

  /// Whether the user named the release, so that a spelling which it lacks is a fault.
  bool is_set() const { return is_set_; }
  Releases accepted() const { return accepted_; }
  /// Keeps the releases that have a spelling. One that contradicts the earlier spellings changes nothing.
  void narrow(Releases releases);
  /// See `Footprint::spelled`.
  Releases spelled() const { return spelled_; }

  /// These two are for whatever depends on the answer.
  Releases consult();
  bool newest_is_since(Release first);
  /// Whether an answer that was given would be different now.
  bool outdated() const;

 private:
  Releases accepted_;
  bool is_set_;
  Releases consulted_;
  Releases spelled_ = Releases::all();
  Release newest_relied_on_ = kOldestRelease;
};

/// What `tvm.build_config` or a PassContext sets, as far as it matters to a check.
struct PassOptions {
  int64_t offset_factor = 0;
  bool global_barrier = false;  ///< Whether blocks that would else conflict wait for each other.
};

/// Whether it is an error that no script without TVM could have.
bool is_fault_of_tvm(const Diagnostic& diagnostic);

/// One evaluation of a file: the interpreter's host, which keeps what the entries have made and found.
class Run final : public python::Host {
 public:
  Run(const Source& checked, ReleaseChoice choice, arith::Prover& shared_prover, bool traces = false);
  ~Run() override;

  static Run& of(const Interpreter& interpreter) { return static_cast<Run&>(interpreter.host()); }

  /// What is written there, in whichever file.
  std::string_view text(Origin origin) const;

  // Entries.

  void begin_entry(std::string name, Origin origin);
  Entry& entry() { return entries_.back(); }
  size_t entry_number() const { return entries_.size() - 1; }
  /// Makes subjects of the schedules that the entry has changed and not built.
  void end_entry();
  /// Forgets the entry that has ended, and what it reported, if it had to do with no schedule and no kernel.
  void drop_entry_if_idle();
  /// Makes subjects of the programs that nothing has used.
  Replay finish();

  void add_subject(Subject subject);
  /// The program becomes a subject of this entry, unless something uses it.
  void defined(Program& program);
  void changed(Followed& schedule);
  /// Stops every schedule that the entry has changed.
  void stop_schedules(Unknown& cause);

  // Findings.

  /// Whether the script may catch an exception here.
  bool may_catch() const { return vm.in_try() || expectations > 0; }
  /// Adds a note at each call that led here.
  void report(Diagnostic diagnostic);
  /// Reports an exception that nothing catches. Evaluation may go on with the result, which reports nothing further.
  Unknown* report_uncaught(const python::Exception& exception);
  /// Makes the entry partial, with one hint for each reason. `what` is "this schedule".
  void not_analyzed(std::string_view what, const Unknown& cause);
  /// The same hint for what stops no schedule of the script's, such as a search that works on its own. It keeps the
  /// entry from being proved, and makes it partial only if the entry ends without having replayed a step.
  void not_checked(std::string_view what, const Unknown& cause);
  /// An unknown that stands for a program or for a fact about one, as opposed to data: assertions on it count.
  Unknown* opaque(std::string reason);
  Unknown* limit_passed(const LimitExceeded& limit);

  /// Whether the expression depends on one of `assumed_sizes`.
  bool is_assumed(const ir::Expr& expr) const;
  /// Throws Unmodelled if it does: the script's callers pass numbers, for which a call may well be legal.
  void needs_value(const ir::Expr& expr);

  // The interpreter's host.

  std::optional<Value> import_module(Interpreter&, const std::string& name) override;
  /// What an imported module builds, schedules and asserts is its own file's matter, unless the importer goes on with
  /// it.
  void run_imported(Interpreter&, const std::function<void()>& body) override;
  void import_not_followed(Interpreter&, Unknown& cause) override;
  std::vector<std::string> command_line(Interpreter&, const std::vector<python::CommandOption>& offered) override;
  void function_defined(Interpreter&, python::Function& function) override;
  void class_defined(Interpreter&, python::Class& type) override;
  void function_called(Interpreter&, python::Function& function, const python::Call&) override;
  void unknown_called(Interpreter&, Unknown& callee, const python::Call& call) override;
  void evaluated(Interpreter&, const syntax::Expr& expr, Value value) override;
  void assigned(Interpreter&, const syntax::Name& name, Value value) override;
  void asserted(Interpreter&, const syntax::Assert&, python::Outcome outcome) override;
  void undecided(Interpreter&, const syntax::Assert&, Unknown& cause) override;
  void passed_error(Interpreter&, const syntax::ErrorStmt&, Unknown& cause) override;

  const Source& source;  ///< The checked file. An origin may be in another: see `text`.
  ReleaseChoice releases;
  arith::Prover& prover;

  std::unique_ptr<Tracer> tracer;  ///< Null unless a trace is kept.
  std::unique_ptr<Assumptions> assumptions;
  std::unique_ptr<Wants> wants;
  Footprint footprint;
  te::Graph tensors;
  std::unordered_map<ir::Var, size_t> key_numbers;  ///< Of the variables that have been keys of a dict.
  std::vector<ir::Buffer> key_buffers;              ///< The buffers that have.
  /// Of the variables in inferred bounds: 1 for a size, 0 for an axis that starts there.
  std::unordered_map<ir::Var, std::optional<int>> least_values;
  PassOptions passes;
  std::string tag;  ///< That of the open `te.tag_scope`.
  bool imports_tvm = false;
  CommandLine arguments;
  std::vector<python::CommandOption> options;  ///< Those of the first command line that the module parses.
  Origin parsed_at;
  Builder* builder = nullptr;          ///< Not null while a TVMScript function is read.
  uint32_t computations = 0;           ///< The rules of `te.compute` that are running.
  int expectations = 0;                ///< The open `pytest.raises`.
  std::vector<BuildCall> targets;      ///< The open `with target`.
  std::vector<ir::Var> assumed_sizes;  ///< The entry's parameters that were taken for sizes, for want of values.
  std::set<std::string> lacking;       ///< The spellings that were reported as not in the release.
  Origin last_lacking;
  std::vector<python::Function*> functions;  ///< One for each `def` that has been run.
  std::unordered_set<const syntax::FunctionDef*> called;
  std::unordered_set<const syntax::FunctionDef*> called_with_values;  ///< And with no unknown or stand-in.

 private:
  /// The same place, with the site of `from` if it is in an imported file.
  Origin reached(Origin origin, Origin from) const;
  /// Returns whether the cause counts against the entry at hand.
  bool add_hint(std::string_view what, const Unknown& cause);
  /// Null unless the fault is in a test of TVM's own expressions or names, which are modelled only for schedules' sake.
  Unknown* doubt_test_of_tvm(const python::Exception& exception, const Diagnostic& fault);
  void add(Diagnostic diagnostic, const std::vector<python::CallSite>& stack);

  Diagnostics diagnostics_;
  std::vector<Entry> entries_;
  std::vector<std::tuple<Program*, size_t, Origin>> programs_;  ///< Each with its entry, and its place with its site.
  std::unordered_set<const syntax::FunctionDef*> defined_;
  std::set<std::string> opaque_reasons_;
  uint32_t importing_ = 0;  ///< The imported modules that are running.

  // Of the entry at hand.
  std::vector<Followed*> schedules_;
  std::set<std::string> hinted_reasons_;
  std::vector<size_t> hints_for_values_;  ///< The diagnostics whose help is an assumption.
  size_t first_diagnostic_ = 0;
  size_t first_program_ = 0;
  bool hides_program_ = false;
  bool leaves_unchecked_ = false;
  /// What the test that was last called has handled. Each kind hides those before it.
  enum class Handled : uint8_t { Python, Tvm, Program } handled_ = Handled::Program;

 public:
  Interpreter vm;  ///< Last, for its objects refer to the rest.
};

}  // namespace heddle::tvm
