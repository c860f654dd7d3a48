/// `changes-result`, `uninitialized-read` and `data-race`, where a trial shows them: the function is small enough to be
/// evaluated, or its sizes are symbolic and can be made so. Of a larger function this says nothing.
///
///     Balance[v] = Balance[v] + Amount[v]
///     sch.cache_write(block, 0, "local")    # The cache is read before anything fills it.

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/rules/rule.h"
#include "analysis/rules/trial.h"

namespace heddle::rules {
namespace {

/// Small and all different; and equal, just past the commonest tile.
std::vector<arith::Assignment> sizes_to_try(const ir::Function& function) {
  std::vector<arith::Assignment> trials(2);
  for (const ir::Var& size : ir::sizes_of(function)) {
    trials[0].emplace_back(size, 5 + 2 * std::ssize(trials[0]));
    trials[1].emplace_back(size, 35);
  }
  if (trials[0].empty()) trials.pop_back();
  return trials;
}

/// Whether the arguments mean the same in both. A change of layout makes new buffers.
bool has_same_arguments(const ir::Function& a, const ir::Function& b) {
  return std::equal(a.params.begin(), a.params.end(), b.params.begin(), b.params.end(),
                    [](const ir::Param& x, const ir::Param& y) { return x.buffer == y.buffer; });
}

Fault wrong_element(const ir::Buffer& buffer, int64_t offset, const Sample& expected, const Sample& found,
                    const arith::Assignment& sizes) {
  std::vector<int64_t> index(buffer->shape.size());
  for (size_t i = index.size(); i-- > 0;) {
    const int64_t extent = arith::evaluate(buffer->shape[i], sizes).value_or(1);
    index[i] = offset % extent;
    offset /= extent;
  }
  const std::string element = concat(buffer->name, "[", join(index, ", "), "]");
  Fault fault{.diagnostic = {.witness = arith::describe(sizes)}, .key = "result"};
  Diagnostic& diagnostic = fault.diagnostic;
  for (size_t i = 0; i < index.size(); ++i) diagnostic.witness.push_back({concat(buffer->name, ".axis", i), index[i]});
  if (found.standing == Sample::Standing::Unwritten) {
    diagnostic.rule = "uninitialized-read";
    diagnostic.message = concat(element, " is computed from an element of ", quote(found.unwritten_in->name),
                                " that nothing has written");
    fault.buffers = {ir::Buffer(*found.unwritten_in)};
  } else {
    diagnostic.rule = "changes-result";
    diagnostic.message = concat("the schedule changes the result: ", element, " comes out differently");
    diagnostic.notes.push_back({concat("on sample inputs it is ", to_string(found, buffer->type), ", and ",
                                       to_string(expected, buffer->type), " without the schedule")});
  }
  return fault;
}

Fault describe(const Race& race) {
  Fault fault{.diagnostic = {.rule = "data-race", .origin = race.read, .witness = arith::describe(race.where)},
              .key = "race",
              .buffers = {race.buffer},
              .only_on_gpu = true};
  Diagnostic& diagnostic = fault.diagnostic;
  const std::string name = quote(race.buffer->name);
  if (race.write.known()) {
    diagnostic.message = concat("a thread reads an element of ", name,
                                " that another writes in the same kernel, and nothing orders them");
    diagnostic.notes.push_back({"it is written here", race.write});
    diagnostic.help = "keep the two in separate kernels, or pass the value through shared memory";
  } else {
    diagnostic.message = concat("several threads update the same element of ", name, " at once");
    diagnostic.help = "give each thread its own elements, or accumulate in a buffer of the scope \"local\"";
  }
  return fault;
}

std::optional<Fault> compare(const ir::Function& function, const Trial& before, const Trial& after,
                             const arith::Assignment& sizes) {
  for (size_t param = 0; param < before.arguments.size(); ++param) {
    for (size_t i = 0; i < before.arguments[param].size(); ++i) {
      const Sample& expected = before.arguments[param][i];
      const Sample& found = after.arguments[param][i];
      if (!expected.is_known() || found.standing == Sample::Standing::Doubtful) continue;
      if (found.is_known() && !differ(expected, found)) continue;
      return wrong_element(function.params[param].buffer, static_cast<int64_t>(i), expected, found, sizes);
    }
  }
  return after.race ? std::optional(describe(*after.race)) : std::nullopt;
}

}  // namespace

Faults check_result(State& state) {
  State* const unscheduled = state.unscheduled();
  if (unscheduled == nullptr || !state.lowered().program) return {};
  const ir::Function& function = state.function();
  if (function.body.same(unscheduled->function().body) || !has_same_arguments(function, unscheduled->function()))
    return {};
  for (const arith::Assignment& sizes : sizes_to_try(function)) {
    const std::optional<Trial> after = run_trial(*state.lowered().placed, sizes);
    if (!after || !unscheduled->lowered().program) continue;
    const std::optional<Trial> before = run_trial(*unscheduled->lowered().placed, sizes);
    if (!before || before->race) continue;
    if (std::optional<Fault> fault = compare(function, *before, *after, sizes)) return {*std::move(fault)};
  }
  return {};
}

}  // namespace heddle::rules
