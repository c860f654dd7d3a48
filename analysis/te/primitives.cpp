#include "analysis/te/primitives.h"

#include <algorithm>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/limit.h"
#include "analysis/base/suggest.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/size.h"
#include "analysis/ir/thread.h"
#include "analysis/ir/thread_names.h"
#include "analysis/ir/visit.h"
#include "analysis/te/lookup.h"
#include "analysis/te/relations.h"

namespace heddle::te {
namespace {

using ir::Expr;

constexpr size_t kMaxAxes = 256;

std::string named(const Axis& axis) { return quote(axis.var.name()); }

/// Why `axis` is no loop of the stage.
Refusal missing_axis(const Schedule& schedule, const Stage& stage, const Axis& axis, Origin origin) {
  const std::string loops = join(stage.leaves, ", ", [](const Axis& leaf) { return leaf.var.name(); });
  Diagnostic error{.rule = "stale-handle",
                   .origin = origin,
                   .help = concat(quote(stage.name()), loops.empty() ? " has no loops" : " has the loops ", loops)};
  for (const Relation& relation : stage.relations) {
    const bool splits = relation.kind == Relation::Kind::Split;
    if (splits ? relation.whole != axis : relation.outer != axis && relation.inner != axis) continue;
    error.message = concat(named(axis), " is no longer a loop of ", quote(stage.name()));
    error.notes.push_back({splits ? "it was split here" : "it was fused here", relation.origin});
    return Refusal(std::move(error));
  }
  error.message = concat(named(axis), " is not a loop of ", quote(stage.name()));
  error.notes.push_back({concat(named(axis), " was made here"), axis.var.origin()});
  const auto owner =
      llvm::find_if(schedule.stages(), [&](StageId id) { return llvm::is_contained(schedule[id].leaves, axis); });
  if (owner != schedule.stages().end()) {
    error.notes.push_back(
        {concat("it is a loop of ", quote(schedule[*owner].name())), schedule[*owner].original->origin});
  }
  return Refusal(std::move(error));
}

/// A copy of the call's stage, which takes the stage's place when nothing was refused.
class Edit {
 public:
  explicit Edit(const Call& call) : stage(call.schedule[call.stage]), call_(call) {}

  size_t position(const Axis& axis) const { return find_leaf(call_.schedule, call_.stage, axis, call_.origin); }
  /// The stage's own form of the axis, whose kind may differ from the handle's.
  Axis leaf(const Axis& axis) const { return call_.schedule[call_.stage].leaves[position(axis)]; }

  Axis new_axis(std::string name, ir::Type type, AxisKind kind) {
    if (stage.axes.size() >= kMaxAxes) throw LimitExceeded(concat("a stage has more than ", kMaxAxes, " axes"));
    return stage.axes.emplace_back(
        Axis{.var = ir::Var(ir::shortened(std::move(name)), type, call_.origin), .kind = kind});
  }

  AxisMarks& marks(const Axis& axis) {
    const auto found = llvm::find_if(stage.marks, [&](const AxisMarks& some) { return some.axis == axis; });
    return found != stage.marks.end() ? *found : stage.marks.emplace_back(AxisMarks{.axis = axis});
  }

  /// The marks of a loop, for a call that decides how it runs.
  AxisMarks& decide(const Axis& axis) {
    AxisMarks& own = marks(leaf(axis));
    own.origin = call_.origin;
    return own;
  }

  void commit() { call_.schedule.set(call_.stage, std::move(stage)); }

  Stage stage;

