#include "analysis/script/tvm/te_values.h"

#include <array>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/tvm/models.h"
#include "analysis/script/tvm/te_schedule.h"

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
    {BinaryOp::Add, ir::Op::Add, "topi.add"},
    {BinaryOp::Sub, ir::Op::Sub, "topi.subtract"},
    {BinaryOp::Mul, ir::Op::Mul, "topi.multiply"},
    {BinaryOp::Div, ir::Op::Div, "topi.divide"},
});

/// In the order of te::OperationKind.
constexpr std::array<std::string_view, 5> kOperationTypes = {"PlaceholderOp", "ComputeOp", "ScanOp", "ExternOp",
                                                             "TensorComputeOp"};

/// A slice of a tensor, for a tensor intrinsic.
Value sliced(Interpreter& vm, const ir::Buffer& buffer, std::span<const ir::Expr> leading, const Values& more) {
  ir::Region region{.buffer = buffer};
  for (const ir::Expr& index : leading) region.ranges.push_back(ir::point_range(index));
  for (const Value index : more) {
    const auto* slice = index.as<python::Slice>();
    if (slice != nullptr && (slice->lower.is_none() || slice->upper.is_none() || !slice->step.is_none())) {
      unmodelled(vm, "a slice of a tensor with a step, or without a bound");
    }
    region.ranges.push_back(slice == nullptr ? ir::point_range(to_integer(vm, index, "an index"))
                                             : range_between(to_integer(vm, slice->lower, "a bound"),
                                                             to_integer(vm, slice->upper, "a bound")));
  }
  if (region.ranges.size() != buffer->shape.size()) unmodelled(vm, "a slice of some of a tensor's dimensions");
  return wrap(vm, region);
}

Value body_of(Interpreter& vm, const te::Operation& op) {
  if (!op.reduction) return wrap_all(vm, op.values);
  const auto whole = std::make_shared<const ReductionValue::Whole>(ReductionValue::Whole{*op.reduction, op.values});
  Values parts;
  for (size_t i = 0; i < op.values.size(); ++i) parts.emplace_back(vm.make<ReductionValue>(whole, i));
  return vm.list(std::move(parts));
}

std::optional<Value> scan_attribute(Interpreter& vm, const te::Operation& op, std::string_view name) {
  if (name == "scan_axis") return wrap(vm, op.axes.front());
  if (name == "init") return wrap_tensors(vm, op.scan.init);
  if (name == "update") return wrap_tensors(vm, op.scan.update);
  if (name == "state_placeholder") return wrap_tensors(vm, op.scan.state);
  return name == "inputs" ? std::optional(wrap_tensors(vm, op.scan.inputs)) : std::nullopt;
}

