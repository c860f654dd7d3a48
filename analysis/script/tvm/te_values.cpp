#include "analysis/script/tvm/te_values.h"

#include <array>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/script/python/containers.h"
#include "analysis/te/library.h"

namespace heddle::tvm {
namespace {

using python::BinaryOp;
using python::CompareOp;

struct TensorOperator {
  BinaryOp written;
  ir::Op op;
  std::string_view name;
};

constexpr std::array kTensorOperators = std::to_array<TensorOperator>({
    {BinaryOp::Add, ir::Op::Add, "T_add"},
    {BinaryOp::Sub, ir::Op::Sub, "T_subtract"},
    {BinaryOp::Mul, ir::Op::Mul, "T_multiply"},
    {BinaryOp::Div, ir::Op::Div, "T_divide"},
});

std::optional<Value> identity(CompareOp how, bool same) {
  if (how != CompareOp::Eq && how != CompareOp::NotEq) return {};
  return Value::boolean(same == (how == CompareOp::Eq));
}

Value wrap_axes(Interpreter& vm, const std::vector<te::Axis>& axes, bool reduce) {
  Values values;
  for (const te::Axis& axis : axes) values.emplace_back(vm.make<AxisValue>(axis, reduce));
  return vm.list(std::move(values));
}

}  // namespace

ir::Expr TensorValue::to_expr(Interpreter& vm) const {
  const ir::Buffer& buffer = tensor.buffer();
  if (indices.size() == buffer->shape.size()) return ir::load(buffer, indices, vm.origin());
  mistake(vm, "type-mismatch",
          concat(quote(buffer->name), " has ", count_of(std::ssize(buffer->shape), "dimension"), ", but is indexed in ",
                 indices.size()));
}

Value TensorValue::indexed(Interpreter& vm, const Values& more) const {
  return attempt(vm, [&]() -> Value {
    std::vector<ir::Expr> all = indices;
    for (const Value index : more) {
      // TVM takes any expression here, and may fail only when it builds.
      if (index.as<ExprValue>() != nullptr && tvm::to_expr(vm, index).type().is_float()) {
        unmodelled(vm, "an index that is a float");
      }
      all.push_back(to_integer(vm, index, "an index"));
    }
    const bool is_slice = all.size() < tensor.buffer()->shape.size();
    auto* result = vm.make<TensorValue>(tensor, std::move(all));
    return is_slice ? result : wrap(vm, result->to_expr(vm));
  });
}

std::optional<Value> TensorValue::get_attribute(Interpreter& vm, std::string_view name) {
  const ir::Buffer& buffer = tensor.buffer();
  if (name == "dtype") return vm.string(to_string(buffer->type));
  if (!indices.empty()) return opaque_attribute(vm, *this, name);
  if (name == "shape") return wrap_all(vm, buffer->shape);
  if (name == "ndim") return Value::integer(std::ssize(buffer->shape));
  if (name == "name") return vm.string(buffer->name);
  if (name == "op") return vm.make<OperationValue>(*tensor.op);
  if (name == "value_index") return Value::integer(static_cast<int64_t>(tensor.index));
  return opaque_attribute(vm, *this, name);
}

std::optional<Value> TensorValue::get_item(Interpreter& vm, Value index) {
  const auto* tuple = index.as<python::Tuple>();
  return indexed(vm, tuple != nullptr ? tuple->items() : Values{index});
}

std::optional<Value> TensorValue::call(python::Call& call) { return indexed(call.vm, call.values()); }

std::optional<Value> TensorValue::binary(Interpreter& vm, BinaryOp op, Value other, bool reflected) {
  if (!indices.empty()) return Operand::binary(vm, op, other, reflected);
  for (const TensorOperator& row : kTensorOperators) {
    if (row.written != op) continue;
    return attempt(vm, [&] { return combine_tensors(vm, row.op, reflected ? other : this, reflected ? this : other); });
  }
  return {};
}

std::optional<Value> TensorValue::unary(Interpreter& vm, python::UnaryOp op) {
  if (op != python::UnaryOp::Minus) return {};
  return binary(vm, BinaryOp::Mul, Value::integer(-1), false);
}

std::optional<Value> TensorValue::compare(Interpreter& vm, CompareOp op, Value other) {
  if (tensor.buffer()->shape.empty() || !indices.empty()) return Operand::compare(vm, op, other);
  const te::Tensor* right = as_tensor(other);
  return right != nullptr ? identity(op, tensor == *right) : std::nullopt;
}

std::optional<std::string> TensorValue::key(Interpreter&) {
  if (!indices.empty()) return {};
  return concat("tensor:", tensor.op->number, ":", tensor.index);
}

std::optional<Value> OperationValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (name == "name") return vm.string(op.name);
  if (name == "tag" && !op.tag.empty()) return vm.string(op.tag);  // Else a te.tag_scope may have given one.
  if (name == "num_outputs") return Value::integer(std::ssize(op.outputs));
  if (name == "input_tensors") {
    Values inputs;
    for (const te::Tensor& input : op.inputs) inputs.push_back(wrap(vm, input));
    return vm.list(std::move(inputs));
  }
  if (name == "axis" && !op.is_placeholder()) return wrap_axes(vm, op.axes, false);
  if (name == "reduce_axis" && !op.is_placeholder()) {
    return op.reduction ? wrap_axes(vm, op.reduction->axes, true) : vm.list({});
  }
  if (name != "output") return opaque_attribute(vm, *this, name);
  return vm.function("output", [this](python::Call& call) {
    return attempt(call.vm, [&] {
      const int64_t index = Invocation(call, "output(index)", "output").integer("index");
      if (index >= 0 && index < std::ssize(op.outputs))
        return wrap(call.vm, te::Tensor{&op, static_cast<size_t>(index)});
      mistake(call.vm, "invalid-argument", concat(quote(op.name), " has no output ", index));
    });
  });
}

