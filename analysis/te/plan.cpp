#include "analysis/te/plan.h"

#include <algorithm>
#include <unordered_set>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::te {
namespace {

using ir::Expr;
using Place = Attachment::Kind;

bool has_output_in(const Operation& op, std::span<const Tensor> tensors) {
  return llvm::any_of(tensors, [&](const Tensor& tensor) { return llvm::is_contained(op.outputs, tensor.buffer()); });
}

/// A stage without a scope is kept in the memory that the innermost threads around it share.
std::string default_scope(const Loops& around) {
  std::string scope = "global";
  for (const Loop* loop : around) {
    const std::optional<ir::ThreadAxis> axis = loop->thread();
    if (axis && axis->level != ir::ThreadLevel::Block) return "local";
    if (axis) scope = "shared";
  }
  return scope;
}

class Planner {
 public:
  explicit Planner(const Schedule& schedule) : schedule_(schedule), sizes_(facts_of(schedule)) {}

  Plan run() {
    for (const StageId id : schedule_.stages()) add(schedule_[id]);
    find_cells();
    for (Nest& nest : llvm::reverse(plan_.nests)) {
      nest.consumers = consumers_of(nest.op);
      place(nest);
      infer_ranges(nest, sizes_);
      make_loops(nest, taken_, plan_);
      planned_.insert(&nest);
    }
    check_thread_extents();
    return std::move(plan_);
  }

 private:
  // Inlining.

  void add(const Stage& stage) {
    if (stage.op->is_placeholder()) {
      if (stage.attachment.kind == Place::Inline) refuse_inlining(stage, "is a placeholder", "leave this call out");
      return;
    }
    Operation op = *stage.op;
    if (!inlined_.empty()) map_exprs(op, [&](const Expr& expr) { return with_inlined(expr); });
    if (!inlined_.empty() && op.external.is_hybrid) inline_into(op.external);
    if (stage.attachment.kind == Place::Inline) {
      const std::string why = why_not_inlined(op);
      if (why.empty()) {
        const ir::Buffer output = op.outputs[0];
        inlined_.emplace(output, std::move(op));
        return;
      }
      refuse_inlining(stage, why,
                      stage.is_output ? "leave this call out" : "attach it to its consumer with compute_at");
    }
    Nest& nest = plan_.nests.emplace_back(Nest{.stage = &stage, .op = std::move(op)});
    for_each_read(nest.op, [&](const ir::Region& region) {
      std::vector<const Nest*>& readers = readers_[region.buffer];
      if (readers.empty() || readers.back() != &nest) readers.push_back(&nest);
    });
  }

  void refuse_inlining(const Stage& stage, std::string_view why, std::string help) {
    plan_.errors.push_back({.rule = "not-inlinable",
                            .message = concat("cannot inline ", quote(stage.name()), ", which ", why),
                            .origin = stage.attachment.origin,
                            .help = std::move(help)});
  }

  Expr with_inlined(const Expr& root) const {
    return ir::rewrite(root, [&](const Expr& expr) {
      const auto found = expr.is(ir::Op::Load) ? inlined_.find(expr.buffer()) : inlined_.end();
      if (found == inlined_.end()) return expr;
      ir::VarMap indices;
      for (size_t dim = 0; dim < expr.operands().size(); ++dim) indices[found->second.axes[dim].var] = expr[dim];
      return ir::substitute(found->second.values[0], indices);
    });
  }

  /// The statement then reads the tensors themselves.
  void inline_into(Extern& hybrid) const {
    ir::BufferMap tensors;
    for (size_t i = 0; i < hybrid.inputs.size(); ++i) tensors[hybrid.buffers[i]] = hybrid.inputs[i].buffer();
    const ir::Stmt body = ir::replace_buffers(hybrid.body, tensors);
    hybrid.body = ir::rewrite(body, [&](const ir::Stmt& stmt) {
      return ir::map_exprs(stmt, [&](const Expr& expr) { return with_inlined(expr); });
    });
    hybrid.buffers.erase(hybrid.buffers.begin(), hybrid.buffers.begin() + std::ssize(hybrid.inputs));
    std::vector<Tensor> reached = std::exchange(hybrid.inputs, {});
    for (size_t i = 0; i < reached.size(); ++i) {
      const auto found = inlined_.find(reached[i].buffer());
      if (found == inlined_.end()) {
        hybrid.buffers.insert(hybrid.buffers.begin() + std::ssize(hybrid.inputs), reached[i].buffer());
        hybrid.inputs.push_back(reached[i]);
        continue;
      }
      for (const Tensor& input : found->second.inputs) {
        if (!llvm::is_contained(reached, input)) reached.push_back(input);
      }
    }
  }

