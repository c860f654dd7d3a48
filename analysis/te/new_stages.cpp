#include <algorithm>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"
#include "analysis/te/lookup.h"
#include "analysis/te/relations.h"

namespace heddle::te {
namespace {

using ir::Expr;

size_t position_of(const Schedule& schedule, StageId id) {
  return llvm::find(schedule.stages(), id) - schedule.stages().begin();
}

/// "ax0", "ax1", ... over a tensor's shape.
std::vector<Axis> plain_axes(const ir::Buffer& tensor, Origin origin) {
  std::vector<Axis> axes;
  for (const Expr& extent : tensor->shape)
    axes.push_back(make_axis(concat("ax", axes.size()), ir::range_to(extent), origin));
  return axes;
}

std::vector<Tensor> outputs_of(const Operation& op) {
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < op.outputs.size(); ++i) tensors.push_back({&op, i});
  return tensors;
}

/// Adds the stage of `op`, in the group of `neighbour`.
void add_stage(Schedule& schedule, const Operation& op, std::string scope, StageId neighbour, size_t position) {
  Stage stage = plain_stage(op);
  stage.scope = std::move(scope);
  stage.group = schedule[neighbour].group;
  schedule.add(std::move(stage), position);
}

/// Makes the stage read `source` at `indices` in place of computing, with new loops. The source's stage comes first.
void hand_over(Schedule& schedule, StageId id, Operation changed, const Operation& source,
               std::span<const Expr> indices, const std::string& scope) {
  changed.values.clear();
  for (const ir::Buffer& output : source.outputs) changed.values.push_back(ir::load(output, indices, source.origin));
  const Stage plain = plain_stage(schedule.graph().add(std::move(changed)));
  Stage stage = schedule[id];
  stage.op = plain.op;
  stage.axes = plain.axes;
  stage.leaves = plain.leaves;
  stage.relations.clear();
  stage.lost_relation.reset();
  std::erase_if(stage.marks, [&](const AxisMarks& marks) { return !llvm::is_contained(plain.axes, marks.axis); });
  schedule.set(id, std::move(stage));
  add_stage(schedule, source, scope, id, position_of(schedule, id));
}

Operation reading(Operation op, const ir::Buffer& old, const Tensor& cache) {
  const ir::BufferMap buffers{{old, cache.buffer()}};
  map_exprs(op, [&](const Expr& expr) { return ir::replace_buffers(expr, buffers); });
  for (auto* tensors : {&op.scan.init, &op.scan.update, &op.external.inputs}) {
    std::replace_if(
        tensors->begin(), tensors->end(), [&](const Tensor& tensor) { return tensor.buffer() == old; }, cache);
  }
  for (ir::Region& region : op.call.regions) {
    if (region.buffer == old) region.buffer = cache.buffer();
  }
  return op;
}

/// The range of each axis of a stage that is computed whole.
Ranges whole_ranges(const Stage& stage, const arith::Facts& facts) {
  Ranges ranges;
  for (const Axis& axis : stage.op->all_axes()) ranges[axis.var] = axis.domain;
  pass_ranges_down(stage, ranges, facts);
  return ranges;
}

/// Rewrites the operation over the axes that `offsets` gives for some of the stage's loops. Where they overrun, an
/// element is 0, and a term does not count.
void change_axes(Operation& op, const Stage& stage, const Ranges& ranges, ir::VarMap offsets,
                 const arith::Facts& facts) {
  pass_offsets_up(stage, ranges, offsets);
  const ir::VarMap values = values_of(ranges, offsets);
  map_exprs(op, [&](const Expr& expr) { return ir::substitute(expr, values); });
  std::vector<Expr> guards = split_guards(stage, ranges, offsets, facts);
  if (guards.empty()) return;
  if (op.reduction) {
    if (op.reduction->where.defined()) guards.push_back(op.reduction->where);
    op.reduction->where = ir::all_of(guards);
  }
  for (Expr& value : op.reduction ? op.reduction->init : op.values) {
    value = ir::if_then_else(ir::all_of(guards), value, ir::cast(value.type(), 0));
  }
}

/// Gives the changed copy of an operation a name and outputs of its own.
const Operation& add_as_new(Schedule& schedule, Operation op, const std::string& suffix, Origin origin) {
  std::vector<Expr> shape;
  for (const Axis& axis : op.axes) shape.push_back(axis.domain.extent);
  for (ir::Buffer& output : op.outputs) {
    const std::string position = output->name.substr(std::min(op.name.size(), output->name.size()));
    output = ir::Buffer({.name = op.name + suffix + position, .type = output->type, .shape = shape, .origin = origin});
  }
  op.name += suffix;
  op.origin = origin;
  return schedule.graph().add(std::move(op));
}

void check_cached_writer(const Schedule& schedule, const Stage& stage, std::span<const Tensor> tensors, Origin origin) {
  const std::string name = quote(stage.name());
  if (stage.op->kind != OperationKind::Compute && stage.op->kind != OperationKind::IntrinsicCall) {
    throw refusal("invalid-argument", concat("cache_write needs a tensor of te.compute, and ", name, " is not one"),
                  origin);
  }
  const auto is_own = [&](const Tensor& tensor) { return &schedule[schedule.stage_of(*tensor.op, origin)] == &stage; };
  if (tensors.size() != stage.op->outputs.size() || !llvm::all_of(tensors, is_own)) {
    throw refusal("invalid-argument",
                  concat("cache_write needs the ", count_of(std::ssize(stage.op->outputs), "output"), " of ", name,
                         " and no other tensor"),
                  origin);
  }
  for (const Axis& leaf : stage.leaves) {
    if (leaf.kind == AxisKind::Spatial || llvm::is_contained(stage.op->reduce_axes(), leaf)) continue;
    throw Refusal({.rule = "stale-handle",
                   .message = concat("cache_write cannot keep ", quote(leaf.var.name()),
                                     ", which was made of a reduce axis of ", name),
                   .origin = origin,
                   .notes = {{"it was made here", leaf.var.origin()}},
                   .help = "call cache_write first, then split or fuse the reduce axes of the cache"});
  }
}

/// The axis that `rfactor` takes apart, and those of the stage's loops that splits and fuses connect with it.
struct Family {
  std::vector<Axis> roots;
  std::vector<Axis> leaves;
};

Family family_of(const Stage& stage, const Axis& axis) {
  Family family{.roots = roots_of(stage, axis)};
  const auto is_known = [&](const Axis& root) { return llvm::is_contained(family.roots, root); };
  for (size_t known = 0; known != family.roots.size();) {
    known = family.roots.size();
    family.leaves.clear();
    for (const Axis& leaf : stage.leaves) {
      const std::vector<Axis> roots = roots_of(stage, leaf);
      if (llvm::none_of(roots, is_known)) continue;
      family.leaves.push_back(leaf);
      for (const Axis& root : roots) {
        if (!is_known(root)) family.roots.push_back(root);
      }
    }
  }
  return family;
}

void check_factorable(const Stage& stage, const Axis& axis, const Family& family, Origin origin) {
  const auto refuse = [&](const std::string& why) {
    throw refusal("not-factorable",
                  concat("cannot factor ", quote(axis.var.name()), " out of ", quote(stage.name()), ": ", why), origin);
  };
  if (axis.kind != AxisKind::Reduce || !stage.op->reduction) refuse("it is not a reduce axis of te.compute");
  for (const Axis& root : family.roots) {
    const auto depends = [&](const Axis& other) { return ir::uses(root.domain.extent, other.var); };
    if (root.kind != AxisKind::Reduce) refuse(concat("it was fused with the spatial axis ", quote(root.var.name())));
    if (!ir::is_pure(root.domain.extent) || llvm::any_of(stage.axes, depends)) {
      refuse(concat("the extent of ", quote(root.var.name()), " is not the same for all elements"));
    }
  }
}

}  // namespace