std::optional<Value> OperationValue::compare(Interpreter&, CompareOp how, Value other) {
  const auto* right = other.as<OperationValue>();
  return right != nullptr ? identity(how, &op == &right->op) : std::nullopt;
}

std::optional<std::string> OperationValue::key(Interpreter&) { return concat("operation:", op.number); }

std::optional<Value> AxisValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (name == "var") return wrap(vm, axis.var);
  if (name == "dom") return wrap(vm, axis.domain);
  if (name == "dtype" || name == "astype") return vm.make<ExprValue>(axis.var)->get_attribute(vm, name);
  return opaque_attribute(vm, *this, name);
}

ir::Expr ReductionValue::to_expr(Interpreter& vm) const {
  mistake(vm, "invalid-argument", "a reduction must be the whole value of a te.compute", {},
          "give the reduction a te.compute of its own, and read that tensor here");
}

std::optional<Value> ReductionValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (name == "dtype") return vm.string(to_string(whole->terms[index].type()));
  if (name != "astype") return opaque_attribute(vm, *this, name);
  return vm.function("astype", [this](python::Call& call) {
    return attempt(call.vm, [&]() -> Value {
      const ir::Type type = Invocation(call, "astype(dtype, span=)", "astype").type("dtype");
      return type == whole->terms[index].type() ? this : wrap(call.vm, to_expr(call.vm));
    });
  });
}

Value wrap(Interpreter& vm, const te::Tensor& tensor) { return vm.make<TensorValue>(tensor); }

const te::Tensor* as_tensor(Value value) {
  const auto* tensor = value.as<TensorValue>();
  return tensor != nullptr && tensor->indices.empty() ? &tensor->tensor : nullptr;
}

bool has_dimensions(Value value) { return as_tensor(value) != nullptr && !as_tensor(value)->buffer()->shape.empty(); }

Value combine_tensors(Interpreter& vm, ir::Op op, Value a, Value b) {
  if (!has_dimensions(a) && !has_dimensions(b)) {
    if (as_tensor(a) != nullptr || as_tensor(b) != nullptr) unmodelled(vm, "arithmetic on a tensor of no dimensions");
    return wrap(vm, combine(vm, op, a, b));
  }
  const auto input = [&](Value value) {
    return as_tensor(value) != nullptr ? te::Input(*as_tensor(value)) : te::Input(to_expr(vm, value));
  };
  const auto* const row = std::find_if(kTensorOperators.begin(), kTensorOperators.end(),
                                       [&](const TensorOperator& known) { return known.op == op; });
  const std::optional<te::Tensor> result =
      te::elementwise(Run::of(vm).tensors, std::string(row->name), op, input(a), input(b), vm.origin());
  if (!result) unmodelled(vm, "broadcasting over different symbolic sizes");
  return wrap(vm, *result);
}

}  // namespace heddle::tvm
