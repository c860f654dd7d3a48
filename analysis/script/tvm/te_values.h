#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "analysis/script/tvm/expression.h"
#include "analysis/te/tensor.h"

/// TE's tensors, operations, axes and reductions as Python values.
namespace heddle::tvm {

/// A tensor, or one with some of its indices, as in the first half of `A[i][j]`.
class TensorValue final : public Operand {
 public:
  explicit TensorValue(te::Tensor whole, std::vector<ir::Expr> leading = {})
      : tensor(whole), indices(std::move(leading)) {}

  ir::Expr to_expr(Interpreter& vm) const override;

  std::string type_name() const override { return indices.empty() ? "Tensor" : "TensorSlice"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> get_item(Interpreter& vm, Value index) override;
  std::optional<Value> call(python::Call& call) override;
  std::optional<Value> binary(Interpreter& vm, python::BinaryOp op, Value other, bool reflected) override;
  std::optional<Value> unary(Interpreter& vm, python::UnaryOp op) override;
  std::optional<Value> compare(Interpreter& vm, python::CompareOp op, Value other) override;
  std::optional<std::string> key(Interpreter& vm) override;

  const te::Tensor tensor;
  const std::vector<ir::Expr> indices;

 private:
  Value indexed(Interpreter& vm, const Values& more) const;
};

class OperationValue final : public python::Object {
 public:
  explicit OperationValue(const te::Operation& operation) : op(operation) {}

  std::string type_name() const override;
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> compare(Interpreter& vm, python::CompareOp how, Value other) override;
  std::optional<std::string> key(Interpreter& vm) override;

  const te::Operation& op;
};

/// TVM's IterVar.
class AxisValue final : public Operand {
 public:
  explicit AxisValue(te::Axis iterator) : axis(std::move(iterator)) {}

  ir::Expr to_expr(Interpreter&) const override { return axis.var; }

  std::string type_name() const override { return "IterVar"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  bool set_attribute(Interpreter& vm, std::string_view name, Value value) override;
  std::optional<Value> compare(Interpreter& vm, python::CompareOp op, Value other) override;
  std::optional<std::string> key(Interpreter& vm) override;

  const te::Axis axis;

 private:
  /// What the script has stored hides TVM's members: it gives a fused axis a `dom`, for AutoTVM to read.
  std::map<std::string, Value, std::less<>> stored_;
};

/// One of the results of a reducer's call, which only `te.compute` can take.
class ReductionValue final : public Operand {
 public:
  struct Whole {
    te::Reduction reduction;
    std::vector<ir::Expr> terms;
  };

  ReductionValue(std::shared_ptr<const Whole> all, size_t position) : whole(std::move(all)), index(position) {}

  ir::Expr to_expr(Interpreter& vm) const override;

  std::string type_name() const override { return "Reduce"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;

  const std::shared_ptr<const Whole> whole;
  const size_t index;
};

/// What `te.decl_tensor_intrin` gives.
class IntrinsicValue final : public python::Object {
 public:
  explicit IntrinsicValue(std::shared_ptr<const te::Intrinsic> declared) : intrinsic(std::move(declared)) {}

  std::string type_name() const override { return "TensorIntrin"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> compare(Interpreter& vm, python::CompareOp op, Value other) override;
  std::optional<Value> call(python::Call& call) override;

  const std::shared_ptr<const te::Intrinsic> intrinsic;
};

/// An intrinsic's call, which only `te.compute` can take.
struct IntrinsicCallValue final : python::Object {
  explicit IntrinsicCallValue(te::IntrinsicCall made) : use(std::move(made)) {}

  std::string type_name() const override { return "TensorIntrinCall"; }

  const te::IntrinsicCall use;
};

Value wrap(Interpreter& vm, const te::Tensor& tensor);
Value wrap(Interpreter& vm, const te::Axis& axis);
Value wrap_tensors(Interpreter& vm, std::span<const te::Tensor> tensors);
Value wrap_axes(Interpreter& vm, std::span<const te::Axis> axes);
/// Those axes of an operation, and then an unknown for each further loop if it is a hybrid script.
Value wrap_loops(Interpreter& vm, std::span<const te::Axis> axes, const te::Operation* op);
/// The only output of the operation, or else a tuple of all.
Value wrap_outputs(Interpreter& vm, const te::Operation& op);
/// The same, with a list for several.
Value wrap_hybrid_outputs(Interpreter& vm, const te::Operation& op);

/// The operation that the value is, or that makes it. Else null.
const te::Operation* as_operation(Value value);

// Readers of arguments. Where several are wanted, one may stand alone.

te::Tensor tensor_argument(const Invocation& in, std::string_view parameter);
std::vector<te::Tensor> tensor_arguments(const Invocation& in, std::string_view parameter);
std::vector<te::Axis> reduce_axes_argument(const Invocation& in, std::string_view parameter);
/// The buffers that `binds=` gives tensors.
std::vector<std::pair<te::Tensor, ir::Buffer>> binds_argument(const Invocation& in);
/// The `name=`, `tag=` and `attrs=` of a call that makes an operation, whose name is else `fallback`.
te::Definition head_of(const Invocation& in, std::string_view fallback);

/// Null unless the value is a whole tensor.
const te::Tensor* as_tensor(Value value);

/// Whether arithmetic on it gives a tensor. In a compute rule, one of no dimensions stands for its element.
bool is_tensor_operand(const Run& run, Value value);

/// The reducer of `Add`, `Min` or `Max`.
te::Reducer plain_reducer(Interpreter& vm, ir::Op op, ir::Type type);

}  // namespace heddle::tvm