Tensor cache_read(Schedule& schedule, const Tensor& tensor, const std::string& scope,
                  std::span<const Operation* const> readers, Origin origin) {
  check_scope(scope, origin);
  const ir::Buffer& source = tensor.buffer();
  const StageId producer = schedule.stage_of(*tensor.op, origin);
  std::vector<StageId> consumers;
  for (const Operation* reader : readers) {
    const Stage& stage = schedule[consumers.emplace_back(schedule.stage_of(*reader, origin))];
    if (llvm::count(consumers, consumers.back()) > 1) {
      throw refusal("invalid-argument", concat(quote(stage.name()), " is among the readers twice"), origin);
    }
    if (llvm::any_of(stage.op->inputs, [&](const Tensor& input) { return input.buffer() == source; })) continue;
    const std::string inputs = join(stage.op->inputs, ", ", [](const Tensor& input) { return input.buffer()->name; });
    throw refusal("unknown-buffer", concat(quote(stage.name()), " does not read ", quote(source->name)), origin,
                  inputs.empty() ? "" : concat("it now reads ", inputs));
  }
  std::string stem = source->name;
  while (llvm::any_of(schedule.stages(), [&](StageId id) { return schedule[id].name() == concat(stem, ".", scope); })) {
    stem += ".d";
  }
  Definition copy{.name = concat(stem, ".", scope), .axes = plain_axes(source, origin), .origin = origin};
  copy.values = {ir::load(source, variables_of(copy.axes), origin)};
  const Tensor cache{&schedule.graph().compute(std::move(copy))};
  for (const StageId id : consumers) {
    Stage stage = schedule[id];
    stage.op = &schedule.graph().add(reading(*stage.op, source, cache));
    schedule.set(id, std::move(stage));
  }
  add_stage(schedule, *cache.op, scope, producer, position_of(schedule, producer) + 1);
  return cache;
}