/// `a.same_as(b)`, for objects whose `==` asks the same.
Value same_as(Interpreter& vm, python::Object* self) {
  return method(vm, "same_as(other)", [self](const Invocation& in) {
    const Value other = in["other"];
    return Value::boolean(python::type_name(other) == self->type_name() &&
                          other.object()->key(in.vm) == self->key(in.vm));
  });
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
    const auto is_range = [](Value index) { return index.as<python::Slice>() != nullptr; };
    if (std::any_of(more.begin(), more.end(), is_range)) return sliced(vm, tensor.buffer(), indices, more);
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
  if (name == "same_as") return same_as(vm, this);
  if (name == "value_index") return Value::integer(static_cast<int64_t>(tensor.index));
  if (llvm::any_of(te_stage_methods(), [&](const TeMethod& method) { return method.name() == name; })) {
    raise(vm, "AttributeError",
          {.rule = "unknown-method",
           .message = concat(quote(name), " is a method of stages, and ", quote(buffer->name), " is a tensor"),
           .origin = vm.origin(),
           .help = concat("look its stage up in the schedule, as in s[", buffer->name, "].", name)});
  }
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
    const Value left = reflected ? other : this;
    const Value right = reflected ? this : other;
    Run& run = Run::of(vm);
    if (is_tensor_operand(run, left) || is_tensor_operand(run, right)) {
      return vm.call(*find_model(run, row.name, std::string(row.name)), {left, right});
    }
    return attempt(vm, [&] { return wrap(vm, combine(vm, row.op, left, right)); });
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

std::string OperationValue::type_name() const {
  return std::string(op.external.is_hybrid ? "HybridOp" : kOperationTypes.at(static_cast<size_t>(op.kind)));
}

std::optional<Value> OperationValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (name == "name") return vm.string(op.name);
  if (name == "tag") return vm.string(op.tag);
  if (name == "attrs") return from_attributes(vm, op.attrs);
  if (name == "num_outputs") return Value::integer(std::ssize(op.outputs));
  if (name == "input_tensors") return wrap_tensors(vm, op.inputs);
  if (name == "same_as") return same_as(vm, this);
  if (op.kind == te::OperationKind::Compute || op.kind == te::OperationKind::IntrinsicCall) {
    if (name == "axis") return wrap_axes(vm, op.axes);
    if (name == "reduce_axis") return wrap_axes(vm, op.reduce_axes());
    if (name == "body" && !op.values.empty()) return body_of(vm, op);
  } else if (name == "axis" && op.external.is_hybrid) {
    return wrap_loops(vm, op.axes, &op);
  } else if (name == "axis" || name == "reduce_axis") {
    return attempt(vm, [&]() -> Value {
      raise(vm, "AttributeError",
            {.rule = "unknown-method",
             .message = concat(quote(op.name), " is a ", type_name(), ", which has no ", quote(name)),
             .origin = vm.origin()});
    });
  }
  if (op.kind == te::OperationKind::Scan) {
    if (const std::optional<Value> member = scan_attribute(vm, op, name)) return member;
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

bool AxisValue::set_attribute(Interpreter& vm, std::string_view name, Value value) {
  Unknown* doubt = vm.touch(*this);
  stored_[std::string(name)] = doubt != nullptr ? vm.derive(*doubt, {value}) : value;
  return true;
}

std::optional<Value> AxisValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (const auto found = stored_.find(name); found != stored_.end()) return found->second;
  if (name == "var") return wrap(vm, axis.var);
  if (name == "dom") return axis.domain.extent.defined() ? wrap(vm, axis.domain) : Value();
  if (name == "iter_type") return Value::integer(static_cast<int64_t>(axis.kind));
  if (name == "thread_tag") return vm.string(axis.thread);
  if (name == "same_as") return same_as(vm, this);
  if (name == "dtype" || name == "astype" || name == "equal")
    return vm.make<ExprValue>(axis.var)->get_attribute(vm, name);
  return opaque_attribute(vm, *this, name);
}

std::optional<Value> AxisValue::compare(Interpreter& vm, CompareOp op, Value other) {
  const auto* right = other.as<AxisValue>();
  const std::optional<Value> same = right != nullptr ? identity(op, axis == right->axis) : std::nullopt;
  return same ? same : Operand::compare(vm, op, other);
}

std::optional<std::string> AxisValue::key(Interpreter& vm) { return "axis of " + key_of(Run::of(vm), axis.var); }

ir::Expr ReductionValue::to_expr(Interpreter& vm) const {
  if (Run::of(vm).computations == 0) unmodelled(vm, "a reduction as an expression");
  mistake(vm, "invalid-argument", "a reduction must be the whole value of a te.compute", {},
          "give the reduction a te.compute of its own, and read that tensor here");
}

std::optional<Value> ReductionValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (name == "dtype") return vm.string(to_string(whole->terms[index].type()));
  if (name == "axis") return wrap_axes(vm, whole->reduction.axes);
  if (name == "source") return wrap_all(vm, whole->terms);
  if (name != "astype") return opaque_attribute(vm, *this, name);
  return vm.function("astype", [this](python::Call& call) {
    return attempt(call.vm, [&]() -> Value {
      const ir::Type type = Invocation(call, "astype(dtype, span=)", "astype").type("dtype");
      return type == whole->terms[index].type() ? this : wrap(call.vm, to_expr(call.vm));
    });
  });
}

Value wrap(Interpreter& vm, const te::Tensor& tensor) { return vm.make<TensorValue>(tensor); }

Value wrap(Interpreter& vm, const te::Axis& axis) { return vm.make<AxisValue>(axis); }

Value wrap_tensors(Interpreter& vm, std::span<const te::Tensor> tensors) {
  Values values;
  for (const te::Tensor& tensor : tensors) values.push_back(wrap(vm, tensor));
  return vm.list(std::move(values));
}

