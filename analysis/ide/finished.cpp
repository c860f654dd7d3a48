#include "analysis/ide/finished.h"

#include <set>

#include <llvm/ADT/STLExtras.h>

#include "analysis/access/context.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ide/markdown.h"
#include "analysis/ir/build.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/speed_passes.h"
#include "analysis/rules/shared_limit.h"
#include "analysis/rules/speed.h"

namespace heddle::ide {
namespace {

bool has_function(const ir::Module& module, const ir::Function& function) {
  return llvm::any_of(module.functions, [&](const ir::Function& own) { return own.body.same(function.body); });
}

bool went_through(const tvm::Subject& subject, const tvm::Track& track, size_t steps) {
  if (!track.te_states.empty() || !subject.te_states.empty()) {
    return steps < std::min(track.te_states.size(), subject.te_states.size()) &&
           track.te_states[steps] == subject.te_states[steps];
  }
  const schedule::History& history = track.history;
  if (subject.origin != track.origin || steps > history.steps.size()) return false;
  if (history.steps.empty()) {
    return subject.history.steps.empty() &&
           llvm::any_of(subject.history.initial.functions,
                        [&](const ir::Function& function) { return has_function(history.initial, function); });
  }
  // Several schedules may start from one function, so the first step tells them apart. A subject may have the same
  // bodies under other attributes, but a body that a step has only kept may be another schedule's too.
  const size_t last = std::max<size_t>(steps, 1) - 1;
  const ir::Function& state = *history.steps[last].after;
  const bool is_new = !has_function(history.initial, state);
  return llvm::any_of(subject.history.steps, [&](const schedule::Step& step) {
    return &*step.after == &state || (is_new && step.after->body.same(state.body));
  });
}

bool declares(const ir::Function& function, const ir::Buffer& buffer) {
  return ir::is_parameter(function, buffer) || ir::contains(function.body, [&](const ir::Stmt& stmt) {
           if (const auto* allocate = stmt.as<ir::Allocate>()) return allocate->buffer == buffer;
           return stmt.as<ir::Block>() != nullptr && stmt.as<ir::Block>()->allocations.contains(buffer);
         });
}

bool has_region(std::span<const ir::Region> regions, const ir::Buffer& buffer) {
  return llvm::any_of(regions, [&](const ir::Region& region) { return is_same_buffer(region.buffer, buffer); });
}

bool is_of_stage(const ir::Block& block, const te::Stage& stage) {
  return !stage.is_group() && block.label.name().starts_with(stage.name()) &&
         (block.origin == stage.op->origin || has_region(block.writes, stage.op->outputs[0]));
}

void add_placed(const ir::Stmt& stmt, const ir::Var& around, std::vector<Placed>& all) {
  if (const auto* allocate = stmt.as<ir::Allocate>()) all.push_back({allocate->buffer, around});
  const auto* loop = stmt.as<ir::For>();
  ir::for_each_child(stmt,
                     [&](const ir::Stmt& child) { add_placed(child, loop != nullptr ? loop->var : around, all); });
}

/// Whether the statement itself is where the script has the access.
bool spells(const ir::Stmt& stmt, const rules::WarpAccess& access) {
  const auto* store = stmt.as<ir::Store>();
  if (access.writes)
    return store != nullptr && store->origin == access.origin && is_same_buffer(store->buffer, access.buffer);
  bool found = false;
  ir::for_each_expr(stmt, [&](const ir::Expr& expr) {
    found = found || ir::contains(expr, [&](const ir::Expr& part) {
              return part.is(ir::Op::Load) && part.origin().or_else(stmt.origin()) == access.origin &&
                     is_same_buffer(part.buffer(), access.buffer);
            });
  });
  return found;
}

/// What an intrinsic does is spelled elsewhere, and is told by its block's regions.
std::vector<ir::Label> blocks_making(const ir::Function& function, const rules::WarpAccess& access) {
  const auto is_spelled = [&](const ir::Stmt& stmt) { return spells(stmt, access); };
  const auto is_declared = [&](const ir::Stmt& stmt) {
    const auto* block = stmt.as<ir::Block>();
    return block != nullptr && !block->matches.empty() &&
           has_region(access.writes ? block->writes : block->reads, access.buffer);
  };
  const ir::StmtTest test =
      ir::contains(function.body, is_spelled) ? ir::StmtTest(is_spelled) : ir::StmtTest(is_declared);
  std::vector<ir::Label> labels;
  ir::walk(function.body, [&](const ir::Stmt& stmt) {
    if (stmt.as<ir::Block>() != nullptr && ir::contains(stmt, test)) labels.push_back(stmt.as<ir::Block>()->label);
  });
  return labels;
}

/// Simplified, and without the conversions that lowering puts around sizes.
ir::Expr plain(const ir::Expr& size) {
  return ir::rewrite(arith::simplify(size), [](const ir::Expr& part) {
    if (part.is(ir::Op::Int) && part.type().is_index()) return ir::Expr(*part.as_int());
    return part.is(ir::Op::Cast) && part.type().is_index() && part[0].type().is_index() ? part[0] : part;
  });
}

std::string verdict_on(const rules::WarpAccess& access) {
  std::set<std::optional<int64_t>> elements(access.elements.begin(), access.elements.end());
  elements.erase(std::nullopt);
  if (elements.size() == 1 && access.active_lanes() > 1) return "the same address in each lane";
  if (lower::is_shared(access.buffer)) {
    const int degree = rules::conflict_degree(access);
    return degree == 1 ? "no bank conflict" : concat(degree, "-way bank conflict");
  }
  const rules::Sectors sectors = rules::sectors_of(access);
  const std::string touched = count_of(sectors.touched, "sector");
  if (sectors.touched <= sectors.needed) return "coalesced, " + touched;
  const bool is_wasteful = !rules::find_uncoalesced({&access, 1}).empty();
  return concat(is_wasteful ? "not coalesced, " : "", touched, " where ", sectors.needed, " would do");
}

std::string summary_of(const rules::WarpAccess& access, std::span<const ir::Var> sizes) {
  const int lanes = access.active_lanes();
  return concat(verdict_on(access), ", ", count_of(int64_t{access.width} * access.buffer->type.bytes(), "byte"),
                " a lane", lanes < rules::kWarpLanes ? concat(", ", count_of(lanes, "lane")) : "",
                sizes.empty() ? "" : concat(" (with sizes of ", rules::kTypicalSize, ")"));
}

}  // namespace

const lower::Lowered& Finished::lowered() const {
  if (!is_cut_short()) return checked->lowered;
  if (lowered_here == nullptr) {
    arith::Prover prover;
    lowered_here =
        std::make_shared<const lower::Lowered>(lower::lower(checked->scheduled, prover, file->analysis.release));
  }
  return *lowered_here;
}

std::span<const lower::Kernel> Finished::kernels() const {
  const std::optional<lower::Program>& program = lowered().program ? lowered().program : lowered().faulty;
  return program ? std::span(program->kernels) : std::span<const lower::Kernel>();
}

bool Finished::is_for_gpu() const {
  if (subject->build && !subject->build->target.empty()) return subject->build->target == "cuda";
  return ir::contains(checked->scheduled.body, lower::is_launched);
}

std::vector<Finished> all_finished(const File& file) {
  std::vector<Finished> all;
  for (const driver::Entry& entry : file.analysis.entries) {
    for (const driver::Checked& checked : entry.functions) {
      all.push_back({&file, &entry.replay.subjects[checked.subject], &checked, entry.subject_proofs[checked.subject]});
    }
  }
  return all;
}

std::vector<Finished> finished_from(const File& file, tvm::Moment moment) {
  std::vector<Finished> all = all_finished(file);
  const tvm::Track& track = file.analysis.trace->tracks[moment.track];
  std::erase_if(all, [&](const Finished& each) { return !went_through(*each.subject, track, moment.steps); });
  return all;
}

std::vector<Finished> finished_with(const File& file, const tvm::Sighting& sighting) {
  const ir::Buffer buffer = buffer_of(sighting.things[0]);
  std::vector<Finished> all = sighting.moment ? finished_from(file, *sighting.moment) : std::vector<Finished>();
  if (!buffer.defined()) return all;
  const auto lacks_it = [&](const Finished& each) {
    if (!each.subject->te_states.empty()) return !each.subject->te_states.back()->find(buffer);
    if (std::holds_alternative<ir::Buffer>(sighting.things[0])) return !declares(each.checked->unscheduled, buffer);
    // `create_prim_func` makes buffers of its own for the tensors.
    const auto* root = each.checked->unscheduled.body.as<ir::Block>();
    return !has_parameter(each.checked->unscheduled, buffer) &&
           (root == nullptr ||
            llvm::none_of(root->allocations, [&](const ir::Buffer& own) { return is_same_buffer(own, buffer); }));
  };
  std::erase_if(all, lacks_it);
  if (!all.empty() && te_schedule_at(file, *sighting.moment) != nullptr) return all;
  all = all_finished(file);
  std::erase_if(all, lacks_it);
  all.resize(std::min(all.size(), tvm::Trace::kMaxVisits));
  return all;
}

ir::Buffer buffer_of(const tvm::Thing& thing) {
  if (const auto* tensor = std::get_if<te::Tensor>(&thing)) return tensor->buffer();
  const auto* buffer = std::get_if<ir::Buffer>(&thing);
  return buffer != nullptr ? *buffer : ir::Buffer();
}

bool is_same_buffer(const ir::Buffer& a, const ir::Buffer& b) { return a->name == b->name && a->origin == b->origin; }

bool has_parameter(const ir::Function& function, const ir::Buffer& buffer) {
  return llvm::any_of(function.params, [&](const ir::Param& param) {
    return param.buffer.defined() && is_same_buffer(param.buffer, buffer);
  });
}

const te::Stage* stage_of(const te::Schedule* schedule, const tvm::Thing& thing) {
  if (schedule == nullptr) return nullptr;
  std::optional<te::StageId> found;
  if (const auto* stage = std::get_if<tvm::Stage>(&thing)) found = stage->id;
  if (const auto* tensor = std::get_if<te::Tensor>(&thing)) found = schedule->find(*tensor->op);
  if (const auto* axis = std::get_if<te::Axis>(&thing)) {
    for (const te::StageId id : schedule->stages()) {
      if (llvm::is_contained((*schedule)[id].axes, *axis)) found = id;
    }
  }
  return found && *found < schedule->size() ? &(*schedule)[*found] : nullptr;
}

std::vector<ir::Label> blocks_of(const ir::Function& function, const tvm::Thing& thing, const te::Schedule* schedule) {
  const auto* handle = std::get_if<schedule::BlockHandle>(&thing);
  const te::Stage* stage = stage_of(schedule, thing);
  const auto* loop = std::get_if<schedule::LoopHandle>(&thing);
  const ir::Path around = loop != nullptr ? ir::find_loop(function.body, loop->var) : ir::Path();
  std::vector<ir::Label> labels;
  ir::walk(around.empty() ? function.body : around.back(), [&](const ir::Stmt& stmt) {
    const auto* block = stmt.as<ir::Block>();
    if (block == nullptr) return;
    if (!around.empty() || (handle != nullptr && block->label == handle->label) ||
        (stage != nullptr && is_of_stage(*block, *stage))) {
      labels.push_back(block->label);
    }
  });
  return labels;
}

std::vector<Placed> placed_buffers(const Finished& finished) {
  std::vector<Placed> all;
  if (const std::optional<ir::Function>& placed = finished.lowered().placed) add_placed(placed->body, {}, all);
  const auto compare = [&](const ir::Buffer& flat) {
    for (Placed& placed : all) {
      const bool is_it =
          is_same_buffer(flat, placed.buffer) && flat->scope == placed.buffer->scope && flat->shape[0].is(ir::Op::Int);
      if (is_it && rules::bytes_of(flat) > rules::bytes_of(placed.buffer)) placed.kernel_bytes = rules::bytes_of(flat);
    }
  };
  for (const lower::Kernel& kernel : finished.kernels()) {
    llvm::for_each(kernel.shared, compare);
    ir::walk(kernel.body, [&](const ir::Stmt& stmt) {
      if (const auto* allocate = stmt.as<ir::Allocate>()) compare(allocate->buffer);
    });
  }
  return all;
}

std::string size_of(const ir::Buffer& buffer) {
  const ir::Expr elements = lower::span_of(buffer);
  if (elements.is(ir::Op::Int)) return grouped(rules::bytes_of(buffer)) + " bytes";
  return concat(plain(elements * buffer->type.bytes()), " bytes");
}

std::vector<Access> accesses_of(const Finished& finished) {
  const ir::Function& function = finished.checked->scheduled;
  const std::vector<ir::Var> sizes = ir::sizes_of(function);
  std::vector<Access> all;
  for (const lower::Kernel& kernel : finished.kernels()) {
    if (!kernel.bound) continue;
    lower::Kernel written = kernel;
    written.body = lower::without_shortcuts(kernel.body);
    for (const rules::WarpAccess& access : rules::warp_accesses(written, sizes)) {
      all.push_back({access, kernel.block, blocks_making(function, access), summary_of(access, sizes)});
    }
  }
  return all;
}

bool Access::is_made_by(std::span<const ir::Label> labels) const {
  return llvm::any_of(labels, [&](const ir::Label& label) { return llvm::is_contained(blocks, label); });
}

bool has_access(const ir::Function& function, llvm::function_ref<bool(Origin)> is_there) {
  bool found = ir::contains(
      function.body, [&](const ir::Stmt& stmt) { return stmt.as<ir::Store>() != nullptr && is_there(stmt.origin()); });
  ir::walk_exprs(function.body,
                 [&](const ir::Expr& expr) { found = found || (expr.is(ir::Op::Load) && is_there(expr.origin())); });
  return found;
}

std::string factor_text(const ir::Expr& expr) {
  return expr.operands().empty() ? to_string(expr) : concat("(", expr, ")");
}

std::string shape_of(const std::array<lower::LaunchAxis, 3>& axes) {
  std::span<const lower::LaunchAxis> shown = axes;
  while (shown.size() > 1 && shown.back().extent.is_int(1)) shown = shown.first(shown.size() - 1);
  return join(shown, " × ", [&](const lower::LaunchAxis& axis) {
    const ir::Expr extent = plain(axis.extent);
    return shown.size() == 1 ? to_string(extent) : factor_text(extent);
  });
}

int64_t shared_bytes(const Finished& finished, const lower::Kernel& kernel, bool dynamic) {
  return rules::allocated_shared(kernel, access::facts_of(finished.checked->scheduled), dynamic);
}

bool has_symbolic_shared(const lower::Kernel& kernel) {
  return llvm::any_of(kernel.shared, [](const ir::Buffer& buffer) { return !buffer->shape[0].is(ir::Op::Int); });
}

Origin launch_place(const Finished& finished) {
  const tvm::Subject& subject = *finished.subject;
  if (subject.build) return subject.build->origin;
  const Origin lowered = finished.checked->scheduled.origin;
  return !subject.te_states.empty() && lowered != subject.origin ? lowered : Origin();
}

}  // namespace heddle::ide
