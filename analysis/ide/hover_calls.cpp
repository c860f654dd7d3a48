#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ide/hover_parts.h"
#include "analysis/ide/markdown.h"
#include "analysis/ide/nest.h"
#include "analysis/ir/visit.h"
#include "analysis/schedule/loop_primitives.h"

namespace heddle::ide {
namespace {

bool is_within(Origin inner, Origin outer) {
  return inner.known() && inner.file == outer.file && outer.begin <= inner.begin && inner.end <= outer.end;
}

/// Whether a step changed the layout or the type of what the function computes, which no proof looks at.
bool changes_meaning(const Finished& finished) {
  const auto is_same = [](const ir::Param& a, const ir::Param& b) { return a.buffer == b.buffer; };
  const std::vector<ir::Param>& first = finished.checked->unscheduled.params;
  const std::vector<ir::Param>& last = finished.checked->scheduled.params;
  const auto converts = [](const schedule::Step& step) { return step.primitive == "unsafe_set_dtype"; };
  return finished.subject->te_states.empty() &&
         (!std::equal(first.begin(), first.end(), last.begin(), last.end(), is_same) ||
          llvm::any_of(finished.subject->history.steps, converts));
}

std::string proved(std::span<const Finished> ends) {
  const auto has_choice = [](const Finished& each) { return schedule::own_choice(each.subject->history) != nullptr; };
  const auto has_steps = [](const Finished& each) { return !each.subject->history.steps.empty(); };
  return concat("**Proved:** the finished program ",
                llvm::any_of(ends, has_steps) ? "gives the same results as the unscheduled one, " : "",
                "stays in bounds and has no race",
                llvm::any_of(ends, has_choice) ? ", with what Heddle chose for the sampling calls" : "", ".",
                llvm::any_of(ends, changes_meaning)
                    ? " The change of an argument's layout, or of a type, is taken on trust."
                    : "");
}

/// What holds of everything that the call at `origin` went into. Proofs are of finished programs, not of single steps.
std::string verdict_on(std::span<const Finished> ends, Origin origin) {
  const auto any = [&](const auto& test) { return llvm::any_of(ends, test); };
  if (ends.empty()) return "**Not proved:** no program that was checked has this step.";
  if (!any([](const Finished& each) { return each.proof != driver::Proof::Proved; })) return proved(ends);
  if (any([](const Finished& each) { return each.subject->faulty; }))
    return "**Not proved:** a call on this schedule fails.";
  if (any([](const Finished& each) { return each.subject->partial; }))
    return "**Not proved:** Heddle could not follow the schedule to its end.";
  const bool is_refuted = any([](const Finished& each) { return each.proof == driver::Proof::Refuted; });
  const Diagnostic* cause = nullptr;
  const auto weight = [&](const Diagnostic& diagnostic) {
    return std::pair(diagnostic.severity, !is_within(diagnostic.origin, origin));
  };
  for (const Finished& each : ends) {
    for (const Diagnostic& diagnostic : each.checked->diagnostics) {
      if (cause == nullptr || weight(diagnostic) < weight(*cause)) cause = &diagnostic;
    }
  }
  const std::string_view head = is_refuted ? "**Faulty:** the finished program has a fault"
                                           : "**Not proved:** a doubt remains about the finished program";
  if (cause == nullptr) return concat(head, ".");
  return concat(head, "; see ", code(cause->rule), is_within(cause->origin, origin) ? " here." : " elsewhere.");
}

/// The compact nests may hide what a step does, such as to a block's regions.
std::string diff_between(const ir::Module& before, const ir::Module& after, Release release) {
  std::vector<std::string> diff = diff_of(nest_of(before), nest_of(after));
  if (diff.empty()) diff = diff_of(nest_of(before, Bindings::Shown), nest_of(after, Bindings::Shown));
  if (diff.empty()) diff = diff_of(script_of(before, release), script_of(after, release));
  return diff.empty() ? "The loop nest stays as it is." : fenced("diff", diff);
}

std::vector<ir::Buffer> buffers_made(std::span<const schedule::Step> steps, const ir::Module& before,
                                     const ir::Module& after) {
  const auto allocations = [](const ir::Module& module) {
    std::vector<ir::Buffer> all;
    for (const ir::Function& function : module.functions) {
      ir::walk(function.body, [&](const ir::Stmt& stmt) {
        if (const auto* block = stmt.as<ir::Block>()) llvm::append_range(all, block->allocations);
      });
    }
    return all;
  };
  const std::vector<ir::Buffer> known = allocations(before);
  std::vector<ir::Buffer> made;
  for (const ir::Buffer& buffer : allocations(after)) {
    const bool is_theirs =
        llvm::any_of(steps, [&](const schedule::Step& step) { return step.origin == buffer->origin; });
    if (is_theirs && llvm::none_of(known, [&](const ir::Buffer& other) { return is_same_buffer(buffer, other); })) {
      made.push_back(buffer);
    }
  }
  return made;
}

std::string against(int64_t amount, int64_t limit) {
  return concat(amount > limit ? ", **over the limit** of " : ", of at most ", grouped(limit));
}

/// Nothing unless one of the axes is too long.
std::string overruns(const std::array<lower::LaunchAxis, 3>& axes, const std::array<int64_t, 3>& limits) {
  std::string text;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t extent = axes.at(i).extent.as_int().value_or(0);
    if (extent > limits.at(i)) text += concat("; ", "xyz"[i], " is ", grouped(extent), against(extent, limits.at(i)));
  }
  return text;
}

std::string describe_kernel(const Finished& finished, const lower::Kernel& kernel, const rules::Arch& arch) {
  if (!kernel.bound) return "- no loop is bound to a block or a thread";
  const std::string grid_overruns = overruns(kernel.grid, arch.grid);
  std::string text = concat("- grid ", code(shape_of(kernel.grid)),
                            grid_overruns.empty() ? ", of at most " + join(arch.grid, " × ", grouped) : grid_overruns,
                            "\n- block ", code(shape_of(kernel.block)));
  arith::Interval threads = arith::Interval::point(1);
  for (const lower::LaunchAxis& axis : kernel.block) threads = threads * arith::bounds_of(axis.extent);
  text += threads.is_point() ? concat(": ", grouped(threads.lo), threads.lo == 1 ? " thread" : " threads",
                                      against(threads.lo, arch.threads_per_block))
                             : concat(against(0, arch.threads_per_block), " threads");
  text += overruns(kernel.block, arch.block);

  const int64_t fixed = shared_bytes(finished, kernel, false);
  const int64_t dynamic = shared_bytes(finished, kernel, true);
  const std::string_view least = has_symbolic_shared(kernel) ? "at least " : "";
  if (fixed + dynamic == 0) return text + "\n- no shared memory";
  if (fixed > 0)
    text +=
        concat("\n- static shared memory: ", least, grouped(fixed), " bytes", against(fixed, arch.static_shared_bytes));
  if (dynamic > 0) {
    text += concat("\n- ", fixed > 0 ? "with " : "", "dynamic shared memory: ", least, grouped(fixed + dynamic),
                   " bytes", against(fixed + dynamic, arch.shared_bytes));
  }
  return text;
}

}  // namespace