  std::string why_not_inlined(const Operation& op) const {
    if (op.kind != OperationKind::Compute) return "is not an expression";
    if (op.reduction) return "is a reduction";
    if (op.outputs.size() > 1) return "has several outputs";
    for (const StageId id : schedule_.stages()) {
      const Operation& reader = *schedule_[id].op;
      if (reader.kind != OperationKind::Compute && !reader.external.is_hybrid && has_output_in(op, reader.inputs)) {
        return concat(quote(reader.name), " needs as a buffer");
      }
    }
    return {};
  }

  // Places.

  std::vector<const Nest*> consumers_of(const Operation& op) const {
    std::vector<const Nest*> consumers;
    for (const ir::Buffer& output : op.outputs) {
      const auto found = readers_.find(output);
      if (found == readers_.end()) continue;
      llvm::copy_if(found->second, std::back_inserter(consumers),
                    [&](const Nest* reader) { return !llvm::is_contained(consumers, reader); });
    }
    return consumers;
  }

  /// Whatever depends on a scan's state is part of its step, even if it is not in the scan's group, as a cache of the
  /// state is not.
  void find_cells() {
    for (const Nest& scan : llvm::reverse(plan_.nests)) {
      if (scan.op.kind != OperationKind::Scan) continue;
      std::unordered_set<const Nest*> step;
      for (const Tensor& state : scan.op.scan.state) {
        for (const Nest* reader : consumers_of(*state.op)) step.insert(reader);
      }
      for (auto nest = plan_.nests.begin(); &*nest != &scan; ++nest) {
        if (step.contains(&*nest)) {
          nest->role = Role::Step;
          for (const Nest* reader : consumers_of(nest->op)) step.insert(reader);
        }
        const bool is_init = has_output_in(nest->op, scan.op.scan.init);
        const bool is_update = has_output_in(nest->op, scan.op.scan.update);
        if (is_init || is_update) nest->role = is_init ? Role::Init : Role::Update;
        if (is_init || is_update || step.contains(&*nest)) nest->scan = &scan;
      }
    }
  }

  const Nest* nest_of(const Stage& stage) const {
    return stage.is_group() ? nullptr : plan_.writer_of(stage.op->outputs[0]);
  }

  /// The loops down to the one that `attachment` names. Empty, with an error, if there is no such loop.
  Loops loops_to(const Nest& nest, const Attachment& attachment) {
    const Stage& target = schedule_[attachment.stage];
    const Nest* parent = nest_of(target);
    const auto refuse = [&](std::string rule, const std::string& why) {
      plan_.errors.push_back(
          {.rule = std::move(rule),
           .message = concat("cannot compute ", quote(nest.stage->name()), " inside ", quote(target.name()), ": ", why),
           .origin = attachment.origin});
      return Loops();
    };
    if (nest.stage->is_output) return refuse("output-block", "an output of the schedule stays at the root");
    if (parent == nullptr) return refuse("stale-handle", "that stage is inlined, and has no loops");
    if (!planned_.contains(parent)) return refuse("consumer-outside-loop", "that stage does not depend on it");
    Loops loops = parent->all_loops();
    if (attachment.kind == Place::Scan) return loops;
    const Axis axis = successor_of(target, attachment.axis);
    const auto found = llvm::find_if(parent->loops, [&](const Loop& loop) { return loop.axis == axis; });
    const size_t position = found - parent->loops.begin();
    if (found == parent->loops.end())
      return refuse("stale-handle", concat("it no longer has the loop ", quote(axis.var.name())));
    if (position >= parent->outer_loops)
      return refuse("stale-handle", concat("its loop ", quote(axis.var.name()), " is tensorized"));
    loops.resize(parent->around.size() + position + 1);
    return loops;
  }

