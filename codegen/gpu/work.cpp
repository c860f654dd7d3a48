#include "codegen/gpu/work.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include <llvm/ADT/ScopeExit.h>

#include "analysis/ir/intrinsic.h"
#include "analysis/ir/visit.h"
#include "codegen/effects.h"

namespace heddle::codegen::gpu {
namespace {

using ir::Op;

/// Arithmetic hands it on.
constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

double extent_of(const ir::Expr& extent, const arith::Assignment& values) {
  const std::optional<int64_t> value = arith::evaluate(extent, values);
  return value ? static_cast<double>(std::max<int64_t>(*value, 0)) : kUnknown;
}

double costlier(double a, double b) { return std::isnan(a + b) ? kUnknown : std::max(a, b); }

double operations_of(const ir::Expr& expr) {
  if (!expr.defined()) return 0;
  if (expr.is(Op::Call) && ir::find_intrinsic(expr.name()) == nullptr) return kUnknown;
  if (expr.is(Op::Select) || expr.is(Op::IfThenElse)) {
    return operations_of(expr[0]) + costlier(operations_of(expr[1]), operations_of(expr[2]));
  }
  const bool computes = expr.is(Op::Call) || (expr.op() >= Op::Add && expr.op() <= Op::Max);
  double total = computes && expr.type().is_float() ? expr.type().lanes : 0;
  for (const ir::Expr& operand : expr.operands()) total += operations_of(operand);
  return total;
}

/// Counts with each loop's variable at one of its two middle values.
class Counter {
 public:
  Counter(arith::Assignment sizes, bool upper_middle) : values_(std::move(sizes)), upper_middle_(upper_middle) {}

  double count(const ir::Stmt& stmt) {
    if (!stmt.defined()) return 0;
    const auto unbind = llvm::make_scope_exit([this, outer = values_.size()] { values_.resize(outer); });
    if (const auto* loop = stmt.as<ir::For>()) return count(*loop);
    if (const auto* block = stmt.as<ir::Block>()) {
      for (const ir::BlockIter& iter : block->iters) bind(iter.var, iter.value);
      return count(block->body);  // The init is not part of each iteration.
    }
    if (const auto* branch = stmt.as<ir::If>()) {
      return operations_of(branch->condition) + costlier(count(branch->then_body), count(branch->else_body));
    }
    if (const auto* let = stmt.as<ir::Let>()) bind(let->var, let->value);
    double total = 0;
    ir::for_each_expr(stmt, [&](const ir::Expr& expr) { total += operations_of(expr); });
    ir::for_each_child(stmt, [&](const ir::Stmt& child) { total += count(child); });
    return stmt.kind() == ir::StmtKind::While && total != 0 ? kUnknown : total;
  }

 private:
  double count(const ir::For& loop) {
    const double extent = extent_of(loop.range.extent, values_);
    if (extent > 0) bind(loop.var, loop.range.min, (static_cast<int64_t>(extent) - (upper_middle_ ? 0 : 1)) / 2);
    const double each = extent == 0 ? 0 : count(loop.body);
    return each == 0 ? 0 : extent * each;
  }

  void bind(const ir::Var& var, const ir::Expr& expr, int64_t offset = 0) {
    if (const std::optional<int64_t> value = arith::evaluate(expr, values_)) values_.emplace_back(var, *value + offset);
  }

  arith::Assignment values_;
  bool upper_middle_;
};

}  // namespace

Work work_of(const ir::Function& function, const arith::Assignment& sizes) {
  Work work;
  const Effects effects(function.body);
  for (const ir::Param& param : function.params) {
    if (!param.buffer.defined()) continue;
    const Use use = effects.of(param.buffer);
    double bytes = param.buffer->type.bytes();
    for (const ir::Expr& extent : param.buffer->shape) bytes *= extent_of(extent, sizes);
    if (use.read && !use.written_first) work.bytes += bytes;
    if (use.written) work.bytes += bytes;
  }
  const double operations =
      (Counter(sizes, false).count(function.body) + Counter(sizes, true).count(function.body)) / 2;
  if (!std::isnan(operations)) work.operations = operations;
  return work;
}

}  // namespace heddle::codegen::gpu
