#include "analysis/te/function.h"

#include <algorithm>
#include <set>

#include "analysis/access/regions.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::te {
namespace {

using ir::Expr;
using ir::Op;

std::string without_dots(std::string name) {
  std::replace(name.begin(), name.end(), '.', '_');
  return name;
}

/// Simplified, with the smaller side of each comparison first, as TVM writes it.
Expr tidy(const Expr& value) {
  return ir::rewrite(arith::simplify(value), [](const Expr& part) {
    if (!part.is(Op::Gt) && !part.is(Op::Ge)) return part;
    return ir::binary(part.is(Op::Gt) ? Op::Lt : Op::Le, part[1], part[0]);
  });
}

class FunctionMaker {
 public:
  explicit FunctionMaker(std::optional<ir::Type> index_type) : index_type_(index_type) {}

  ir::Function make(std::span<const Argument> arguments, Origin origin) {
    ir::Function function{.name = "main", .origin = origin};
    for (const Argument& argument : arguments) function.params.push_back(parameter(argument));
    ir::Block root{.label = ir::Label("root"), .origin = origin};
    std::vector<ir::Stmt> nests;
    std::vector<Tensor> layout_free;
    for (const Operation* op : operations_of(arguments)) {
      if (op->is_placeholder()) continue;
      for (const ir::Buffer& output : op->outputs) {
        if (!buffers_.contains(output)) root.allocations.add(buffer(output));
      }
      nests.push_back(nest(*op));
      layout_free.insert(layout_free.end(), op->layout_free.begin(), op->layout_free.end());
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      const auto* tensor = std::get_if<Tensor>(&arguments[i]);
      if (tensor != nullptr && std::find(layout_free.begin(), layout_free.end(), *tensor) != layout_free.end()) {
        function.attrs["layout_free_buffers"].items.push_back({.scalar = i});
      }
    }
    root.body = ir::sequence(nests);
    function.body = nests.empty() ? root.body : root;
    return function;
  }

 private:
  ir::Param parameter(const Argument& argument) {
    if (const auto* scalar = std::get_if<ir::Var>(&argument)) return {.var = variable(*scalar)};
    const ir::Buffer own = buffer(std::get<Tensor>(argument).buffer());
    return {ir::Var("var_" + own->name, ir::kHandle, own->origin), own};
  }

  ir::Type retyped(ir::Type type) const { return type.is_index() ? index_type_.value_or(type) : type; }

  /// The function's own variable for an axis or a size.
  ir::Var variable(const ir::Var& var) {
    const auto [found, is_new] = vars_.emplace(var, var);
    if (is_new && retyped(var.type()) != var.type()) found->second = ir::Var(var.name(), *index_type_, var.origin());
    return found->second;
  }

  /// The function's own buffer for a tensor's.
  ir::Buffer buffer(const ir::Buffer& tensor) {
    if (const auto found = buffers_.find(tensor); found != buffers_.end()) return found->second;
    ir::BufferInfo info = *tensor;
    info.name = without_dots(info.name);
    for (Expr& extent : info.shape) extent = index(extent);
    return buffers_[tensor] = ir::Buffer(std::move(info));
  }

  /// An expression over the function's variables and buffers.
  Expr translate(const Expr& expr, bool is_index) {
    if (expr.is(Op::Var)) return variable(expr.var());
    if (expr.is(Op::Int) && is_index) return ir::cast(retyped(expr.type()), expr);
    if (!expr.is(Op::Load)) return ir::map_operands(expr, [&](const Expr& part) { return translate(part, is_index); });
    std::vector<Expr> indices;
    for (const Expr& part : expr.operands()) indices.push_back(index(part));
    return ir::load(buffer(expr.buffer()), indices, expr.origin());
  }

  Expr index(const Expr& expr) { return translate(expr, true); }
  Expr value(const Expr& expr) { return ir::cast(expr.type(), translate(expr, false)); }

  ir::Label label(const std::string& wanted) {
    const std::string stem = without_dots(wanted);
    std::string name = stem;
    for (int number = 1; !names_.insert(name).second; ++number) name = concat(stem, "_", number);
    return ir::Label(name);
  }

