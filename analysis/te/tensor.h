#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "analysis/ir/stmt.h"

/// Tensor expressions: what each element of a tensor is, with no loops yet. Expressions read a tensor as a load of its
/// buffer, so they are those of the IR.
namespace heddle::te {

/// In the order of TVM's `IterVar.iter_type`.
enum class AxisKind : uint8_t { Spatial, Thread, Reduce, Ordered, Opaque };

/// TVM's IterVar, identified by its variable. The variable's origin is the call that made the axis.
struct Axis {
  ir::Var var;
  ir::Range domain;  ///< None for an axis that a schedule made, and for a thread axis that declares none.
  AxisKind kind = AxisKind::Spatial;
  std::string thread;  ///< The tag of a thread axis: "threadIdx.x".

  bool operator==(const Axis& other) const { return var == other.var; }
};

/// An axis whose variable has the type of its extent.
Axis make_axis(std::string name, ir::Range domain, Origin origin, AxisKind kind = AxisKind::Spatial);

std::vector<ir::Expr> variables_of(std::span<const Axis> axes);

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
  std::vector<Axis> axes;      ///< `Graph::compute` gives them the kind Reduce.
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

/// `te.scan`. For each output there is a placeholder, through which the update reads the earlier steps.
struct Scan {
  std::vector<Tensor> init;
  std::vector<Tensor> update;
  std::vector<Tensor> state;
  std::vector<Tensor> inputs;
};

/// `te.extern`, or a hybrid script: a statement over buffers that stand for whole tensors.
struct Extern {
  std::vector<Tensor> inputs;
  std::vector<ir::Buffer> buffers;  ///< One for each input, then one for each output.
  ir::Stmt body;
  bool is_hybrid = false;  ///< If so, the body is over the operation's axes, which are its outer loops.
};

/// `te.decl_tensor_intrin`: statements that are claimed to do what `op` does.
struct Intrinsic {
  std::string name;
  const Operation* op = nullptr;    ///< A computation whose inputs are placeholders.
  std::vector<ir::Buffer> buffers;  ///< One for each of `op->inputs`, then one for each output.
  std::vector<ir::Var> scalars;
  ir::Stmt body;
  ir::Stmt reset;   ///< None, or what starts a reduction.
  ir::Stmt update;  ///< None, or what adds to one.
  Origin origin;
};

/// A tensor intrinsic applied to slices of tensors, as the body of `te.compute`.
struct IntrinsicCall {
  std::shared_ptr<const Intrinsic> intrinsic;
  std::vector<ir::Region> regions;  ///< One for each input of the intrinsic, each of a tensor's buffer.
  std::vector<ir::Expr> scalars;
  std::vector<Axis> reduce_axes;
};

enum class OperationKind : uint8_t { Placeholder, Compute, Scan, Extern, IntrinsicCall };

/// Only a computation has values. The one axis of a scan is its time. The axes that an intrinsic covers are Opaque.
struct Operation : Definition {
  OperationKind kind = OperationKind::Placeholder;
  size_t number = 0;  ///< Operations are numbered as they are made, so each comes after its inputs.
  std::vector<ir::Buffer> outputs;
  std::vector<Tensor> inputs;  ///< In order of first use.
  Scan scan;                   ///< This and the next two are empty unless the operation is of that kind.
  Extern external;
  IntrinsicCall call;

  bool is_placeholder() const { return kind == OperationKind::Placeholder; }
  const std::vector<Axis>& reduce_axes() const { return reduction ? reduction->axes : call.reduce_axes; }
  /// The axes, then the reduce axes.
  std::vector<Axis> all_axes() const;
};

inline const ir::Buffer& Tensor::buffer() const { return op->outputs[index]; }

/// Owns operations, which never change once they are made. Copies share them, and keep them alive.
class Graph {
 public:
  Tensor placeholder(std::string name, std::vector<ir::Expr> shape, ir::Type type, Origin origin);
  /// The definition must have a value.
  const Operation& compute(Definition definition);

  // These three take the name, tag, attributes and origin from `head`, and throw Refusal where the parts do not fit.

  const Operation& scan(Definition head, Scan scan);
  const Operation& external(Definition head, Extern external);
  /// `head` has the axes that the script's lambda takes; `shape` is that of the whole result.
  const Operation& call(Definition head, std::span<const ir::Expr> shape, IntrinsicCall call);

  /// Adds a changed copy of an operation, for a schedule. It keeps its outputs' buffers, so its readers stay as they
  /// are; its inputs are found anew.
  const Operation& add(Operation op);

 private:
  struct Store {
    std::deque<Operation> operations;
    std::unordered_map<ir::Buffer, Tensor> tensors;
  };

  std::shared_ptr<Store> store_ = std::make_shared<Store>();
};

/// Calls `visit` with each region of a tensor that the operation reads, over its axes. A scan reads the whole of its
/// init and update.
void for_each_read(const Operation& op, llvm::function_ref<void(const ir::Region&)> visit);

/// Rewrites each expression that is over the operation's axes.
void map_exprs(Operation& op, llvm::function_ref<ir::Expr(const ir::Expr&)> rewrite);

/// Whether the body of a hybrid script has a variable or a buffer that TVM keeps in global memory.
bool has_global_variables(const ir::Stmt& body);

/// One step of a reduction: each accumulator, at `indices`, takes in its term.
ir::Stmt fold_step(const Reducer& reducer, std::span<const ir::Buffer> accumulators, std::span<const ir::Expr> indices,
                   std::span<const ir::Expr> terms, Origin origin);

/// The operations that the tensors depend on, theirs included, each after its inputs.
std::vector<const Operation*> operations_of(std::span<const Tensor> tensors);

}  // namespace heddle::te
