#include "analysis/script/tvm/tracer.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/ScopeExit.h>

#include "analysis/script/tvm/schedule.h"
#include "analysis/script/tvm/te_schedule.h"
#include "analysis/script/tvm/te_values.h"

namespace heddle::tvm {
namespace {

constexpr size_t kMaxItems = 64;

std::optional<Thing> thing_of(Value value) {
  if (const std::optional<int64_t> number = value.as_int()) return ir::Expr(*number);
  if (const auto* held = value.as<HandleValue>())
    return std::visit([](const auto& handle) { return Thing(handle); }, held->handle);
  if (value.as<Followed>() != nullptr) return WholeSchedule{};
  if (const auto* stage = value.as<StageValue>()) return Stage{stage->id};
  if (const auto* axis = value.as<AxisValue>()) return axis->axis;
  if (const te::Tensor* tensor = as_tensor(value)) return *tensor;
  if (const auto* buffer = value.as<BufferValue>()) return buffer->storage;
  if (const auto* expr = value.as<ExprValue>()) return expr->expr;
  return std::nullopt;
}

const Followed* owner_of(Value value) {
  if (const auto* held = value.as<HandleValue>()) return held->giver;
  if (const auto* stage = value.as<StageValue>()) return &stage->owner;
  return value.as<Followed>();
}

}  // namespace

bool Tracer::admits(Origin origin, bool is_call) {
  return origin.known() && ++visits_[{origin.file, origin.begin, origin.end, is_call}] <= Trace::kMaxVisits;
}

Moment Tracer::moment_of(const Followed& schedule) {
  const size_t track = tracks_.try_emplace(&schedule, schedules_.size()).first->second;
  if (track == schedules_.size()) schedules_.push_back(&schedule);
  return {track, schedule.step_count()};
}

/// A call begins where its callee does, so it has made the changes since that was evaluated.
void Tracer::note_helper(Origin origin) {
  const Mark callee = std::exchange(marks_[{origin.file, origin.begin}], {origin.end, changes_.size()});
  if (callee.end == 0 || callee.end >= origin.end || callee.changes == changes_.size()) return;
  const Change& last = changes_.back();
  const bool is_written_here =
      last.origin.file == origin.file && origin.begin <= last.origin.begin && last.origin.end <= origin.end;
  if (is_written_here || last.schedule->stopped_by() != nullptr || !admits(origin, true)) return;
  const auto first = llvm::find_if(llvm::drop_begin(changes_, callee.changes),
                                   [&](const Change& change) { return change.schedule == last.schedule; });
  const Moment after = moment_of(*last.schedule);
  trace_.helpers.push_back({origin, "", {after.track, first->steps_before}, after.steps, run_.entry_number()});
}

void Tracer::saw(Origin origin, Value value, bool is_assignment) {
  if (!is_assignment) note_helper(origin);
  const Values* list = value.as_sequence();
  if (list != nullptr && (list->empty() || list->size() > kMaxItems)) return;
  const std::span<const Value> items = list != nullptr ? std::span(list->data(), list->size()) : std::span(&value, 1);
  Sighting sighting{.origin = origin, .is_assignment = is_assignment, .is_list = list != nullptr};
  for (const Value item : items) {
    std::optional<Thing> thing = thing_of(item);
    if (!thing) return;
    sighting.things.push_back(*std::move(thing));
  }
  const Followed* owner = owner_of(items[0]);
  if (owner != nullptr) last_used_ = owner;
  const bool is_followed = last_used_ != nullptr && last_used_->stopped_by() == nullptr;
  if ((owner != nullptr && !is_followed) || !admits(origin, false)) return;
  if (is_followed) sighting.moment = moment_of(*last_used_);
  sighting.entry = run_.entry_number();
  trace_.sightings.push_back(std::move(sighting));
}

Value Tracer::call(Followed& schedule, std::string_view method, Origin origin, llvm::function_ref<Value()> body) {
  last_used_ = &schedule;
  const size_t place = trace_.calls.size();
  const size_t before = schedule.step_count();
  const bool is_kept = schedule.stopped_by() == nullptr && admits(origin, true);
  if (is_kept) trace_.calls.push_back({origin, std::string(method), moment_of(schedule), 0, run_.entry_number()});
  const auto close = llvm::make_scope_exit([&] {
    if (is_kept) trace_.calls[place].steps_after = schedule.step_count();
    if (schedule.step_count() > before) changes_.push_back({&schedule, before, origin});
  });
  return body();
}

void Tracer::drop_entry() {
  const auto is_its = [&](const auto& record) { return record.entry == run_.entry_number(); };
  std::erase_if(trace_.sightings, is_its);
  std::erase_if(trace_.calls, is_its);
  std::erase_if(trace_.helpers, is_its);
}

std::shared_ptr<const Trace> Tracer::finish() {
  for (const Followed* schedule : schedules_) trace_.tracks.push_back(schedule->track());
  trace_.tensors = run_.tensors;
  return std::make_shared<const Trace>(std::move(trace_));
}

}  // namespace heddle::tvm
