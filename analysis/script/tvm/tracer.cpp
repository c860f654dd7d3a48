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
  return origin.known() && run_.vm.guess().cause == nullptr &&
         ++visits_[{origin.file, origin.begin, origin.end, is_call}] <= Trace::kMaxVisits;
}

Moment Tracer::moment_of(const Followed& schedule) {
  const size_t track = llvm::find(schedules_, &schedule) - schedules_.begin();
  if (track == schedules_.size()) schedules_.push_back(&schedule);
  return {track, schedule.step_count()};
}

void Tracer::saw(Origin origin, Value value, bool is_assignment) {
  const Values* list = value.as_sequence();
  if (list != nullptr && (list->empty() || list->size() > kMaxItems)) return;
  const std::span<const Value> items = list != nullptr ? std::span(list->data(), list->size()) : std::span(&value, 1);
  Sighting sighting{.origin = origin, .is_assignment = is_assignment, .is_list = list != nullptr};
  for (const Value item : items) {
    std::optional<Thing> thing = thing_of(item);
    if (!thing) return;
    sighting.things.push_back(*std::move(thing));
  }
  if (!admits(origin, false)) return;
  const Followed* owner = owner_of(items[0]) != nullptr ? owner_of(items[0]) : last_called_;
  if (owner != nullptr) sighting.moment = moment_of(*owner);
  sighting.entry = run_.entry_number();
  trace_.sightings.push_back(std::move(sighting));
}

Value Tracer::call(Followed& schedule, std::string_view method, Origin origin, llvm::function_ref<Value()> body) {
  last_called_ = &schedule;
  if (schedule.stopped_by() != nullptr || !admits(origin, true)) return body();
  const size_t place = trace_.calls.size();
  trace_.calls.push_back({origin, std::string(method), moment_of(schedule), 0, run_.entry_number()});
  const auto close = llvm::make_scope_exit([&] { trace_.calls[place].steps_after = schedule.step_count(); });
  return body();
}

void Tracer::drop_entry() {
  const auto is_its = [&](const auto& record) { return record.entry == run_.entry_number(); };
  std::erase_if(trace_.sightings, is_its);
  std::erase_if(trace_.calls, is_its);
}

std::shared_ptr<const Trace> Tracer::finish() {
  for (const Followed* schedule : schedules_) trace_.tracks.push_back(schedule->track());
  trace_.tensors = run_.tensors;
  return std::make_shared<const Trace>(std::move(trace_));
}

}  // namespace heddle::tvm
