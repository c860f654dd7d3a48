#include "analysis/ide/loops.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/ide/finished.h"
#include "analysis/ir/visit.h"

namespace heddle::ide {
namespace {

std::vector<Loop> loops_in(const ir::Function& function) {
  std::vector<Loop> loops;
  ir::walk(function.body, [&](const ir::Stmt& stmt) {
    if (const auto* loop = stmt.as<ir::For>()) loops.push_back(loop_of(*loop));
  });
  return loops;
}

std::vector<Loop> without(std::vector<Loop> loops, const std::vector<Loop>& others) {
  std::erase_if(loops, [&](const Loop& loop) {
    return llvm::any_of(others, [&](const Loop& other) { return other.var == loop.var; });
  });
  return loops;
}

std::vector<Derivation> derivations_in(const schedule::History& history, size_t steps) {
  std::vector<std::vector<Loop>> present;
  for (const ir::Function& function : history.initial.functions) present.push_back(loops_in(function));
  std::vector<Derivation> all;
  for (const schedule::Step& step : std::span(history.steps).first(std::min(steps, history.steps.size()))) {
    const std::vector<Loop> before = std::exchange(present[step.function], loops_in(*step.after));
    all.push_back({step.primitive, without(before, present[step.function]), without(present[step.function], before)});
  }
  return all;
}

}  // namespace

Loop loop_of(const ir::For& loop) {
  const auto reduces = [&](const ir::BlockIter& iter) {
    return iter.kind == ir::IterKind::Reduce && ir::uses(iter.value, loop.var);
  };
  return {loop.var, loop.range, loop.kind, loop.thread, ir::contains(loop.body, [&](const ir::Stmt& stmt) {
            return stmt.as<ir::Block>() != nullptr && llvm::any_of(stmt.as<ir::Block>()->iters, reduces);
          })};
}

ir::Var variable_of(const tvm::Thing& thing) {
  if (const auto* handle = std::get_if<schedule::LoopHandle>(&thing)) return handle->var;
  if (const auto* axis = std::get_if<te::Axis>(&thing)) return axis->var;
  const auto* expr = std::get_if<ir::Expr>(&thing);
  return expr != nullptr && expr->is(ir::Op::Var) ? expr->var() : ir::Var();
}

tvm::Moment end_of(const File& file, tvm::Moment moment) {
  return {moment.track, file.analysis.trace->tracks[moment.track].history.steps.size()};
}

std::optional<Loop> Loops::find(const ir::Var& var, tvm::Moment moment) {
  const te::Schedule* schedule = te_schedule_at(file_, moment);
  if (schedule == nullptr) {
    const ir::Module module = module_at(file_, moment).value_or(ir::Module());
    for (const ir::Function& function : module.functions) {
      if (const ir::Path path = ir::find_loop(function.body, var); !path.empty())
        return loop_of(*path.back().as<ir::For>());
    }
    return {};
  }
  const te::Axis axis{var};
  const te::Stage* stage = stage_of(schedule, axis);
  if (stage == nullptr) return {};
  if (!bounds_.contains(schedule)) bounds_.emplace(schedule, te::infer_bounds(*schedule));
  const std::optional<ir::Range> range = bounds_.at(schedule).find(axis);
  if (!range) return {};
  Loop loop{.var = var, .range = *range, .reduces = llvm::find(stage->axes, axis)->kind == te::AxisKind::Reduce};
  if (const te::AxisMarks* marks = stage->marks_of(axis)) {
    loop.kind = marks->thread ? ir::LoopKind::Thread : marks->kind;
    loop.thread = marks->thread ? marks->thread->thread : "";
  }
  return loop;
}

std::vector<Derivation> Loops::derivations(const ir::Var& var, tvm::Moment moment) {
  const te::Schedule* schedule = te_schedule_at(file_, moment);
  if (schedule == nullptr) return derivations_in(file_.analysis.trace->tracks[moment.track].history, moment.steps);
  const te::Stage* stage = stage_of(schedule, te::Axis{var});
  if (stage == nullptr) return {};
  const auto loops = [&](std::initializer_list<te::Axis> axes) {
    std::vector<Loop> found;
    for (const te::Axis& axis : axes) {
      if (std::optional<Loop> loop = axis.var.defined() ? find(axis.var, moment) : std::nullopt)
        found.push_back(*std::move(loop));
    }
    return found;
  };
  std::vector<Derivation> all;
  for (const te::Relation& relation : stage->relations) {
    const std::vector<Loop> whole = loops({relation.whole});
    const std::vector<Loop> parts = loops({relation.outer, relation.inner});
    all.push_back(relation.kind == te::Relation::Kind::Split ? Derivation{"split", whole, parts}
                                                             : Derivation{"fuse", parts, whole});
  }
  return all;
}

}  // namespace heddle::ide
