#include "analysis/script/tvm/te_schedule.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/unmodelled.h"
#include "analysis/ir/visit.h"
#include "analysis/script/tvm/builder.h"
#include "analysis/script/tvm/te_values.h"
#include "analysis/script/tvm/trace.h"

namespace heddle::tvm {
namespace {

/// What a call counts for among the interpreter's steps.
constexpr uint64_t kStepsPerTeCall = 500;
constexpr uint64_t kStepsPerStageCopied = 20;
constexpr uint64_t kStepsPerStageLowered = 1000;

constexpr const char* kBufferLayout = "the layout that transform_layout gives a buffer";

/// Throws Unmodelled where what is found in the function may only come of taking parameters for symbolic sizes.
void require_values(Run& run, const te::Translation& translation) {
  ir::walk(translation.function.body, [&](const ir::Stmt& stmt) {
    const auto* loop = stmt.as<ir::For>();
    if (loop != nullptr && (loop->kind == ir::LoopKind::Vectorized || !translation.errors.empty())) {
      run.needs_value(loop->range.extent);
    }
  });
}

bool same_tensors(const te::Signature& a, const te::Signature& b) {
  const auto is_shared = [&](const auto& pair) { return b.buffers.contains(pair.first); };
  return a.buffers.size() == b.buffers.size() && std::all_of(a.buffers.begin(), a.buffers.end(), is_shared);
}

/// Nothing writes an argument that is inlined. In a function that is only printed, that is no more than a warning.
te::Signature without_inlined(Run& run, const te::Schedule& schedule, te::Signature signature) {
  for (const te::StageId id : schedule.stages()) {
    const te::Stage& stage = schedule[id];
    if (stage.attachment.kind != te::Attachment::Kind::Inline || stage.is_output) continue;
    if (stage.op->is_placeholder()) continue;
    for (const ir::Buffer& output : stage.op->outputs) {
      const auto argument = signature.buffers.extract(output);
      if (argument.empty()) continue;
      std::erase_if(signature.head.params, [&](const ir::Param& param) { return param.buffer == argument.mapped(); });
      run.report({.rule = "ignored-argument",
                  .severity = Severity::Warning,
                  .message = concat(quote(output->name), " is inlined, so nothing writes it, though it is an argument"),
                  .origin = stage.attachment.origin,
                  .notes = {{"the arguments are given here", signature.head.origin}},
                  .help = "take it out of the arguments before building the function"});
    }
  }
  return signature;
}

/// A state's function is made when it is first asked for, which is after the script has ended.
schedule::Snapshot snapshot_of(std::shared_ptr<const te::Schedule> state,
                               std::shared_ptr<const te::Signature> signature) {
  return schedule::Snapshot([state = std::move(state), signature = std::move(signature)] {
    try {
      return te::translate(*state, *signature).function;
    } catch (const ir::TypeError& error) {
      throw LimitExceeded(concat("an earlier state of this schedule has no function: ", error.what()));
    }
  });
}

/// The script may never build this configuration, so the last step is the choice of it, and faults are warnings.
void leave_open(Subject& subject, const Fallback& fallback) {
  const ir::Function latest = subject.history.latest().functions[0];
  subject.history.steps.push_back({"sample_configuration", fallback.origin, 0, latest});
  subject.te_states.push_back(subject.te_states.back());
}

/// The same for what TVM's lowering would refuse. Throws Unmodelled if there is any such.
void warn_of(Run& run, const Diagnostics& errors, const Fallback& fallback) {
  for (Diagnostic error : errors) {
    error.severity = Severity::Warning;
    error.notes.push_back({"this may depend on what Heddle chose here", fallback.origin});
    run.report(std::move(error));
  }
  if (has_error(errors)) throw Unmodelled(run.vm.make<Unknown>("its fallback cannot be lowered", fallback.origin));
}

}  // namespace

TeScheduleValue::TeScheduleValue(te::Schedule start, Origin origin) : Followed(origin), state(std::move(start)) {
  record("create_schedule", origin);
}

void TeScheduleValue::record(std::string_view primitive, Origin origin) {
  if (!moments_.empty()) moments_.back()->is_checked = true;  // It is the last state of no copy that matters.
  moments_.push_back(
      std::make_shared<Moment>(Moment{std::string(primitive), origin, std::make_shared<const te::Schedule>(state)}));
}

TeScheduleValue* TeScheduleValue::copy(Interpreter& vm) const {
  vm.count_steps(moments_.size());
  auto* twin = vm.make<TeScheduleValue>(state, origin());
  twin->moments_ = moments_;
  twin->fallback_ = fallback_;
  twin->has_layouts = has_layouts;
  twin->faulty = faulty;
  return twin;
}

Value TeScheduleValue::engage(Interpreter& vm, Effect effect, llvm::function_ref<Value()> body) {
  return follow(vm, effect, [&]() -> Value {
    vm.count_steps(kStepsPerTeCall + kStepsPerStageCopied * state.size());
    try {
      return body();
    } catch (const te::Refusal& refusal) {
      raise(vm, "InternalError", refusal.diagnostic());
    } catch (const ir::TypeError& error) {
      raise(vm, "InternalError", {.rule = "type-mismatch", .message = error.what(), .origin = vm.origin()});
    } catch (const LimitExceeded& limit) {
      throw Unmodelled(Run::of(vm).limit_passed(limit));
    }
  });
}

std::optional<Value> TeScheduleValue::bind(Interpreter& vm, std::span<const TeMethod> methods, std::string_view owner,
                                           std::string_view name, te::StageId stage) {
  const auto row = std::find_if(methods.begin(), methods.end(), [&](const TeMethod& m) { return m.name() == name; });
  if (row == methods.end()) return {};
  const auto body = [this, row, owner, stage](python::Call& call) {
    const auto apply = [&] {
      TeCall in(*this, stage, call, concat(owner, ".", row->signature), row->name());
      const Value result = row->body(in);
      if (row->effect == Effect::Reads) return result;
      record(row->name(), call.origin);
      if (const std::optional<Fallback> open = open_fallback(in.run)) fallback_ = open;
      ++in.run.entry().steps;
      in.run.changed(*this);
      return result;
    };
    return traced(call, row->name(), [&] { return engage(call.vm, row->effect, apply); });
  };
  return vm.function(std::string(name), body, this);
}

void TeScheduleValue::require_certain(Run& run, const te::Translation& translation) const {
  if (has_layouts && !translation.errors.empty()) unmodelled(run.vm, kBufferLayout);
  require_values(run, translation);
}

Subject TeScheduleValue::make_subject(const te::Signature& signature, ir::Function latest) const {
  if (has_layouts || has_global_barrier_) {
    latest.attrs[ir::kUnmodelled] = {ir::string_literal(has_layouts ? kBufferLayout : "a barrier between blocks")};
  }
  Subject subject{.origin = origin(), .has_schedule = true, .partial = is_partial(), .faulty = faulty};
  const auto shared = std::make_shared<const te::Signature>(signature);
  for (const std::shared_ptr<Moment>& moment : moments_) {
    subject.te_states.push_back(moment->schedule);
    const schedule::Snapshot after = moment == moments_.back() ? latest : snapshot_of(moment->schedule, shared);
    if (moment == moments_.front()) {
      subject.history.initial.functions = {*after};
    } else {
      subject.history.steps.push_back({moment->primitive, moment->origin, 0, after});
    }
  }
  return subject;
}

Track TeScheduleValue::track() const {
  try {
    const te::Signature signature = te::guessed_signature(state);
    Subject subject = make_subject(signature, te::translate(state, signature).function);
    return {origin(), std::move(subject.history), std::move(subject.te_states)};
  } catch (const std::runtime_error&) {
    return {origin()};  // The entry has been told why there is no function.
  }
}

TeLowering TeScheduleValue::lower(Run& run, const te::Signature& signature) {
  run.vm.count_steps(kStepsPerStageLowered * state.size() + moments_.size());
  run.vm.hazard();  // TVM's passes check more than is checked here.
  te::Translation translation = te::translate(state, signature);
  require_certain(run, translation);
  has_global_barrier_ |= run.passes.global_barrier;
  Moment& now = *moments_.back();
  now.is_checked |= run.may_catch() && (run.expectations > 0 || !translation.errors.empty());
  const bool is_open = fallback_ && !fallback_->is_sure;
  if (is_open) warn_of(run, translation.errors, *fallback_);
  raise_first(run.vm, translation.errors);
  meet_quirks(run, translation.quirks, /*builds=*/false);
  require_bound(run, translation.function);
  if (run.expectations == 0) now.lowered.push_back(signature);
  run.changed(*this);
  Subject subject = make_subject(signature, translation.function);
  if (is_open) leave_open(subject, *fallback_);
  return {std::move(subject), std::move(translation.build_errors), std::move(translation.quirks)};
}

void TeScheduleValue::built(const Subject* subject) {
  for (const std::shared_ptr<Moment>& moment : moments_) {
    if (subject != nullptr ? moment->schedule != subject->te_states.back() : moment != moments_.back()) continue;
    moment->is_checked = true;
    moment->lowered.clear();
  }
}

void TeScheduleValue::add_subjects(Run& run) {
  const bool was_checked = std::exchange(moments_.back()->is_checked, true);
  const std::vector<te::Signature> lowered = std::exchange(moments_.back()->lowered, {});
  if (stopped_by() != nullptr || (!was_checked && lowered.empty())) {
    add_last_state(run, nullptr);
    return;
  }
  for (auto signature = lowered.begin(); signature != lowered.end(); ++signature) {
    const auto is_same = [&](const te::Signature& other) { return same_tensors(*signature, other); };
    if (std::none_of(lowered.begin(), signature, is_same)) add_last_state(run, &*signature);
  }
}

void TeScheduleValue::add_last_state(Run& run, const te::Signature* lowered) {
  const auto give_up = [&](const std::string& reason) {
    if (stopped_by() == nullptr) run.not_analyzed("this schedule", *run.vm.make<Unknown>(reason, origin()));
  };
  try {
    const te::Signature signature =
        lowered != nullptr ? without_inlined(run, state, *lowered) : te::guessed_signature(state);
    const te::Translation translation = te::translate(state, signature);
    Subject subject = make_subject(signature, translation.function);
    if (stopped_by() == nullptr) {
      require_certain(run, translation);
      if (fallback_) {
        warn_of(run, translation.errors, *fallback_);
        leave_open(subject, *fallback_);
      }
      for (const Diagnostic& error : translation.errors) run.report(error);
      for (Diagnostic error : translation.build_errors) {
        error.severity = Severity::Warning;  // As for any GPU's rule on what is not built.
        run.report(std::move(error));
      }
      if (lowered == nullptr) meet_quirks(run, translation.quirks, /*builds=*/false);
      subject.faulty |= has_error(translation.errors) || !translation.build_errors.empty();
      if (!subject.faulty) require_bound(run, translation.function);
    }
    run.entry().subjects.push_back(std::move(subject));
  } catch (const Unmodelled& failure) {
    give_up(failure.cause->reason);
  } catch (const ir::TypeError& error) {
    give_up(error.what());
  } catch (const LimitExceeded& limit) {
    give_up(run.limit_passed(limit)->reason);
  }
}

void meet_quirks(Run& run, std::span<const te::Quirk> quirks, bool builds) {
  for (const te::Quirk& quirk : quirks) {
    if (quirk.only_in_build != builds || (quirk.needs_symbols && !run.assumed_sizes.empty())) continue;
    if (quirk.releases != Releases::all() && !quirk.releases.contains(run.releases.consult().newest())) continue;
    Diagnostic refusal = quirk.diagnostic;
    if (run.may_catch() && refusal.rule == "tvm-refuses") {
      refusal.severity = Severity::Error;
      raise_first(run.vm, {refusal});
    }
    run.report(std::move(refusal));
  }
}

void raise_first(Interpreter& vm, const Diagnostics& errors) {
  if (errors.empty()) return;
  Diagnostic first = errors.front();
  first.origin = first.origin.or_else(vm.origin());
  if (first.origin != vm.origin()) first.notes.push_back({"TVM raises here", vm.origin()});
  raise(vm, "InternalError", std::move(first));
}

}  // namespace heddle::tvm