std::string describe_schedule(const File& file, tvm::Moment moment) {
  const std::optional<ir::Module> module = module_at(file, moment);
  if (!module) return "";
  const size_t steps = file.analysis.trace->tracks[moment.track].history.steps.size();
  return concat("**schedule** · ",
                moment.steps == 0 ? "before any step" : concat("after step ", moment.steps, " of ", steps), "\n\n",
                fenced("python", texts_of(nest_of(*module))));
}

std::string describe_call(const File& file, const tvm::MethodCall& call) {
  const tvm::Moment done{call.before.track, call.steps_after};
  const std::optional<ir::Module> before = module_at(file, call.before);
  const std::optional<ir::Module> after = module_at(file, done);
  if (!before || !after) return "";
  if (done.steps <= call.before.steps) {
    const auto is_about_it = [&](const Diagnostic& diagnostic) {
      return is_within(diagnostic.origin, call.origin) &&
             (diagnostic.severity == Severity::Error || diagnostic.rule == "not-analyzed");
    };
    const auto is_its_result = [&](const tvm::Sighting& sighting) { return sighting.origin == call.origin; };
    if (llvm::none_of(file.analysis.diagnostics, is_about_it) ||
        llvm::any_of(file.analysis.trace->sightings, is_its_result))
      return "";
    return concat("**", call.method, "** · Heddle did not apply it. The loop nest before the call:\n\n",
                  fenced("python", texts_of(nest_of(*before))));
  }
  const std::vector<schedule::Step>& all = file.analysis.trace->tracks[done.track].history.steps;
  const auto steps = std::span(all).subspan(call.before.steps, done.steps - call.before.steps);
  std::vector<std::string> primitives;
  for (const schedule::Step& step : steps) {
    if (!llvm::is_contained(primitives, step.primitive)) primitives.push_back(step.primitive);
  }
  const std::vector<Finished> ends = finished_from(file, done);
  return concat("**", call.method.empty() ? join(primitives, ", ") : call.method, "** · ",
                steps.size() == 1 ? "step " : concat("steps ", call.before.steps + 1, " to "), done.steps, " of ",
                all.size(), "\n\n", diff_between(*before, *after, file.analysis.release),
                describe_fate(buffers_made(steps, *before, *after), ends), "\n\n", verdict_on(ends, call.origin));
}

std::string describe_launch(const Finished& finished) {
  const std::optional<tvm::BuildCall>& build = finished.subject->build;
  const std::span<const lower::Kernel> kernels =
      finished.is_cut_short() ? std::span<const lower::Kernel>() : finished.kernels();
  std::string text = "**function** " + code(finished.checked->name);
  if (!finished.is_for_gpu()) {
    if (build && !build->target.empty()) text += " · for " + code(build->target);
  } else {
    text +=
        concat(" · for ", code(finished.checked->arch), kernels.empty() ? " · Heddle has made no kernel of it" : "");
    for (size_t i = 0; i < kernels.size(); ++i) {
      text += concat("\n\n", kernels.size() > 1 ? concat("Launch ", i + 1, " of ", kernels.size(), ":\n") : "",
                     describe_kernel(finished, kernels[i], *rules::find_arch(finished.checked->arch)));
    }
  }
  return concat(text, "\n\n", verdict_on({&finished, 1}, launch_place(finished)));
}

}  // namespace heddle::ide
