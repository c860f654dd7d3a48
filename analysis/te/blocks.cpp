#include "analysis/te/blocks.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/access/regions.h"
#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::te {
namespace {

using ir::Expr;

/// A block without a body. `iterators` gets the iterator that stands for each axis.
ir::Block open_block(const Operation& op, Part part, const ir::VarMap& values, ir::VarMap& iterators) {
  ir::Block block{.label = ir::Label(part == Part::Init ? op.name + "_init" : op.name), .origin = op.origin};
  for (const Axis& axis : part == Part::Init ? op.axes : op.all_axes()) {
    const ir::Var var("v_" + axis.var.name(), axis.var.type(), axis.var.origin());
    const ir::IterKind kind = axis.kind == AxisKind::Reduce ? ir::IterKind::Reduce : ir::IterKind::Spatial;
    block.iters.push_back({var, kind, arith::simplify(ir::substitute(axis.domain, iterators)),
                           ir::cast(var.type(), values.at(axis.var))});
    iterators[axis.var] = var;
  }
  return block;
}

ir::Stmt store_all(const Operation& op, std::span<const Expr> values) {
  std::vector<ir::Stmt> stores;
  for (size_t i = 0; i < values.size(); ++i) {
    stores.emplace_back(
        ir::Store{op.outputs[i], variables_of(op.axes), ir::cast(op.outputs[i]->type, values[i]), op.origin});
  }
  return ir::sequence(stores);
}

/// With `names_terms`, a reducer that is more than one operator gets its terms through lets, which show where the terms
/// end and the reducer begins.
ir::Stmt update_of(const Operation& op, bool names_terms) {
  const Reducer& reducer = op.reduction->reducer;
  const auto is_variable = [](const Expr& operand) { return operand.is(ir::Op::Var); };
  const bool is_plain = reducer.results.size() == 1 && ir::is_binary(reducer.results[0].op()) &&
                        !reducer.results[0].is(ir::Op::Sub) && llvm::all_of(reducer.results[0].operands(), is_variable);
  std::vector<Expr> terms = op.values;
  const size_t lets = names_terms && !is_plain ? terms.size() : 0;
  for (size_t i = 0; i < lets; ++i) terms[i] = ir::Var(reducer.right[i].name(), terms[i].type(), op.origin);
  ir::Stmt step = fold_step(reducer, op.outputs, variables_of(op.axes), terms, op.origin);
  for (size_t i = lets; i-- > 0;) step = ir::Let{terms[i].var(), op.values[i], step, op.origin};
  return op.reduction->where.defined() ? ir::guarded(op.reduction->where, step, op.reduction->origin) : step;
}

/// The buffer with `values` in its shape, strides and offset. A variable that they lack is added to them, as a new one.
ir::Buffer renewed(const ir::Buffer& buffer, ir::VarMap& values) {
  ir::BufferInfo info = *buffer;
  const auto renew = [&](Expr& expr) {
    if (expr.is(ir::Op::Var)) values.try_emplace(expr.var(), expr.var().fresh());
    expr = ir::substitute(expr, values);
  };
  llvm::for_each(info.shape, renew);
  llvm::for_each(info.strides, renew);
  renew(info.elem_offset);
  return ir::Buffer(std::move(info));
}

/// That part of the intrinsic's operation as a loop nest, over buffers of its own. It has no body if it differs from
/// call to call, since a description refers to nothing outside itself.
ir::Description describe(const Tile& tile, Part part, size_t first) {
  const Operation& op = *tile.intrinsic->op;
  ir::Description description{.intrinsic = tile.intrinsic->name};
  if (op.kind != OperationKind::Compute) return description;
  ir::VarMap values = tile.arguments;
  ir::BufferMap buffers;
  for (size_t i = first; i < tile.regions.size(); ++i) {
    const ir::Buffer& tensor = i < op.inputs.size() ? op.inputs[i].buffer() : op.outputs[i - op.inputs.size()];
    description.buffers.push_back(buffers[tensor] = renewed(tensor, values));
  }
  const std::vector<Axis> axes = part == Part::Init ? op.axes : op.all_axes();
  ir::VarMap loops;
  for (const Axis& axis : axes) loops[axis.var] = axis.var.fresh();
  ir::Block block = make_block(op, part, loops);
  access::Regions regions = access::infer_regions(block);
  block.reads = std::move(regions.reads);
  block.writes = std::move(regions.writes);
  ir::Stmt body = std::move(block);
  for (const Axis& axis : llvm::reverse(axes)) {
    body = ir::For{.var = loops.at(axis.var).var(),
                   .range = ir::substitute(axis.domain, loops),
                   .body = body,
                   .origin = op.origin};
  }
  body = ir::replace_buffers(ir::substitute(body, values), buffers);
  const auto varies = [&](const ir::Buffer& buffer) { return ir::uses_any(ir::product(buffer->shape), tile.loops); };
  if (llvm::none_of(description.buffers, varies) &&
      llvm::none_of(tile.loops, [&](const ir::Var& var) { return ir::uses(body, var); })) {
    description.body = body;
  }
  return description;
}

/// The region over the block's iterators, where it starts at their values.
ir::Region over_iterators(ir::Region region, const ir::Block& block) {
  for (ir::Range& range : region.ranges) {
    const auto found =
        llvm::find_if(block.iters, [&](const ir::BlockIter& iter) { return equal(iter.value, range.min); });
    if (found != block.iters.end() && !range.min.as_int()) range.min = found->var;
  }
  return region;
}

}  // namespace

ir::Block make_block(const Operation& op, Part part, const ir::VarMap& values) {
  ir::VarMap iterators;
  ir::Block block = open_block(op, part, values, iterators);
  if (!op.reduction) {
    block.body = ir::substitute(store_all(op, op.values), iterators);
    return block;
  }
  const Reduction& reduction = *op.reduction;
  const ir::Stmt init =
      ir::substitute(store_all(op, reduction.init.empty() ? reduction.reducer.identities : reduction.init), iterators);
  block.body = part == Part::Init ? init : ir::substitute(update_of(op, part == Part::Whole), iterators);
  if (part == Part::Whole) block.init = init;
  return block;
}

ir::Block make_block(const Operation& op, Part part, const Tile& tile) {
  const Intrinsic& intrinsic = *tile.intrinsic;
  ir::VarMap iterators;
  ir::Block block = open_block(op, part, tile.corner, iterators);
  const size_t inputs = intrinsic.op->inputs.size();
  const size_t first = part == Part::Init ? inputs : 0;
  ir::VarMap values = tile.arguments;
  ir::BufferMap views;
  for (size_t i = first; i < tile.regions.size(); ++i) {
    const ir::Region source = over_iterators(tile.regions[i], block);
    block.matches.push_back({views[intrinsic.buffers[i]] = renewed(intrinsic.buffers[i], values), source});
    if (i >= inputs) block.writes.push_back(source);
    if (i < inputs || part == Part::Update) block.reads.push_back(source);
  }
  const ir::Stmt& code = part == Part::Whole ? intrinsic.body : part == Part::Init ? intrinsic.reset : intrinsic.update;
  block.body = ir::replace_buffers(ir::substitute(ir::duplicate(code), values), views);
  block.origin = tile.origin;
  if (ir::Description description = describe(tile, part, first); description.body.defined()) {
    block.description = std::make_shared<const ir::Description>(std::move(description));
  }
  return block;
}

}  // namespace heddle::te
