#include "analysis/ide/lenses.h"

#include <map>

#include <llvm/ADT/STLExtras.h>

#include "analysis/ide/finished.h"

namespace heddle::ide {
namespace {

int rank_of(const tvm::Subject& subject) { return subject.build ? 2 : static_cast<int>(subject.has_schedule); }

/// The call that makes the schedule's last step, or the helper's call around that.
Origin last_step_of(const File& file, const Finished& finished) {
  const tvm::Subject& subject = *finished.subject;
  const size_t steps = subject.history.steps.size();
  Origin last = steps > 0 ? subject.history.steps.back().origin : Origin();
  for (const tvm::MethodCall& call : file.analysis.trace->helpers) {
    if (call.steps_after != steps || call.origin.file != 0 ||
        file.analysis.trace->tracks[call.before.track].origin != subject.origin)
      continue;
    last = call.origin;
  }
  return last.file == 0 ? last : Origin();
}

}  // namespace

std::vector<Lens> lenses(const File& file) {
  if (file.analysis.trace == nullptr) return {};
  const std::vector<Finished> all = all_finished(file);
  int best = 0;
  for (const Finished& finished : all) best = std::max(best, rank_of(*finished.subject));
  std::map<uint32_t, Lens> by_place;
  for (const Finished& finished : all) {
    const tvm::Subject& subject = *finished.subject;
    const Origin origin =
        launch_place(finished).or_else(subject.has_schedule ? subject.origin : finished.checked->scheduled.origin);
    // Beside schedules, a function that nothing uses is mostly a test's expected result.
    if (!origin.known() || origin.file != 0 || (rank_of(subject) == 0 && best > 0)) continue;
    const uint32_t shown = launch_place(finished).or_else(last_step_of(file, finished)).or_else(origin).begin;
    Lens& lens = by_place.try_emplace(origin.begin, Lens{origin, shown}).first->second;
    if (!finished.checked->lowered.program) continue;
    lens.is_lowered = true;
    // `build` and `run` take only what a script builds, if it builds anything.
    const bool has_kernels = llvm::any_of(finished.kernels(), [](const lower::Kernel& kernel) { return kernel.bound; });
    if (has_kernels && finished.is_for_gpu() && rank_of(subject) == best &&
        !llvm::is_contained(lens.kernels, finished.checked->name)) {
      lens.kernels.push_back(finished.checked->name);
    }
  }
  std::vector<Lens> found;
  for (auto& [offset, lens] : by_place) found.push_back(std::move(lens));
  return found;
}

}  // namespace heddle::ide