 private:
  const Call& call_;
};

void refuse_thread_axis(const Call& call, const Axis& axis, std::string_view done) {
  if (axis.kind != AxisKind::Thread) return;
  throw refusal("bound-loop", concat("the thread axis ", named(axis), " cannot be ", done), call.origin);
}

void refuse_time_axis(const Call& call, const Axis& axis, std::string_view done) {
  refuse_thread_axis(call, axis, done);
  if (axis.kind != AxisKind::Ordered) return;
  throw refusal("ordered-iterator", concat("the steps of ", named(axis), " run in order, so it cannot be ", done),
                call.origin);
}

/// A loop whose range depends on an axis must lie inside all the loops that were made of that axis.
void check_dependences(const Stage& stage, Origin origin) {
  std::vector<ir::Var> inside;
  for (const Axis& leaf : llvm::reverse(stage.leaves)) {
    const std::vector<Axis> roots = roots_of(stage, leaf);
    for (const Axis& root : roots) {
      if (root.kind == AxisKind::Spatial) inside.push_back(root.var);
    }
    for (const Axis& root : roots) {
      for (const ir::Var& var : inside) {
        if (!ir::uses(root.domain.min, var) && !ir::uses(root.domain.extent, var)) continue;
        throw refusal(
            "dependent-loop",
            concat("the range of ", named(root), " depends on ", quote(var.name()), ", which would not be outside it"),
            origin);
      }
    }
  }
}

void check_count(const Call& call, const Axis& axis, const Expr& count) {
  const std::string what = concat("cannot split ", named(axis), " by ", count);
  if (!count.type().is_integer() || !count.type().is_scalar()) {
    throw refusal("type-mismatch", concat(what, ", which is ", count.type(), " and not an integer"), call.origin);
  }
  if (count.as_int() && (*count.as_int() < 1 || !axis.var.type().holds(*count.as_int()))) {
    throw refusal("split-factors", concat(what, ", which is not a positive ", axis.var.type()), call.origin);
  }
  const auto varies = [&](const Axis& other) { return ir::uses(count, other.var); };
  if (!ir::is_pure(count) || llvm::any_of(call.schedule[call.stage].axes, varies)) {
    throw refusal("split-factors", concat(what, ", which does not have one value"), call.origin);
  }
}

Axis fuse_two(const Call& call, const Axis& first, const Axis& second) {
  Edit edit(call);
  size_t outer = edit.position(first);
  size_t inner = edit.position(second);
  // As in TVM, neighbours are fused in the order that they have, whichever is named first.
  if (inner + 1 == outer) std::swap(inner, outer);
  if (inner != outer + 1) {
    throw refusal(inner == outer ? "repeated-loop" : "not-nested",
                  concat("cannot fuse ", named(first), " and ", named(second), ", which are not neighbours"),
                  call.origin, inner == outer ? "" : "reorder the loops first");
  }
  std::vector<Axis>& leaves = edit.stage.leaves;
  const Axis a = leaves[outer];
  const Axis b = leaves[inner];
  refuse_thread_axis(call, a, "fused");
  refuse_thread_axis(call, b, "fused");
  const ir::Type type = a.var.type().bits < b.var.type().bits ? b.var.type() : a.var.type();
  Axis fused = edit.new_axis(concat(a.var.name(), ".", b.var.name(), ".fused"), type, std::max(a.kind, b.kind));
  edit.stage.relations.push_back(
      {.kind = Relation::Kind::Fuse, .whole = fused, .outer = a, .inner = b, .origin = call.origin});
  leaves[outer] = fused;
  leaves.erase(leaves.begin() + static_cast<ptrdiff_t>(inner));
  check_dependences(edit.stage, call.origin);
  edit.commit();
  return fused;
}

Axis add_singleton(const Call& call) {
  Edit edit(call);
  if (edit.stage.is_group()) throw refusal("invalid-argument", "a group has no loops to fuse", call.origin);
  Axis unit = edit.new_axis("singleton", ir::kInt32, AxisKind::Spatial);
  edit.stage.relations.push_back({.kind = Relation::Kind::Singleton, .whole = unit, .origin = call.origin});
  edit.stage.leaves.insert(edit.stage.leaves.begin(), unit);
  edit.commit();
  return unit;
}

void check_thread(const Call& call, const Axis& thread) {
  if (thread.kind != AxisKind::Thread) {
    throw refusal("invalid-argument", concat(named(thread), " is not a thread axis"), call.origin,
                  "make one with te.thread_axis");
  }
  if (!ir::parse_thread_axis(thread.thread) && thread.thread != "pipeline") {
    throw refusal("unknown-thread-axis", concat("TVM has no thread axis ", quote(thread.thread)), call.origin,
                  suggest(thread.thread, ir::kThreadAxes,
                          R"(use "blockIdx" or "threadIdx" with ".x", ".y" or ".z", or "vthread")"));
  }
}

void attach(const Call& call, const Attachment& attachment) {
  Edit edit(call);
  if (edit.stage.attachment.kind == Attachment::Kind::Scan) {
    throw refusal("ordered-iterator", "the stages of a scan's step cannot leave its time loop", call.origin);
  }
  edit.stage.attachment = attachment;
  edit.commit();
}

}  // namespace

size_t find_leaf(const Schedule& schedule, StageId id, const Axis& axis, Origin origin) {
  const std::vector<Axis>& leaves = schedule[id].leaves;
  const auto found = llvm::find(leaves, axis);
  if (found == leaves.end()) throw missing_axis(schedule, schedule[id], axis, origin);
  return found - leaves.begin();
}

void check_scope(const std::string& scope, Origin origin) {
  if (scope.empty() || ir::parse_storage(scope)) return;
  throw refusal("unknown-scope", concat("TVM has no storage scope ", quote(scope)), origin,
                suggest(scope, ir::kUsualScopes, R"(use "global", "shared", "warp" or "local")"));
}

std::array<Axis, 2> split(const Call& call, const Axis& axis, SplitBy by, const Expr& count, bool guarded) {
  Edit edit(call);
  const size_t position = edit.position(axis);
  const Axis whole = edit.leaf(axis);
  refuse_thread_axis(call, whole, "split");
  check_count(call, whole, count);
  const Axis outer = edit.new_axis(whole.var.name() + ".outer", whole.var.type(), whole.kind);
  const Axis inner = edit.new_axis(whole.var.name() + ".inner", whole.var.type(), whole.kind);
  Relation relation{.whole = whole, .outer = outer, .inner = inner, .guarded = guarded, .origin = call.origin};
  (by == SplitBy::Factor ? relation.factor : relation.parts) = ir::cast(whole.var.type(), count);
  edit.stage.relations.push_back(std::move(relation));
  edit.stage.leaves[position] = inner;
  edit.stage.leaves.insert(edit.stage.leaves.begin() + static_cast<ptrdiff_t>(position), outer);
  edit.commit();
  return {outer, inner};
}

std::array<Axis, 4> tile(const Call& call, const Axis& x, const Axis& y, const Expr& x_factor, const Expr& y_factor) {
  Schedule draft = call.schedule;
  const Call on_draft{draft, call.stage, call.origin};
  const auto [x_outer, x_inner] = split(on_draft, x, SplitBy::Factor, x_factor);
  const auto [y_outer, y_inner] = split(on_draft, y, SplitBy::Factor, y_factor);
  std::array loops{x_outer, y_outer, x_inner, y_inner};
  reorder(on_draft, loops);
  call.schedule = std::move(draft);
  return loops;
}

Axis fuse(const Call& call, std::span<const Axis> axes) {
  if (axes.empty()) return add_singleton(call);
  Schedule draft = call.schedule;
  Axis fused = axes[0];
  for (const Axis& axis : axes.subspan(1)) fused = fuse_two({draft, call.stage, call.origin}, fused, axis);
  call.schedule = std::move(draft);
  return fused;
}

void reorder(const Call& call, std::span<const Axis> order) {
  Edit edit(call);
  std::vector<size_t> positions;
  for (const Axis& axis : order) {
    const size_t position = edit.position(axis);
    refuse_time_axis(call, edit.leaf(axis), "reordered");
    if (llvm::is_contained(positions, position)) {
      throw refusal("repeated-loop", concat(named(axis), " is named twice"), call.origin);
    }
    positions.push_back(position);
  }
  llvm::sort(positions);
  for (size_t i = 0; i < order.size(); ++i) edit.stage.leaves[positions[i]] = edit.leaf(order[i]);
  if (!order.empty()) check_dependences(edit.stage, call.origin);
  edit.commit();
}

void bind(const Call& call, const Axis& axis, const Axis& thread) {
  Edit edit(call);
  refuse_time_axis(call, edit.leaf(axis), "bound");
  check_thread(call, thread);
  edit.decide(axis).thread = thread;
  edit.commit();
}

void env_threads(const Call& call, std::span<const Axis> threads) {
  Edit edit(call);
  Stage& stage = edit.stage;
  if (stage.is_group() || stage.op->kind != OperationKind::Scan) {
    throw refusal("invalid-argument", concat("env_threads is for scans, and ", quote(stage.name()), " is not one"),
                  call.origin);
  }
  for (const Axis& thread : llvm::reverse(threads)) {
    check_thread(call, thread);
    if (!thread.domain.extent.defined()) {
      throw refusal("invalid-argument", concat("the thread axis ", named(thread), " has no extent to launch"),
                    call.origin, concat("declare it as te.thread_axis((0, n), ", quote(thread.thread), ")"));
    }
    if (llvm::is_contained(stage.leaves, thread)) {
      throw refusal("repeated-loop", concat(named(thread), " is launched twice"), call.origin);
    }
    stage.leaves.insert(stage.leaves.begin(), thread);
    stage.axes.push_back(thread);
    edit.marks(thread) = {.axis = thread, .thread = thread, .origin = call.origin};
  }
  edit.commit();
}

void set_loop_kind(const Call& call, const Axis& axis, ir::LoopKind kind) {
  Edit edit(call);
  if (kind == ir::LoopKind::Vectorized) {
    refuse_time_axis(call, edit.leaf(axis), "vectorized");
    if (edit.leaf(axis).kind == AxisKind::Reduce) {
      throw refusal("parallel-reduction",
                    concat("cannot vectorize ", named(axis), ", whose iterations fold into one element"), call.origin,
                    "vectorize a spatial loop, or rfactor this one first");
    }
  }
  AxisMarks& marks = edit.decide(axis);
  marks.kind = kind;
  marks.intrinsic = nullptr;
  edit.commit();
}

void pragma(const Call& call, const Axis& axis, Pragma pragma) {
  if (pragma.key == "unroll" || pragma.key == "vectorize") {
    set_loop_kind(call, axis, pragma.key == "unroll" ? ir::LoopKind::Unrolled : ir::LoopKind::Vectorized);
    return;
  }
  Edit edit(call);
  edit.marks(edit.leaf(axis)).pragmas.push_back(std::move(pragma));
  edit.commit();
}

void tensorize(const Call& call, const Axis& axis, std::shared_ptr<const Intrinsic> intrinsic) {
  Edit edit(call);
  AxisMarks& marks = edit.decide(axis);
  marks.kind = ir::LoopKind::Serial;
  marks.intrinsic = std::move(intrinsic);
  edit.commit();
}

void storage_align(const Call& call, const Axis& axis, int64_t factor, int64_t offset) {
  Edit edit(call);
  AxisMarks& marks = edit.marks(axis);
  marks.align_factor = factor;
  marks.align_offset = offset;
  edit.commit();
}

void prefetch(const Call& call, const Tensor& tensor, const Axis& axis) {
  Edit edit(call);
  edit.stage.prefetches.push_back({tensor.buffer(), edit.leaf(axis), call.origin});
  edit.commit();
}

void double_buffer(const Call& call) {
  Edit edit(call);
  if (edit.stage.is_output) {
    throw refusal("output-block", concat("the output ", quote(edit.stage.name()), " cannot have two buffers"),
                  call.origin);
  }
  edit.stage.double_buffer = call.origin;
  edit.commit();
}

void set_scope(const Call& call, std::string scope) {
  check_scope(scope, call.origin);
  Edit edit(call);
  edit.stage.scope = std::move(scope);
  edit.commit();
}

void set_store_predicate(const Call& call, const Expr& predicate) {
  if (predicate.type() != ir::kBool) {
    throw refusal("type-mismatch",
                  concat("a store predicate must be a bool, and ", predicate, " is ", predicate.type()), call.origin);
  }
  Edit edit(call);
  edit.stage.store_predicate = ir::with_origin(predicate, call.origin);
  edit.commit();
}

void compute_at(const Call& call, StageId parent, const Axis& axis) {
  const Stage& stage = call.schedule[call.stage];
  if (stage.group && !call.schedule.is_in(parent, *stage.group)) {
    throw refusal(
        "different-scopes",
        concat(quote(stage.name()), " is in a group that ", quote(call.schedule[parent].name()), " is not in"),
        call.origin, "attach it to a stage of its group, or attach the whole group");
  }
  find_leaf(call.schedule, parent, axis, call.origin);
  attach(call, {Attachment::Kind::At, parent, axis, call.origin});
}

void compute_inline(const Call& call) { attach(call, {.kind = Attachment::Kind::Inline, .origin = call.origin}); }

void compute_root(const Call& call) { attach(call, {.origin = call.origin}); }

}  // namespace heddle::te
