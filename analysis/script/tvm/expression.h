#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/script/tvm/invocation.h"

/// TIR's expressions, buffers and regions as Python values.
namespace heddle::tvm {

/// What takes part in TIR's arithmetic.
class Operand : public python::Object {
 public:
  virtual ir::Expr to_expr(Interpreter& vm) const = 0;

  std::optional<Value> binary(Interpreter& vm, python::BinaryOp op, Value other, bool reflected) override;
  std::optional<Value> unary(Interpreter& vm, python::UnaryOp op) override;
  std::optional<Value> compare(Interpreter& vm, python::CompareOp op, Value other) override;
  std::optional<Value> compare_reflected(Interpreter& vm, python::CompareOp op, Value left) override;
};

class ExprValue final : public Operand {
 public:
  explicit ExprValue(ir::Expr value) : expr(std::move(value)) {}

  ir::Expr to_expr(Interpreter&) const override { return expr; }

  std::string type_name() const override { return "PrimExpr"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  python::Truth truth(Interpreter& vm) override;
  std::optional<int64_t> index(Interpreter&) override { return expr.as_int(); }
  bool symbolic(Interpreter& vm) override;
  std::optional<Value> logical(Interpreter& vm, python::BooleanOp op, Value right) override;
  std::optional<Value> select(Interpreter& vm, Value if_true, Value if_false) override;
  std::optional<std::string> key(Interpreter& vm) override;

  const ir::Expr expr;
};

/// `A[i, 0:4]`: a region where one is wanted, else a vector load.
class RegionValue final : public Operand {
 public:
  RegionValue(ir::Region box, Origin where) : region(std::move(box)), origin(where) {}

  ir::Expr to_expr(Interpreter& vm) const override;

  std::string type_name() const override { return "BufferRegion"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;

  const ir::Region region;
  const Origin origin;
};

class RangeValue final : public python::Object {
 public:
  explicit RangeValue(ir::Range integers) : range(std::move(integers)) {}

  std::string type_name() const override { return "Range"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> compare(Interpreter& vm, python::CompareOp op, Value other) override;
  std::optional<std::string> key(Interpreter&) override { return {}; }

  const ir::Range range;
};

/// A buffer, or a view of another's elements in a different shape.
class BufferValue final : public python::Object {
 public:
  explicit BufferValue(const ir::Buffer& own) : buffer(own), storage(own) {}
  BufferValue(ir::Buffer view, ir::Buffer viewed) : buffer(std::move(view)), storage(std::move(viewed)) {}

  /// The load of `storage` that `this[index]` stands for.
  ir::Expr element(Interpreter& vm, Value index, Origin origin) const;
  /// `this[index] = value`.
  ir::Stmt assignment(Interpreter& vm, Value index, Value value, Origin origin) const;
  /// Adds that to the function that is being read.
  void store(Interpreter& vm, Value index, Value value, Origin origin) const;

  std::string type_name() const override { return "Buffer"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> get_item(Interpreter& vm, Value index) override;
  std::optional<Value> compare(Interpreter& vm, python::CompareOp op, Value other) override;
  std::optional<std::string> key(Interpreter& vm) override;

  const ir::Buffer buffer;
  const ir::Buffer storage;
};

/// `T.meta_var(value)`: assigning it names the value, and makes no variable.
class MetaValue final : public python::Object {
 public:
  explicit MetaValue(Value wrapped) : value(wrapped) {}

  std::string type_name() const override { return "meta_var"; }
  void references(Values& out) const override { out.push_back(value); }

  const Value value;
};

/// A node of TVM's that scripts only read. Its other attributes are unknown.
class Record final : public python::Object {
 public:
  using Fields = std::vector<std::pair<std::string_view, Value>>;

  Record(std::string_view type, Fields fields) : type_(type), fields_(std::move(fields)) {}

  std::string type_name() const override { return std::string(type_); }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<std::string> key(Interpreter&) override { return {}; }

 private:
  std::string_view type_;
  Fields fields_;
};

Value wrap(Interpreter& vm, ir::Expr expr);
Value wrap(Interpreter& vm, const ir::Range& range);
Value wrap(Interpreter& vm, const ir::Region& region);
Value wrap(Interpreter& vm, const ir::Buffer& buffer);

template <class Item>
Value wrap_all(Interpreter& vm, const std::vector<Item>& items) {
  Values values;
  for (const Item& item : items) values.push_back(wrap(vm, item));
  return vm.list(std::move(values));
}

/// What `==` and `!=` give for two objects that are, or are not, the same. Empty for the other comparisons.
std::optional<Value> identity(python::CompareOp how, bool same);
/// A text that tells the variable from all others, for `Object::key`.
std::string key_of(Run& run, const ir::Var& var);

/// The unknown for an attribute of one of TVM's objects that is not modelled.
Value opaque_attribute(Interpreter& vm, const python::Object& object, std::string_view name);

// Each of these throws Unmodelled or raises, where the value is not what it should be.

ir::Expr to_expr(Interpreter& vm, Value value);
/// Like `to_expr`, but a Python number takes `type` where it can.
ir::Expr to_expr_like(Interpreter& vm, Value value, ir::Type type);
/// The expressions of a list or a tuple, or else the one that the value is.
std::vector<ir::Expr> to_exprs(Interpreter& vm, Value value);
/// A scalar integer. `role` is "an extent".
ir::Expr to_integer(Interpreter& vm, Value value, std::string_view role);
/// Like `to_exprs`, for extents.
std::vector<ir::Expr> to_extents(Interpreter& vm, Value value);
/// A bool, or whether a number is not zero.
ir::Expr to_condition(Interpreter& vm, Value value);
ir::Type to_type(Interpreter& vm, Value value);
ir::Region to_region(Interpreter& vm, Value value);
ir::AttrValue to_attribute(Interpreter& vm, Value value);
ir::Attrs to_attributes(Interpreter& vm, Value dict);

Value from_attribute(Interpreter& vm, const ir::AttrValue& value);
Value from_attributes(Interpreter& vm, const ir::Attrs& attributes);

/// [begin, end), both bounds in the wider of their types.
ir::Range range_between(const ir::Expr& begin, const ir::Expr& end);
/// The indices of the element at a position in row-major order.
std::vector<ir::Expr> unravel(ir::Expr flat, std::span<const ir::Expr> shape);
/// `a op b`, for Python numbers too.
ir::Expr combine(Interpreter& vm, ir::Op op, Value a, Value b);
/// A buffer like `info` for a parameter or a match, whose offset is a variable if it has an offset factor.
ir::Buffer bound_buffer(ir::BufferInfo info);

}  // namespace heddle::tvm
