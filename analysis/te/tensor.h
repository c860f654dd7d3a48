#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/ir/stmt.h"

/// Tensor expressions: what each element of a tensor is, with no loops yet. Expressions read a tensor as a load of its
/// buffer, so they are those of the IR.
namespace heddle::te {

struct Axis {
  ir::Var var;
  ir::Range domain;
};

/// An axis whose variable has the type of its extent.
Axis make_axis(std::string name, ir::Range domain, Origin origin);

/// How two tuples of values, `left` and `right`, are folded into one.
struct Reducer {
  std::vector<ir::Var> left;
  std::vector<ir::Var> right;
  std::vector<ir::Expr> results;
  std::vector<ir::Expr> identities;
};

/// The reducer of `ir::Op::Add`, `Min` or `Max`. Empty if its identity is an `ir::extreme_value` that is none.
std::optional<Reducer> plain_reducer(ir::Op op, ir::Type type);

struct Reduction {
  Reducer reducer;
  std::vector<Axis> axes;
  ir::Expr where;              ///< None if every term counts.
  std::vector<ir::Expr> init;  ///< Empty to start from the identities.
  Origin origin;
};

struct Operation;

/// One output of an operation.
struct Tensor {
  const Operation* op = nullptr;
  size_t index = 0;

  const ir::Buffer& buffer() const;
  bool operator==(const Tensor&) const = default;
};

/// What `Graph::compute` makes an operation of.
struct Definition {
  std::string name;
  std::vector<Axis> axes;
  std::vector<ir::Expr> values;  ///< One for each output: its element, or the term that the reduction folds.
  std::optional<Reduction> reduction;
  std::string tag;
  ir::Attrs attrs;
  std::vector<Tensor> layout_free;  ///< The inputs whose layout a tuner may change.
  Origin origin;
};

/// A placeholder, which has no values, or a computation.
struct Operation : Definition {
  size_t number = 0;  ///< Operations are numbered as they are made, so each comes after its inputs.
  std::vector<ir::Buffer> outputs;
  std::vector<Tensor> inputs;  ///< In order of first use.

  bool is_placeholder() const { return values.empty(); }
};

inline const ir::Buffer& Tensor::buffer() const { return op->outputs[index]; }

/// Owns operations, which never change once they are made.
class Graph {
 public:
  Tensor placeholder(std::string name, std::vector<ir::Expr> shape, ir::Type type, Origin origin);
  /// The definition must have a value.
  const Operation& compute(Definition definition);

 private:
  const Operation& add(Operation op);

  std::deque<Operation> operations_;
  std::unordered_map<ir::Buffer, Tensor> tensors_;
};

/// The operations that the tensors depend on, theirs included, each after its inputs.
std::vector<const Operation*> operations_of(std::span<const Tensor> tensors);

}  // namespace heddle::te