  ir::Stmt nest(const Operation& op) {
    std::vector<ir::For> loops;
    for (const Axis& axis : op.all_axes()) {
      const ir::Range range{arith::simplify(index(axis.domain.min)), arith::simplify(index(axis.domain.extent))};
      const ir::Var var(axis.var.name(), retyped(axis.var.type()), axis.var.origin());
      loops.push_back({.var = var, .range = range, .origin = op.origin});
    }
    std::vector<ir::Stmt> blocks;
    for (size_t i = 0; i < (op.reduction ? 1 : op.outputs.size()); ++i) {
      ir::Block block = open_block(op, op.reduction ? op.name : op.outputs[i]->name, loops);
      if (op.reduction) {
        reduce(op, *op.reduction, block);
      } else {
        block.body = store(op, i, tidy(value(op.values[i])));
      }
      access::Regions regions = access::infer_regions(block);
      block.reads = std::move(regions.reads);
      block.writes = std::move(regions.writes);
      blocks.emplace_back(std::move(block));
    }
    for (const Axis& axis : op.all_axes()) vars_.erase(axis.var);
    ir::Stmt body = ir::sequence(blocks);
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      loop->body = body;
      body = *loop;
    }
    return body;
  }

  /// A block with no body yet. From here on, its iterators stand for the operation's axes.
  ir::Block open_block(const Operation& op, const std::string& name, const std::vector<ir::For>& loops) {
    ir::Block block{.label = label(name), .annotations = op.attrs, .origin = op.origin};
    for (const Axis& axis : op.all_axes()) {
      const ir::For& loop = loops[block.iters.size()];
      const ir::Var var("v_" + loop.var.name(), loop.var.type(), loop.var.origin());
      const bool is_spatial = block.iters.size() < op.axes.size();
      block.iters.push_back({var, is_spatial ? ir::IterKind::Spatial : ir::IterKind::Reduce, loop.range, loop.var});
      vars_[axis.var] = var;
    }
    // Without an iterator, the block would be opaque.
    if (loops.empty()) block.iters.push_back({ir::Var("vi", retyped(ir::kInt32)), {}, {index(0), index(1)}, index(0)});
    return block;
  }

  std::vector<Expr> place(const Operation& op) {
    std::vector<Expr> indices;
    for (const Axis& axis : op.axes) indices.emplace_back(variable(axis.var));
    return indices;
  }

  ir::Stmt store(const Operation& op, size_t output, const Expr& stored) {
    return ir::Store{buffer(op.outputs[output]), place(op), stored, op.origin};
  }

  void reduce(const Operation& op, const Reduction& reduction, ir::Block& block) {
    std::vector<ir::Buffer> accumulators;
    std::vector<Expr> terms;
    std::vector<ir::Stmt> inits;
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      accumulators.push_back(buffer(op.outputs[i]));
      terms.push_back(tidy(value(op.values[i])));
      inits.push_back(store(op, i, reduction.reducer.identities[i]));
    }
    block.init = ir::sequence(inits);
    block.body = fold_step(reduction.reducer, accumulators, place(op), terms, op.origin);
  }

  std::optional<ir::Type> index_type_;
  std::unordered_map<ir::Var, ir::Var> vars_;
  ir::BufferMap buffers_;
  std::set<std::string> names_;
};

}  // namespace

ir::Function make_function(std::span<const Argument> arguments, std::optional<ir::Type> index_type, Origin origin) {
  return FunctionMaker(index_type).make(arguments, origin);
}

std::vector<const Operation*> operations_of(std::span<const Argument> arguments) {
  std::vector<Tensor> tensors;
  for (const Argument& argument : arguments) {
    if (const auto* tensor = std::get_if<Tensor>(&argument)) tensors.push_back(*tensor);
  }
  return operations_of(tensors);
}

bool has_dependent_axes(const Operation& op) {
  const std::vector<Axis> axes = op.all_axes();
  std::vector<ir::Var> vars;
  for (const Axis& axis : axes) vars.push_back(axis.var);
  return std::any_of(axes.begin(), axes.end(), [&](const Axis& axis) {
    return ir::uses_any(axis.domain.min, vars) || ir::uses_any(axis.domain.extent, vars);
  });
}

}  // namespace heddle::te
