#include "analysis/script/tvm/run.h"

#include <algorithm>
#include <array>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/ScopeExit.h>

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/importer.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/python/runtime.h"
#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/assumptions.h"
#include "analysis/script/tvm/expression.h"
#include "analysis/script/tvm/program.h"
#include "analysis/script/tvm/schedule.h"
#include "analysis/script/tvm/te_values.h"
#include "analysis/script/tvm/tracer.h"
#include "analysis/script/tvm/unfollowed.h"
#include "analysis/script/tvm/wants.h"

namespace heddle::tvm {
namespace {

constexpr std::string_view kAfterError = "an earlier call failed";
constexpr size_t kMaxSubjects = 256;
constexpr size_t kMaxCallNotes = 8;

/// The faults that may come of taking a parameter for a size when it is something else.
constexpr std::array<std::string_view, 5> kFaultsOfAssuming = {"python-error", "invalid-argument", "type-mismatch",
                                                               "invalid-tvmscript", "assertion-failed"};

constexpr std::array<std::string_view, 3> kRaisedByChecks = {"AssertionError", "ValueError", "RuntimeError"};

Diagnostic describe(const python::Exception& exception) {
  if (exception.diagnostic) return *exception.diagnostic;
  const std::string detail = exception.message.substr(0, exception.message.find_first_of("\r\n"));
  const std::string suffix = detail.empty() ? "" : ": " + detail;
  if (exception.type == "AssertionError") {
    return {.rule = "assertion-failed", .message = "this assertion is false" + suffix, .origin = exception.origin};
  }
  return {
      .rule = "python-error", .message = concat("this raises ", exception.type, suffix), .origin = exception.origin};
}

bool is_named_as_test(const python::Function& function) { return function.name().starts_with("test_"); }

bool is_program(Value value) {
  return value.as<Followed>() != nullptr || value.as<Program>() != nullptr || value.as<TensorValue>() != nullptr;
}

bool is_of_tvm(Value value) {
  const auto* api = value.as<Api>();
  if (api == nullptr)
    return value.as<ExprValue>() != nullptr || (value.unknown() != nullptr && is_foreign(*value.unknown()));
  return !api->meaning().starts_with("pytest") && !api->meaning().starts_with("tvm.testing") && api->meaning() != "tvm";
}

/// For what is reported only the first time.
void say_once(Footprint& footprint, const std::string& label) {
  footprint.reads.insert(label);
  footprint.writes.insert(label);
}

}  // namespace

bool is_fault_of_tvm(const Diagnostic& diagnostic) {
  return diagnostic.severity == Severity::Error && diagnostic.rule != "python-error" &&
         diagnostic.rule != "assertion-failed";
}

void ReleaseChoice::narrow(Releases releases) {
  spelled_ = spelled_ & releases;
  if (!(accepted_ & releases).empty()) accepted_ = accepted_ & releases;
}

Releases ReleaseChoice::consult() {
  consulted_ = consulted_ | accepted_;
  return accepted_;
}

bool ReleaseChoice::newest_is_since(Release first) {
  if (accepted_.newest() < first) return false;
  newest_relied_on_ = std::max(newest_relied_on_, first);
  return true;
}

bool ReleaseChoice::outdated() const { return !consulted_.within(accepted_) || accepted_.newest() < newest_relied_on_; }

Run::Run(const Source& checked, ReleaseChoice choice, arith::Prover& shared_prover, bool traces)
    : source(checked),
      releases(choice),
      prover(shared_prover),
      tracer(traces ? std::make_unique<Tracer>(*this) : nullptr),
      assumptions(std::make_unique<Assumptions>(*this)),
      wants(std::make_unique<Wants>(*this)),
      vm(*this, {.cancellation = shared_prover.cancellation()}) {}

Run::~Run() = default;

std::string_view Run::text(Origin origin) const {
  return (origin.file == 0 ? source : *vm.runtime().importer->record().source_of(origin)).text(origin);
}

Origin Run::reached(Origin origin, Origin from) const {
  return origin.file == 0 ? origin : vm.runtime().importer->record().reached(origin, from);
}

void Run::begin_entry(std::string name, Origin origin) {
  if (tracer) tracer->begin_entry();
  entries_.push_back({.name = std::move(name), .origin = origin});
  first_diagnostic_ = diagnostics_.size();
  first_program_ = programs_.size();
  hinted_reasons_.clear();
  wants->begin_entry();
  targets.clear();
  expectations = 0;
  hides_program_ = false;
  vm.reset_counts();
}

void Run::end_entry() {
  entry().has_assumed_sizes = !assumed_sizes.empty();
  const std::vector<Followed*> ended = std::exchange(schedules_, {});
  for (Followed* schedule : ended) schedule->add_subjects(*this);
  if (std::exchange(leaves_unchecked_, false) && entry().status == Status::Complete) {
    if (entry().steps == 0) {
      entry().status = Status::Partial;
    } else {
      entry().subjects.push_back({.origin = entry().origin, .partial = true});
    }
  }
  for (const size_t hint : std::exchange(hints_for_values_, {})) diagnostics_[hint].help = wants->assumptions();
  if (entry_number() != 0) return;
  // Any further statements would belong to this entry.
  const size_t count = std::max(ended.size(), entry().subjects.size());
  footprint.load = std::max(footprint.load, static_cast<double>(count) / kMaxSubjects);
  for (const std::string& reason : hinted_reasons_) say_once(footprint, "reason " + reason);
  if (!ended.empty()) footprint.reads.emplace("schedules");
  const auto has_chosen = [](const Followed* schedule) { return schedule->own_choice() != nullptr; };
  if (std::any_of(ended.begin(), ended.end(), has_chosen)) footprint.writes.emplace("choice");
  if (entry().status == Status::Raises) footprint.reads.emplace("choice");
}

void Run::drop_entry_if_idle() {
  const bool tvm_fault = std::any_of(diagnostics_.begin() + static_cast<ptrdiff_t>(first_diagnostic_),
                                     diagnostics_.end(), is_fault_of_tvm);
  if (tvm_fault || hides_program_ || !entry().subjects.empty() || programs_.size() > first_program_) return;
  diagnostics_.resize(first_diagnostic_);
  if (tracer) tracer->drop_entry();
  entries_.pop_back();
}

Replay Run::finish() {
  for (const auto& [program, owner, origin] : programs_) {
    if (program->is_used()) continue;
    entries_[owner].subjects.push_back({.history = program->history(), .origin = origin});
  }
  footprint.spelled = releases.spelled();
  for (const std::string& spelling : lacking) say_once(footprint, "spelling " + spelling);
  return {.diagnostics = std::move(diagnostics_),
          .releases = releases.accepted(),
          .footprint = std::move(footprint),
          .entries = std::move(entries_),
          .trace = tracer ? tracer->finish() : nullptr};
}

void Run::add_subject(Subject subject) {
  if (entry().subjects.size() >= kMaxSubjects) throw LimitExceeded(concat("more than ", kMaxSubjects, " builds"));
  if (subject.partial && subject.origin.file != 0 && entry().status == Status::Complete) {
    not_analyzed("this schedule", *vm.make<Unknown>("its own module could not be followed", subject.origin));
  }
  entry().subjects.push_back(std::move(subject));
}

void Run::defined(Program& program) {
  if (importing_ == 0) programs_.emplace_back(&program, entries_.size() - 1, reached(program.origin(), vm.origin()));
}

void Run::changed(Followed& schedule) {
  if (std::find(schedules_.begin(), schedules_.end(), &schedule) != schedules_.end()) return;
  schedules_.push_back(&schedule);
  if (schedules_.size() == kMaxSubjects + 1) throw LimitExceeded(concat("more than ", kMaxSubjects, " schedules"));
}

void Run::stop_schedules(Unknown& cause) {
  if (entry_number() == 0) footprint.writes.emplace("schedules");
  for (Followed* schedule : schedules_) schedule->escaped(vm, cause);
}

void Run::add(Diagnostic diagnostic, const std::vector<python::CallSite>& stack) {
  diagnostic.origin = reached(diagnostic.origin, vm.origin().or_else(stack.empty() ? Origin() : stack.back().origin));
  size_t notes = 0;
  for (auto site = stack.rbegin(); site != stack.rend() && notes < kMaxCallNotes; ++site) {
    if (!site->origin.known() || site->function == nullptr || !site->function->origin().known()) continue;
    Note note{concat(quote(site->function->name()), " is called here"), site->origin};
    if (std::find(diagnostic.notes.begin(), diagnostic.notes.end(), note) != diagnostic.notes.end()) continue;
    diagnostic.notes.push_back(std::move(note));
    ++notes;
  }
  if (diagnostic.severity == Severity::Error) entry().has_errors = true;
  diagnostics_.push_back(std::move(diagnostic));
}

void Run::report(Diagnostic diagnostic) { add(std::move(diagnostic), vm.stack()); }

Unknown* Run::doubt_test_of_tvm(const python::Exception& exception, const Diagnostic& fault) {
  const auto is_in_test = [](const python::CallSite& site) {
    return site.function != nullptr && is_named_as_test(*site.function);
  };
  // A missing name or argument is a fault whatever TVM does.
  const bool is_verdict = exception.diagnostic || is_one_of(exception.type, kRaisedByChecks);
  if (handled_ != Handled::Tvm || !is_verdict || llvm::none_of(exception.stack, is_in_test)) return nullptr;
  return vm.make<Unknown>(concat("this test is about TVM itself, and with Heddle's model of that, ", fault.message),
                          fault.origin);
}

Unknown* Run::report_uncaught(const python::Exception& exception) {
  Diagnostic diagnostic = describe(exception);
  Unknown* doubt = exception.guessed;
  if (doubt == nullptr && is_one_of(diagnostic.rule, kFaultsOfAssuming)) doubt = wants->doubt(diagnostic);
  if (doubt == nullptr && is_one_of(diagnostic.rule, kFaultsOfAssuming))
    doubt = doubt_test_of_tvm(exception, diagnostic);
  for (const Followed* changed : schedules_) {
    const schedule::Step* choice = changed->own_choice();
    if (doubt != nullptr || choice == nullptr || !is_one_of(diagnostic.rule, kFaultsOfAssuming)) continue;
    doubt = vm.make<Unknown>(concat("with what was chosen for ", choice->primitive, ", ", diagnostic.message),
                             choice->origin);
  }
  if (doubt != nullptr) {
    not_analyzed("what follows", *doubt);
    return vm.derive(*doubt);
  }
  if (diagnostic.rule == "assertion-failed") ++entry().assertions.failed;
  entry().status = Status::Raises;
  const Origin origin = diagnostic.origin;
  add(std::move(diagnostic), exception.stack);
  return vm.make<Unknown>(std::string(kAfterError), origin);
}

void Run::not_analyzed(std::string_view what, const Unknown& cause) {
  if (add_hint(what, cause) && entry().status == Status::Complete) entry().status = Status::Partial;
}

void Run::not_checked(std::string_view what, const Unknown& cause) { leaves_unchecked_ |= add_hint(what, cause); }

bool Run::add_hint(std::string_view what, const Unknown& cause) {
  if (entry().status == Status::Raises && cause.reason == kAfterError) return false;
  opaque_reasons_.insert(cause.reason);
  if (importing_ > 0) return false;  // It is said where the importer uses the result.
  hides_program_ = true;
  const bool wants_values = wants->blame(cause);
  if (!hinted_reasons_.insert(cause.reason).second) return true;
  Diagnostic hint{.rule = "not-analyzed",
                  .severity = Severity::Hint,
                  .message = concat(what, " is not analyzed: ", cause.reason),
                  .origin = vm.origin().or_else(cause.origin).or_else(entry().origin)};
  if (cause.origin.known() && cause.origin != hint.origin) hint.notes.push_back({"the cause is here", cause.origin});
  if (wants_values) {
    hints_for_values_.push_back(diagnostics_.size());
  } else {
    wants->explain(cause, hint);
  }
  report(std::move(hint));
  return true;
}

Unknown* Run::opaque(std::string reason) {
  opaque_reasons_.insert(reason);
  wants->advise(reason);
  return vm.unknown(std::move(reason));
}

Unknown* Run::limit_passed(const LimitExceeded& limit) {
  const Origin origin = vm.origin().or_else(entry().origin).or_else({0, 1});
  return vm.make<Unknown>(concat("a limit is passed: ", limit.what()), origin);
}

bool Run::is_assumed(const ir::Expr& expr) const { return ir::uses_any(expr, assumed_sizes); }

void Run::needs_value(const ir::Expr& expr) {
  if (Unknown* cause = wants->lacking(expr)) throw Unmodelled(cause);
}

std::optional<Value> Run::import_module(Interpreter&, const std::string& name) { return import_api(*this, name); }

void Run::run_imported(Interpreter&, const std::function<void()>& body) {
  const python::Counted open(importing_);
  const auto restore = llvm::make_scope_exit([this, steps = entry().steps, assertions = entry().assertions,
                                              subjects = entry().subjects.size(), schedules = schedules_.size()] {
    entry().steps = steps;
    entry().assertions = {assertions.held, entry().assertions.failed, assertions.undecided};
    entry().subjects.resize(subjects);
    schedules_.resize(schedules);
  });
  body();
}

void Run::import_not_followed(Interpreter&, Unknown& cause) {
  Diagnostic hint{.rule = "not-analyzed",
                  .severity = Severity::Hint,
                  .message = "this import is not followed to its end: " + cause.reason,
                  .origin = vm.origin()};
  if (cause.origin != hint.origin) hint.notes.push_back({"the cause is here", cause.origin});
  report(std::move(hint));
}

std::vector<std::string> Run::command_line(Interpreter&, const std::vector<python::CommandOption>& offered) {
  if (entry_number() == 0 && options.empty()) {
    options = offered;
    parsed_at = vm.origin();
  }
  return arguments;
}

void Run::function_defined(Interpreter&, python::Function& function) {
  if (!function.origin().known()) return;  // It is one of the models.
  if (!defined_.insert(function.definition()).second) return;
  functions.push_back(&function);
  wants->defined(function);
}

void Run::class_defined(Interpreter&, python::Class& type) { read_methods(*this, type); }

void Run::function_called(Interpreter&, python::Function& function, const python::Call& call) {
  called.insert(function.definition());
  if (is_named_as_test(function)) handled_ = Handled::Python;
  const auto is_open = [&](Value argument) {
    const auto* size = argument.as<ExprValue>();
    return argument.unknown() != nullptr || (size != nullptr && is_assumed(size->expr));
  };
  if (!called_with_values.contains(function.definition()) && llvm::none_of(call.values(), is_open)) {
    called_with_values.insert(function.definition());
  }
}

void Run::unknown_called(Interpreter&, Unknown& callee, const python::Call& call) {
  wants->unknown_called(callee, call);
  // A module that hands over its name, as to `_init_api`, may get members that way.
  if (python::Scope* scope = vm.runtime().frame->scope; importing_ > 0 && scope != nullptr && !callee.only_reads) {
    const Value name = scope->find("__name__").value_or(Value());
    const auto is_name = [&](const python::Argument& argument) { return argument.value.identical(name); };
    if (std::any_of(call.positional.begin(), call.positional.end(), is_name)) scope->module().opened_by = &callee;
  }
  // These only read tensors, but change a schedule.
  if (callee.path.find("topi.") != std::string::npos || callee.path.find(".AutoInline") != std::string::npos) {
    for (const Value argument : call.values()) {
      if (argument.as<Followed>() != nullptr || python::type_name(argument) == "Stage") vm.escape(argument, callee);
    }
  }
  if (looks_like_primitive(call)) not_analyzed("this schedule", callee);
  if (runs_elsewhere(call)) not_checked("what this call runs", callee);
  const auto* method = call.node != nullptr ? call.node->callee->as<syntax::Attribute>() : nullptr;
  if (method == nullptr) return;
  if (makes_programs(callee, method->name.text)) not_checked("this call", callee);
  // A trace may well come from what only reads.
  if (method->name.text != "apply_to_schedule") return;
  for (const Value argument : call.values()) vm.escape(argument, callee);
}

void Run::evaluated(Interpreter&, const syntax::Expr& expr, Value value) {
  if (tracer && expr.origin.known() && expr.origin.file == 0) tracer->saw(expr.origin, value, false);
  wants->evaluated(expr, value);
  if (handled_ == Handled::Program) return;
  if (is_program(value) || builder != nullptr) {
    handled_ = Handled::Program;
  } else if (is_of_tvm(value)) {
    handled_ = Handled::Tvm;
  }
}

void Run::assigned(Interpreter&, const syntax::Name& name, Value value) {
  if (!name.origin.known()) return;
  if (tracer && name.origin.file == 0) tracer->saw(name.origin, value, true);
  wants->assigned(name, value);
  assumptions->pin(name, value);
}

void Run::asserted(Interpreter&, const syntax::Assert&, python::Outcome outcome) {
  if (outcome == python::Outcome::Held) ++entry().assertions.held;
}

void Run::undecided(Interpreter&, const syntax::Assert&, Unknown& cause) {
  if (opaque_reasons_.contains(cause.reason)) ++entry().assertions.undecided;
}

void Run::passed_error(Interpreter&, const syntax::ErrorStmt&, Unknown& cause) {
  not_analyzed("this statement", cause);
}

}  // namespace heddle::tvm
