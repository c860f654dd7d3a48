#include "analysis/schedule/schedule.h"

#include "analysis/ir/size.h"

namespace heddle::schedule {

Schedule::Schedule(ir::Module module, Releases releases, arith::Prover& prover)
    : module_(std::move(module)),
      history_{module_, {}},
      courses_(module_.functions.size()),
      releases_(releases),
      prover_(&prover) {
  for (size_t i = 0; i < module_.functions.size(); ++i) {
    if (module_.functions.size() == 1 || module_.functions[i].name == "main") working_function_ = i;
  }
}

void Schedule::apply(Step step) {
  size_ = ir::checked_size(step.after->body);
  module_.functions[step.function] = *step.after;
  history_.steps.push_back(std::move(step));
  add_to_course(history_.steps.size() - 1);
}

void Schedule::add_to_course(size_t step) {
  Course& course = courses_[history_.steps[step].function];
  course.steps.push_back(step);
  course.last_calls[history_.steps[step].primitive] = course.steps.size();
}

void Schedule::undo() {
  history_.steps.pop_back();
  recollection_.placements.clear();
  module_ = history_.latest();
  courses_.assign(courses_.size(), {});
  for (size_t step = 0; step < history_.steps.size(); ++step) add_to_course(step);
}

}  // namespace heddle::schedule
