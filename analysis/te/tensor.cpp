#include "analysis/te/tensor.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/extreme.h"
#include "analysis/ir/visit.h"

namespace heddle::te {

Axis make_axis(std::string name, ir::Range domain, Origin origin) {
  return {ir::Var(std::move(name), domain.extent.type(), origin), std::move(domain)};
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
  Operation op{std::move(definition)};
  std::vector<ir::Expr> shape;
  for (const Axis& axis : op.axes) shape.push_back(axis.domain.extent);
  for (const ir::Expr& value : op.values) {
    const std::string name = op.values.size() == 1 ? op.name : concat(op.name, ".v", op.outputs.size());
    op.outputs.emplace_back(ir::BufferInfo{.name = name, .type = value.type(), .shape = shape, .origin = op.origin});
  }
  const auto add_input = [&](const ir::Expr& part) {
    const auto found = part.is(ir::Op::Load) ? tensors_.find(part.buffer()) : tensors_.end();
    if (found != tensors_.end() && std::find(op.inputs.begin(), op.inputs.end(), found->second) == op.inputs.end()) {
      op.inputs.push_back(found->second);
    }
  };
  for (const ir::Expr& value : op.values) ir::walk(value, add_input);
  if (op.reduction) {
    for (const ir::Expr& value : op.reduction->init) ir::walk(value, add_input);
    ir::walk(op.reduction->where, add_input);
  }
  return add(std::move(op));
}

const Operation& Graph::add(Operation op) {
  op.number = operations_.size();
  const Operation& added = operations_.emplace_back(std::move(op));
  for (size_t i = 0; i < added.outputs.size(); ++i) tensors_.emplace(added.outputs[i], Tensor{&added, i});
  return added;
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
