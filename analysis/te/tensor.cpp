#include "analysis/te/tensor.h"

#include <unordered_set>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/extreme.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"
#include "analysis/te/refusal.h"

namespace heddle::te {
namespace {

void add_output(Operation& op, size_t count, ir::Type type, std::vector<ir::Expr> shape) {
  const std::string name = count == 1 ? op.name : concat(op.name, ".v", op.outputs.size());
  op.outputs.emplace_back(ir::BufferInfo{.name = name, .type = type, .shape = std::move(shape), .origin = op.origin});
}

void require(bool holds, const Operation& op, std::string message) {
  if (!holds) throw refusal("invalid-argument", std::move(message), op.origin);
}

bool differ(const ir::Expr& a, const ir::Expr& b) { return arith::evidently(ir::ne(a, b)); }

/// Requires one type and, from dimension `first` on, one shape.
void require_alike(const Operation& op, const ir::Buffer& a, const ir::Buffer& b, size_t first) {
  const std::string both = concat(quote(a->name), " and ", quote(b->name));
  require(a->type == b->type, op, concat(both, " must have one type, and have ", a->type, " and ", b->type));
  bool same = a->shape.size() == b->shape.size();
  for (size_t dim = first; same && dim < a->shape.size(); ++dim) same = !differ(a->shape[dim], b->shape[dim]);
  require(
      same, op,
      concat("the shapes of ", both, " do not agree: (", join(a->shape, ", "), ") and (", join(b->shape, ", "), ")"));
}

}  // namespace

std::vector<Axis> Operation::all_axes() const {
  std::vector<Axis> all = axes;
  all.insert(all.end(), reduce_axes().begin(), reduce_axes().end());
  return all;
}

Axis make_axis(std::string name, ir::Range domain, Origin origin, AxisKind kind) {
  return {ir::Var(std::move(name), domain.extent.type(), origin), std::move(domain), kind};
}

std::vector<ir::Expr> variables_of(std::span<const Axis> axes) {
  std::vector<ir::Expr> vars;
  for (const Axis& axis : axes) vars.emplace_back(axis.var);
  return vars;
}

std::optional<Reducer> plain_reducer(ir::Op op, ir::Type type) {
  const ir::Var left("x", type);
  const ir::Var right("y", type);
  const ir::Expr identity = op == ir::Op::Add ? ir::cast(type, 0) : ir::extreme_value(type, op == ir::Op::Min);
  if (!identity.defined()) return {};
  return Reducer{{left}, {right}, {ir::binary(op, left, right)}, {identity}};
}

Tensor Graph::placeholder(std::string name, std::vector<ir::Expr> shape, ir::Type type, Origin origin) {
  Operation op{{.name = name, .origin = origin}};
  op.outputs.emplace_back(
      ir::BufferInfo{.name = std::move(name), .type = type, .shape = std::move(shape), .origin = origin});
  return {&add(std::move(op))};
}

const Operation& Graph::compute(Definition definition) {
  Operation op{std::move(definition), OperationKind::Compute};
  std::vector<ir::Expr> shape;
  for (const Axis& axis : op.axes) shape.push_back(axis.domain.extent);
  for (const ir::Expr& value : op.values) add_output(op, op.values.size(), value.type(), shape);
  return add(std::move(op));
}

const Operation& Graph::scan(Definition head, Scan scan) {
  Operation op{std::move(head), OperationKind::Scan};
  const size_t count = scan.state.size();
  require(count > 0 && scan.init.size() == count && scan.update.size() == count, op,
          "a scan needs one init and one update for each state");
  for (size_t i = 0; i < count; ++i) {
    const ir::Buffer& state = scan.state[i].buffer();
    require(scan.state[i].op->is_placeholder() && !state->shape.empty(), op,
            concat("the state ", quote(state->name), " must be a placeholder whose first dimension is time"));
    require_alike(op, state, scan.update[i].buffer(), 0);
    require_alike(op, state, scan.init[i].buffer(), 1);
    require(!differ(scan.init[i].buffer()->shape[0], scan.init[0].buffer()->shape[0]) &&
                !differ(state->shape[0], scan.state[0].buffer()->shape[0]),
            op, "the states of a scan must have the same steps");
    add_output(op, count, state->type, state->shape);
  }
  const ir::Expr& first = scan.init[0].buffer()->shape[0];
  const ir::Expr steps = arith::simplify(scan.update[0].buffer()->shape[0] - first);
  op.axes = {make_axis(op.name + ".idx", {ir::cast(steps.type(), first), steps}, op.origin, AxisKind::Ordered)};
  op.scan = std::move(scan);
  return add(std::move(op));
}

const Operation& Graph::external(Definition head, Extern external) {
  Operation op{std::move(head), OperationKind::Extern};
  const size_t inputs = external.inputs.size();
  require(external.buffers.size() > inputs, op, "an extern operation needs a buffer for each input, and an output");
  for (size_t i = 0; i < inputs; ++i) require_alike(op, external.inputs[i].buffer(), external.buffers[i], 0);
  for (const ir::Buffer& output : std::span(external.buffers).subspan(inputs)) {
    add_output(op, external.buffers.size() - inputs, output->type, output->shape);
  }
  op.external = std::move(external);
  return add(std::move(op));
}

const Operation& Graph::call(Definition head, std::span<const ir::Expr> shape, IntrinsicCall call) {
  Operation op{std::move(head), OperationKind::IntrinsicCall};
  const Intrinsic& intrinsic = *call.intrinsic;
  require(call.regions.size() == intrinsic.op->inputs.size() && call.scalars.size() == intrinsic.scalars.size(), op,
          concat(quote(intrinsic.name), " takes ", count_of(std::ssize(intrinsic.op->inputs), "tensor"), " and ",
                 count_of(std::ssize(intrinsic.scalars), "scalar")));
  for (const ir::Region& region : call.regions) {
    require(region.ranges.size() == region.buffer->shape.size(), op,
            concat("the slice of ", quote(region.buffer->name), " needs a range for each dimension"));
  }
  for (size_t dim = op.axes.size(), number = 0; dim < shape.size(); ++dim, ++number) {
    op.axes.push_back(make_axis(concat("ax", number), ir::range_to(shape[dim]), op.origin, AxisKind::Opaque));
  }
  for (const ir::Buffer& output : intrinsic.op->outputs) {
    add_output(op, intrinsic.op->outputs.size(), output->type, {shape.begin(), shape.end()});
  }
  op.call = std::move(call);
  return add(std::move(op));
}

const Operation& Graph::add(Operation op) {
  for (Axis& axis : op.reduction ? op.reduction->axes : op.call.reduce_axes) axis.kind = AxisKind::Reduce;
  op.inputs.clear();
  for_each_read(op, [&](const ir::Region& region) {
    const auto found = store_->tensors.find(region.buffer);
    if (found != store_->tensors.end() && !llvm::is_contained(op.inputs, found->second)) {
      op.inputs.push_back(found->second);
    }
  });
  op.number = store_->operations.size();
  const Operation& added = store_->operations.emplace_back(std::move(op));
  for (size_t i = 0; i < added.outputs.size(); ++i) store_->tensors.emplace(added.outputs[i], Tensor{&added, i});
  return added;
}

void for_each_read(const Operation& op, llvm::function_ref<void(const ir::Region&)> visit) {
  const auto visit_loads = [&](const ir::Expr& root) {
    ir::walk(root, [&](const ir::Expr& part) {
      if (part.is(ir::Op::Load)) visit(ir::point_region(part.buffer(), part.operands()));
    });
  };
  for (const ir::Expr& value : op.values) visit_loads(value);
  if (op.reduction) {
    for (const ir::Expr& value : op.reduction->init) visit_loads(value);
    visit_loads(op.reduction->where);
    llvm::for_each(op.reduction->reducer.results, visit_loads);
    llvm::for_each(op.reduction->reducer.identities, visit_loads);
  }
  for (const Axis& axis : op.reduce_axes()) {
    visit_loads(axis.domain.min);
    visit_loads(axis.domain.extent);
  }
  for (const auto* tensors : {&op.scan.init, &op.scan.update, &op.external.inputs}) {
    for (const Tensor& tensor : *tensors) visit(ir::whole_region(tensor.buffer()));
  }
  for (const ir::Region& region : op.call.regions) visit(region);
  for (const ir::Expr& scalar : op.call.scalars) visit_loads(scalar);
}

void map_exprs(Operation& op, llvm::function_ref<ir::Expr(const ir::Expr&)> rewrite) {
  const auto change = [&](ir::Expr& expr) {
    if (expr.defined()) expr = rewrite(expr);
  };
  const auto change_range = [&](ir::Range& range) {
    change(range.min);
    change(range.extent);
  };
  llvm::for_each(op.values, change);
  if (op.reduction) {
    llvm::for_each(op.reduction->init, change);
    llvm::for_each(op.reduction->reducer.results, change);
    llvm::for_each(op.reduction->reducer.identities, change);
    change(op.reduction->where);
  }
  for (Axis& axis : op.reduction ? op.reduction->axes : op.call.reduce_axes) change_range(axis.domain);
  for (ir::Region& region : op.call.regions) llvm::for_each(region.ranges, change_range);
  llvm::for_each(op.call.scalars, change);
}

bool has_global_variables(const ir::Stmt& body) {
  return ir::contains(body, [](const ir::Stmt& stmt) {
    const auto* allocation = stmt.as<ir::Allocate>();
    return stmt.as<ir::Let>() != nullptr || (allocation != nullptr && allocation->buffer->scope == "global");
  });
}

ir::Stmt fold_step(const Reducer& reducer, std::span<const ir::Buffer> accumulators, std::span<const ir::Expr> indices,
                   std::span<const ir::Expr> terms, Origin origin) {
  const size_t count = accumulators.size();
  const auto store = [&](size_t i, const ir::Expr& value) {
    return ir::Store{accumulators[i], {indices.begin(), indices.end()}, value, origin};
  };
  ir::VarMap operands;
  for (size_t i = 0; i < count; ++i) {
    operands[reducer.left[i]] = ir::load(accumulators[i], indices, origin);
    operands[reducer.right[i]] = terms[i];
  }
  const std::vector<ir::Expr> results = ir::substitute(reducer.results, operands);
  if (count == 1) return store(0, results[0]);
  // Each result may read every accumulator, so all are computed before any is stored.
  std::vector<ir::Var> held;
  std::vector<ir::Stmt> stores;
  for (size_t i = 0; i < count; ++i) {
    held.emplace_back("v_" + accumulators[i]->name, results[i].type(), origin);
    stores.emplace_back(store(i, held[i]));
  }
  ir::Stmt body = ir::sequence(stores);
  for (size_t i = count; i-- > 0;) body = ir::Let{held[i], results[i], body, origin};
  return body;
}

std::vector<const Operation*> operations_of(std::span<const Tensor> tensors) {
  std::vector<const Operation*> order;
  std::unordered_set<const Operation*> seen;
  std::vector<std::pair<const Operation*, size_t>> path;
  const auto visit = [&](const Operation* op) {
    if (seen.insert(op).second) path.emplace_back(op, 0);
  };
  for (const Tensor& tensor : tensors) {
    visit(tensor.op);
    while (!path.empty()) {
      const Operation* op = path.back().first;
      if (const size_t next = path.back().second++; next < op->inputs.size()) {
        visit(op->inputs[next].op);
      } else {
        order.push_back(op);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace heddle::te
