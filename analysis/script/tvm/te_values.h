#pragma once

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

  std::string type_name() const override { return "Tensor"; }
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

  std::string type_name() const override { return op.is_placeholder() ? "PlaceholderOp" : "ComputeOp"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> compare(Interpreter& vm, python::CompareOp how, Value other) override;
  std::optional<std::string> key(Interpreter& vm) override;

  const te::Operation& op;
};

/// TVM's IterVar.
class AxisValue final : public Operand {
 public:
  AxisValue(te::Axis iterator, bool reduces) : axis(std::move(iterator)), is_reduce(reduces) {}

  ir::Expr to_expr(Interpreter&) const override { return axis.var; }

  std::string type_name() const override { return "IterVar"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<std::string> key(Interpreter&) override { return {}; }

  const te::Axis axis;
  const bool is_reduce;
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

Value wrap(Interpreter& vm, const te::Tensor& tensor);

/// Null unless the value is a whole tensor.
const te::Tensor* as_tensor(Value value);

/// Whether it is a whole tensor that cannot stand for an element.
bool has_dimensions(Value value);

/// `a op b` as TOPI has it, for `Add`, `Sub`, `Mul` and `Div`. Either side may be a scalar.
Value combine_tensors(Interpreter& vm, ir::Op op, Value a, Value b);

}  // namespace heddle::tvm