std::vector<Tensor> cache_write(Schedule& schedule, std::span<const Tensor> tensors, const std::string& scope,
                                Origin origin) {
  check_scope(scope, origin);
  if (tensors.empty()) throw refusal("invalid-argument", "cache_write needs a tensor", origin);
  const StageId id = schedule.stage_of(*tensors[0].op, origin);
  const Stage stage = schedule[id];
  check_cached_writer(schedule, schedule[id], tensors, origin);
  const arith::Facts facts = facts_of(schedule);
  const Ranges ranges = whole_ranges(stage, facts);

  // The cache has a dimension for each spatial loop, in their order.
  std::vector<Axis> dimensions = stage.leaves;
  std::erase_if(dimensions, [](const Axis& leaf) { return leaf.kind != AxisKind::Spatial; });
  llvm::copy_if(stage.op->axes, std::back_inserter(dimensions),
                [](const Axis& axis) { return axis.kind == AxisKind::Opaque; });
  ir::VarMap from_axes;
  for (const Axis& axis : stage.op->axes) from_axes[axis.var] = axis.var;
  pass_offsets_down(stage, ranges, from_axes);
  Operation cache = *stage.op;
  cache.axes.clear();
  ir::VarMap offsets;
  std::vector<Expr> indices;
  for (const Axis& leaf : dimensions) {
    cache.axes.push_back(make_axis(leaf.var.name() + ".c", ranges.at(leaf.var), origin, leaf.kind));
    offsets[leaf.var] = cache.axes.back().var;
    indices.push_back(from_axes.at(leaf.var));
  }
  change_axes(cache, stage, ranges, std::move(offsets), facts);
  const Operation& added = add_as_new(schedule, std::move(cache), "." + scope, origin);

  Operation copy = *stage.op;
  copy.kind = OperationKind::Compute;
  copy.reduction.reset();
  copy.call = {};
  for (Axis& axis : copy.axes) axis.kind = AxisKind::Spatial;
  hand_over(schedule, id, std::move(copy), added, indices, scope);
  return outputs_of(added);
}

std::vector<Tensor> rfactor(Schedule& schedule, const Tensor& tensor, const Axis& axis, int64_t factor_axis,
                            Origin origin) {
  const StageId id = schedule.stage_of(*tensor.op, origin);
  const Stage stage = schedule[id];
  const Axis factored = stage.leaves[find_leaf(schedule, id, axis, origin)];
  const Family family = family_of(stage, factored);
  check_factorable(stage, factored, family, origin);
  const int64_t rank = std::ssize(stage.op->axes);
  const int64_t position = factor_axis < 0 ? factor_axis + rank + 1 : factor_axis;
  if (position < 0 || position > rank) {
    throw refusal("invalid-argument",
                  concat("factor_axis is ", factor_axis, ", and must be from ", -rank - 1, " to ", rank), origin);
  }
  const arith::Facts facts = facts_of(schedule);
  const Ranges ranges = whole_ranges(stage, facts);
  const ir::Range parts = ir::range_to(ranges.at(factored.var).extent);

  Operation partial = *stage.op;
  partial.reduction->init.clear();
  std::vector<Axis>& folded = partial.reduction->axes;
  std::erase_if(folded, [&](const Axis& root) { return llvm::is_contained(family.roots, root); });
  ir::VarMap offsets;
  for (const Axis& leaf : family.leaves) offsets[leaf.var] = leaf.var;
  change_axes(partial, stage, ranges, std::move(offsets), facts);
  for (const Axis& leaf : family.leaves) {
    if (leaf != factored) folded.push_back({leaf.var, ranges.at(leaf.var), AxisKind::Reduce});
  }
  partial.axes.insert(partial.axes.begin() + position, {factored.var, parts});
  const Operation& added = add_as_new(schedule, std::move(partial), ".rf", origin);

  Operation total = *stage.op;
  total.axes = plain_axes(total.outputs[0], origin);
  ir::VarMap renamed;
  for (size_t dim = 0; dim < total.axes.size(); ++dim) renamed[stage.op->axes[dim].var] = total.axes[dim].var;
  map_exprs(total, [&](const Expr& expr) { return ir::substitute(expr, renamed); });
  total.reduction->axes = {make_axis(factored.var.name() + ".v", parts, origin, AxisKind::Reduce)};
  total.reduction->where = {};
  std::vector<Expr> indices = variables_of(total.axes);
  indices.insert(indices.begin() + position, total.reduction->axes[0].var);
  hand_over(schedule, id, std::move(total), added, indices, "");
  for (const Relation& relation : stage.relations) {
    const std::vector<Axis> roots = roots_of(stage, relation.whole);
    if (!roots.empty() && llvm::is_contained(family.roots, roots.front())) continue;
    const StageId made = schedule.stage_of(added, origin);
    Stage marked = schedule[made];
    marked.lost_relation = relation.origin;
    schedule.set(made, std::move(marked));
  }
  return outputs_of(added);
}

}  // namespace heddle::te