  void place(Nest& nest) {
    const Stage* holder = nest.stage;
    while (holder->group && holder->attachment.kind != Place::At && holder->attachment.kind != Place::Scan) {
      holder = &schedule_[*holder->group];
    }
    const Attachment& attachment = holder->attachment;
    nest.placed = attachment.origin;
    if (nest.role == Role::Init) {
      // It runs in the scan's own threads.
      nest.around = nest.scan->around;
      for (const Loop& loop : nest.scan->loops) {
        if (loop.marks.thread) nest.around.push_back(&loop);
      }
    } else if (nest.role != Role::Update && (attachment.kind == Place::At || attachment.kind == Place::Scan)) {
      nest.around = loops_to(nest, attachment);
      move_out_to_consumers(nest);
    }
    if (nest.role == Role::Step || nest.role == Role::Update) {
      if (Loops step = nest.scan->all_loops(); nest.around.size() < step.size()) nest.around = std::move(step);
      if (nest.role == Role::Step) move_out_to_consumers(nest);
    }
    nest.scope = nest.is_state() ? nest.scan->scope : nest.stage->scope;
    if (nest.scope.empty()) nest.scope = default_scope(nest.around);
    nest.outside = sizes_;
    for (const Loop* loop : nest.around) nest.outside = nest.outside.with_range(loop->var, ir::range_to(loop->extent));
  }

  void move_out_to_consumers(Nest& nest) {
    bool reported = false;
    for (const Nest* consumer : nest.consumers) {
      const Loops theirs = consumer->all_loops();
      const auto apart = std::mismatch(nest.around.begin(), nest.around.end(), theirs.begin(), theirs.end()).first;
      if (apart == nest.around.end()) continue;
      const std::string name = quote(nest.stage->name());
      const std::string reader = quote(consumer->stage->name());
      if (!std::exchange(reported, true)) {
        plan_.errors.push_back(
            {.rule = "consumer-outside-loop",
             .message = concat(name, " is computed inside ", quote(nest.around.back()->var.name()), ", but ", reader,
                               " reads it outside that loop"),
             .origin = nest.placed.or_else(nest.op.origin),
             .notes = {{concat(reader, consumer->around.empty() ? " is at the root" : " is placed here"),
                        consumer->placed.or_else(consumer->op.origin)}},
             .help = concat("compute ", name, " further out, or ", reader, " inside that loop too")});
      }
      nest.around.erase(apart, nest.around.end());
    }
  }

  /// TVM infers one range for a thread axis, even where it is used in several kernels. Within one kernel, lowering
  /// finds the extents that differ.
  void check_thread_extents() {
    std::unordered_map<ir::Var, std::pair<const Loop*, const Loop*>> first_use;
    for (const Nest& nest : plan_.nests) {
      for (const Loop& loop : nest.loops) {
        if (!loop.marks.thread || !loop.extent.as_int()) continue;
        const Loop* kernel = nest.all_loops().front();
        const auto [first, its_kernel] = first_use.try_emplace(loop.marks.thread->var, &loop, kernel).first->second;
        if (its_kernel == kernel || first->extent.as_int() == loop.extent.as_int()) continue;
        const bool is_later = loop.marks.origin.begin >= first->marks.origin.begin;
        const Loop& early = is_later ? *first : loop;
        const Loop& late = is_later ? loop : *first;
        plan_.errors.push_back(
            {.rule = "thread-extent-mismatch",
             .message = concat("loops of extents ", early.extent, " and ", late.extent,
                               " are bound to one thread axis ", quote(late.marks.thread->thread)),
             .origin = late.marks.origin,
             .notes = {{concat(quote(early.var.name()), " has extent ", early.extent, " and is bound here"),
                        early.marks.origin}},
             .help = "call te.thread_axis anew for each kernel"});
        return;
      }
    }
  }

  const Schedule& schedule_;
  arith::Facts sizes_;
  Plan plan_;
  std::unordered_map<ir::Buffer, Operation> inlined_;
  std::unordered_map<ir::Buffer, std::vector<const Nest*>> readers_;
  std::unordered_set<const Nest*> planned_;
  std::unordered_set<ir::Var> taken_;  ///< The variables of the loops so far.
};

}  // namespace

std::optional<ir::ThreadAxis> Loop::thread() const {
  return marks.thread ? ir::parse_thread_axis(marks.thread->thread) : std::nullopt;
}

Loops Nest::all_loops() const {
  Loops all = around;
  for (const Loop& loop : loops) all.push_back(&loop);
  return all;
}

bool Nest::reduces_across_threads() const {
  return op.reduction && llvm::any_of(loops, [](const Loop& loop) { return loop.reduces && loop.marks.thread; });
}

const Nest* Plan::writer_of(const ir::Buffer& tensor) const {
  const auto found =
      llvm::find_if(nests, [&](const Nest& nest) { return llvm::is_contained(nest.op.outputs, tensor); });
  return found == nests.end() ? nullptr : &*found;
}

Plan make_plan(const Schedule& schedule) { return Planner(schedule).run(); }

}  // namespace heddle::te
