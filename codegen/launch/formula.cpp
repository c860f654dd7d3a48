#include "codegen/launch/formula.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include <llvm/ADT/STLExtras.h>

#include "analysis/access/context.h"
#include "analysis/arith/relax.h"
#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/visit.h"
#include "analysis/lower/speed_passes.h"

namespace heddle::codegen::launch {
namespace {

using ir::Expr;
using ir::Op;

/// From `Op::Add` on.
constexpr std::array<std::string_view, 9> kOperators = {"add",       "sub",       "mul", "div", "mod",
                                                        "floor_div", "floor_mod", "min", "max"};
static_assert(static_cast<int>(Op::Max) - static_cast<int>(Op::Add) + 1 == kOperators.size());

class LimitFinder {
 public:
  LimitFinder(std::span<const ir::Var> scalars, const arith::Facts& sizes) : scalars_(scalars), sizes_(sizes) {}

  /// Guards are left out of the facts: that keeps the formulas short, and errs on the safe side.
  void visit(const ir::Stmt& stmt, const arith::Facts& facts) {
    ir::for_each_expr(stmt, [&](const Expr& root) { ir::walk(root, [&](const Expr& expr) { visit(expr, facts); }); });
    if (const auto* loop = stmt.as<ir::For>()) visit(loop->range.min + loop->range.extent, facts);
    const bool defines = stmt.kind() == ir::StmtKind::For || stmt.kind() == ir::StmtKind::Let;
    ir::for_each_child(
        stmt, [&](const ir::Stmt& child) { visit(child, defines ? access::facts_inside(stmt, child, facts) : facts); });
  }

  void add(const Expr& value) {
    const Expr limit = arith::simplify(value, sizes_);
    const bool is_held = limit.is(Op::Var) && limit.type() == ir::kInt32;
    if (limit.is(Op::Int) || is_held || !is_formula(limit, scalars_) || !seen_.insert(limit).second) return;
    const auto at_most = [&](const Expr& a, const Expr& b) { return arith::evidently(le(a, b), sizes_); };
    if (llvm::any_of(limits_, [&](const Expr& other) { return at_most(limit, other); })) return;
    llvm::erase_if(limits_, [&](const Expr& other) { return at_most(other, limit); });
    limits_.push_back(limit);
  }

  std::vector<Expr> finish() && { return std::move(limits_); }

 private:
  void visit(const Expr& expr, const arith::Facts& facts) {
    const bool narrows = expr.is(Op::Cast) && expr[0].type() == ir::kInt64;
    const bool grows = expr.is(Op::Add) || expr.is(Op::Sub) || expr.is(Op::Mul);
    if (expr.type() != ir::kInt32 || !(narrows || grows) || !is_pure(expr)) return;
    std::vector<ir::Var> running;
    for (const arith::Facts::Bound& bound : facts.bounds()) {
      if (bound.range.extent.defined()) running.push_back(bound.var);
    }
    const std::optional<ir::Range> range = arith::relax(narrows ? expr[0] : expr, running, facts);
    if (!range) return;
    add(range->min + range->extent - 1);
    if (!arith::evidently(ge(range->min, 0), sizes_)) add(-1 - range->min);
  }

  std::span<const ir::Var> scalars_;
  const arith::Facts& sizes_;
  std::vector<Expr> limits_;
  std::unordered_set<Expr, ir::ExprHash, ir::ExprEqual> seen_;
};

}  // namespace

std::string_view operator_name(Op op) {
  return op >= Op::Add && op <= Op::Max ? kOperators[static_cast<int>(op) - static_cast<int>(Op::Add)] : "";
}

bool is_formula(const Expr& expr, std::span<const ir::Var> scalars) {
  return !ir::contains(expr, [&](const Expr& part) {
    if (part.is(Op::Var)) return !part.type().is_integer() || !llvm::is_contained(scalars, part.var());
    // The other types wrap, and a formula does not.
    return !part.is(Op::Int) && !(part.type().is_index() && (part.is(Op::Cast) || !operator_name(part.op()).empty()));
  });
}

std::vector<Expr> int32_limits(const Plan& plan, const arith::Facts& sizes) {
  if (plan.program->scalars.empty()) return {};
  LimitFinder finder(plan.program->scalars, sizes);
  for (const Launch& launch : plan.launches) {
    // An index that is read from memory has no formula, but lies inside its buffer.
    for (const ir::Buffer& buffer : launch.kernel->buffers) {
      if (buffer->shape[0].type() == ir::kInt32) finder.add(buffer->shape[0] - 1);
    }
    finder.visit(lower::without_shortcuts(launch.kernel->body), launch.facts);
  }
  return std::move(finder).finish();
}

}  // namespace heddle::codegen::launch