Value wrap_axes(Interpreter& vm, std::span<const te::Axis> axes) {
  Values values;
  for (const te::Axis& axis : axes) values.push_back(wrap(vm, axis));
  return vm.list(std::move(values));
}

Value wrap_loops(Interpreter& vm, std::span<const te::Axis> axes, const te::Operation* op) {
  Values loops = *wrap_axes(vm, axes).as_sequence();
  ir::walk(op != nullptr && op->external.is_hybrid ? op->external.body : ir::Stmt(), [&](const ir::Stmt& stmt) {
    const auto* loop = stmt.as<ir::For>();
    if (loop == nullptr || loop->kind == ir::LoopKind::Thread) return;
    loops.emplace_back(Run::of(vm).opaque("only the plain outer loops of a hybrid script are modelled"));
  });
  return vm.list(std::move(loops));
}

Value wrap_outputs(Interpreter& vm, const te::Operation& op) {
  Values outputs;
  for (size_t i = 0; i < op.outputs.size(); ++i) outputs.push_back(wrap(vm, te::Tensor{&op, i}));
  return outputs.size() == 1 ? outputs[0] : vm.tuple(std::move(outputs));
}

Value wrap_hybrid_outputs(Interpreter& vm, const te::Operation& op) {
  const Value outputs = wrap_outputs(vm, op);
  return op.outputs.size() == 1 ? outputs : vm.list(*outputs.as_sequence());
}

const te::Operation* as_operation(Value value) {
  if (const auto* operation = value.as<OperationValue>()) return &operation->op;
  return as_tensor(value) != nullptr ? as_tensor(value)->op : nullptr;
}

te::Tensor tensor_argument(const Invocation& in, std::string_view parameter) {
  if (as_tensor(in[parameter]) == nullptr) in.wrong(parameter, in[parameter], "a tensor");
  return *as_tensor(in[parameter]);
}

std::vector<te::Tensor> tensor_arguments(const Invocation& in, std::string_view parameter) {
  std::vector<te::Tensor> tensors;
  for (const Value item : in.list(parameter)) {
    if (as_tensor(known(item)) == nullptr) in.wrong(parameter, item, "tensors");
    tensors.push_back(*as_tensor(item));
  }
  return tensors;
}

std::vector<te::Axis> reduce_axes_argument(const Invocation& in, std::string_view parameter) {
  std::vector<te::Axis> axes;
  for (const Value item : in.list(parameter)) {
    const auto* held = known(item).as<AxisValue>();
    if (held == nullptr) in.wrong(parameter, item, "made by te.reduce_axis");
    if (held->axis.kind != te::AxisKind::Reduce) {
      mistake(in.vm, "invalid-argument",
              concat(quote(held->axis.var.name()), " is a spatial axis, and cannot be reduced"),
              in.args.origin(parameter), "make an axis with te.reduce_axis");
    }
    if (!held->axis.domain.extent.defined()) unmodelled(in.vm, "a reduction over an axis that a schedule made");
    axes.push_back(held->axis);
  }
  return axes;
}

std::vector<std::pair<te::Tensor, ir::Buffer>> binds_argument(const Invocation& in) {
  std::vector<std::pair<te::Tensor, ir::Buffer>> binds;
  if (!in.has("binds")) return binds;
  const auto* given = in["binds"].as<python::Dict>();
  if (given == nullptr) in.wrong("binds", in["binds"], "a dict");
  for (const auto& entry : given->entries()) {
    const auto* buffer = known(entry.value).as<BufferValue>();
    if (as_tensor(entry.key) == nullptr) in.wrong("binds", entry.key, "keyed by tensors");
    if (buffer == nullptr) in.wrong("binds", entry.value, "a dict of buffers");
    binds.emplace_back(*as_tensor(entry.key), buffer->storage);
  }
  return binds;
}

const te::Tensor* as_tensor(Value value) {
  const auto* tensor = value.as<TensorValue>();
  return tensor != nullptr && tensor->indices.empty() ? &tensor->tensor : nullptr;
}

bool is_tensor_operand(const Run& run, Value value) {
  const te::Tensor* tensor = as_tensor(value);
  return tensor != nullptr && (!tensor->buffer()->shape.empty() || run.computations == 0);
}

}  // namespace heddle::tvm
