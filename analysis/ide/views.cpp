#include "analysis/ide/views.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ide/finished.h"
#include "analysis/ide/markdown.h"
#include "analysis/ide/nest.h"

namespace heddle::ide {
namespace {

/// A history after some of its steps, and the place in the script that leaves it so.
struct Stop {
  Origin origin;
  const schedule::History* history = nullptr;
  const te::Schedule* te_schedule = nullptr;
  size_t steps = 0;
  size_t steps_before = 0;
  std::string name;  ///< That of its one function once it is finished; may be empty.
  std::optional<size_t> entry;
};

std::string name_of(const Finished& finished) {
  return finished.subject->history.initial.functions.size() == 1 ? finished.checked->name : "";
}

Stop stop_of(const File& file, const tvm::MethodCall& call) {
  const tvm::Moment moment{call.before.track, call.steps_after};
  Stop stop{call.origin, &file.analysis.trace->tracks[moment.track].history, te_schedule_at(file, moment), moment.steps,
            call.before.steps};
  if (moment.steps > 0) stop.entry = call.entry;
  const std::vector<Finished> ends = finished_from(file, moment);
  if (ends.empty()) return stop;
  stop.name = name_of(ends[0]);
  // The arguments of a TE schedule's function are those of the call that lowers it.
  if (stop.te_schedule != nullptr) stop.history = &ends[0].subject->history;
  return stop;
}

/// The definitions of functions, and the calls that build.
std::vector<Stop> other_stops(const File& file) {
  std::vector<Stop> stops;
  for (const Finished& finished : all_finished(file)) {
    const tvm::Subject& subject = *finished.subject;
    const size_t steps = subject.history.steps.size();
    const te::Schedule* last = subject.te_states.empty() ? nullptr : subject.te_states.back().get();
    if (last == nullptr)
      stops.push_back({finished.checked->unscheduled.origin, &subject.history, nullptr, 0, 0, name_of(finished)});
    stops.push_back({launch_place(finished), &subject.history, last, steps, steps, name_of(finished)});
  }
  std::erase_if(stops, [](const Stop& stop) { return !stop.origin.known() || stop.origin.file != 0; });
  return stops;
}

std::vector<Stop> stops_up_to_line(const File& file, uint32_t offset) {
  const uint32_t line_end = line_at(file, offset).end;
  std::vector<Stop> stops = other_stops(file);
  std::erase_if(stops, [&](const Stop& stop) { return stop.origin.begin > line_end; });
  for (const tvm::MethodCall& call : calls_up_to_line(file, offset)) stops.push_back(stop_of(file, call));
  uint32_t last = 0;
  for (const Stop& stop : stops) last = std::max(last, stop.origin.end);
  std::erase_if(stops, [&](const Stop& stop) { return stop.origin.end != last; });
  return stops;
}

/// Above all that does anything, the first function or schedule stands in.
std::vector<Stop> stops_at(const File& file, uint32_t offset) {
  if (std::vector<Stop> stops = stops_up_to_line(file, offset); !stops.empty()) return stops;
  uint32_t first = UINT32_MAX;
  for (const Stop& stop : other_stops(file)) first = std::min(first, stop.origin.begin);
  for (const tvm::Track& track : file.analysis.trace->tracks) {
    if (track.origin.file == 0) first = std::min(first, track.origin.begin);
  }
  return stops_up_to_line(file, first);
}

std::optional<Shown> shown_of(const File& file, const Stop& stop) {
  const std::vector<schedule::Step>& steps = stop.history->steps;
  if (stop.history->initial.functions.empty() || stop.steps > steps.size()) return {};
  Shown shown{.module = stop.history->after(stop.steps), .te_schedule = stop.te_schedule};
  std::string title =
      stop.name.empty() || shown.module.functions.size() > 1
          ? join(shown.module.functions, ", ", [](const ir::Function& function) { return function.name; })
          : stop.name;
  if (stop.entry && *stop.entry < file.analysis.entries.size() &&
      file.analysis.entries[*stop.entry].replay.origin.known()) {
    title += " in " + file.analysis.entries[*stop.entry].replay.name;
  }
  if (stop.steps == 0) {
    title += steps.empty() ? "" : ": before any step";
  } else {
    title += concat(": after ", steps[stop.steps - 1].primitive, ", step ", stop.steps, " of ", steps.size());
    shown.former = stop.history->after(std::min(stop.steps_before, stop.steps - 1));
  }
  shown.title = one_line(title);
  return shown;
}

}  // namespace

std::vector<Shown> programs_at(const File& file, uint32_t offset) {
  if (file.analysis.trace == nullptr) return {};
  const auto is_same = [](const ir::Function& a, const ir::Function& b) { return a.body.same(b.body); };
  std::vector<Shown> all;
  for (const Stop& stop : stops_at(file, offset)) {
    std::optional<Shown> shown = within_limits([&] { return shown_of(file, stop); });
    const auto repeats = [&](const Shown& known) {
      const std::vector<ir::Function>& functions = shown->module.functions;
      return std::equal(functions.begin(), functions.end(), known.module.functions.begin(),
                        known.module.functions.end(), is_same);
    };
    if (shown && llvm::none_of(all, repeats)) all.push_back(*std::move(shown));
  }
  return all;
}

std::vector<View> views_at(const File& file, uint32_t offset, Form form) {
  std::vector<View> views;
  for (const Shown& shown : programs_at(file, offset)) {
    const auto print = [&](const ir::Module& module) {
      return within_limits([&] {
        return form == Form::Nest ? nest_of(module, Bindings::Shown) : script_of(module, file.analysis.release);
      });
    };
    const Lines lines = print(shown.module);
    View view{shown.title, join(texts_of(lines), "\n") + "\n"};
    if (llvm::any_of(views, [&](const View& known) { return known.text == view.text; })) continue;
    const std::vector<bool> added =
        shown.former ? changes_between(print(*shown.former), lines).added : std::vector<bool>();
    for (uint32_t line = 0; line < added.size(); ++line) {
      if (added[line]) view.changed.push_back(line);
    }
    views.push_back(std::move(view));
  }
  return views;
}

}  // namespace heddle::ide
