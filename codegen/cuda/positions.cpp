#include "codegen/cuda/positions.h"

#include <unordered_set>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include "analysis/ir/visit.h"

namespace heddle::codegen::cuda {
namespace {

using ir::Expr;
using ir::Op;

/// The nodes of `a * 32 + b`. Anything shorter reads as well as a name.
constexpr uint32_t kSmallest = 5;

bool is_position(const Expr& expr) {
  const auto is_other = [](const Expr& part) {
    const bool is_polynomial = part.is(Op::Int) || part.is(Op::Var) || (part.op() >= Op::Cast && part.op() <= Op::Mul);
    return !is_polynomial || !part.type().is_integer();
  };
  return expr.type().is_scalar() && expr.size() >= kSmallest && !contains(expr, is_other);
}

int count_uses(const ir::Stmt& stmt, const Expr& value) {
  int count = 0;
  ir::walk_exprs(stmt, [&](const Expr& expr) { count += equal(expr, value) ? 1 : 0; });
  return count;
}

/// "i_j_fused" for a sum of "i_j_fused_0" and "i_j_fused_1".
std::string name_of(const Expr& value) {
  const std::vector<ir::Var> vars = vars_of(value);
  const llvm::StringRef first = vars.empty() ? "" : llvm::StringRef(vars.front().name());
  const auto [stem, number] = first.rsplit('_');
  const bool was_split = !number.empty() && number.find_first_not_of("0123456789") == llvm::StringRef::npos;
  return was_split ? stem.str() : "position";
}

}  // namespace

std::vector<Position> positions_before(const ir::Stmt& stmt) {
  std::unordered_set<ir::Var> inner;
  ir::walk(stmt, [&](const ir::Stmt& each) {
    if (const auto* loop = each.as<ir::For>()) inner.insert(loop->var);
    if (const auto* let = each.as<ir::Let>()) inner.insert(let->var);
  });
  std::vector<Expr> dividends;
  ir::walk_exprs(stmt, [&](const Expr& expr) {
    if (expr.is(Op::Let)) inner.insert(expr[0].var());
    if (expr.op() < Op::Div || expr.op() > Op::FloorMod || !is_position(expr[0])) return;
    if (llvm::none_of(dividends, [&](const Expr& seen) { return equal(seen, expr[0]); })) dividends.push_back(expr[0]);
  });

  std::vector<Position> positions;
  for (const Expr& value : dividends) {
    if (llvm::any_of(vars_of(value), [&](const ir::Var& var) { return inner.contains(var); })) continue;
    const int uses = count_uses(stmt, value);
    bool is_nearest = uses > 1;
    ir::for_each_child(stmt,
                       [&](const ir::Stmt& child) { is_nearest = is_nearest && count_uses(child, value) < uses; });
    if (is_nearest) positions.push_back({value, name_of(value)});
  }
  return positions;
}

}  // namespace heddle::codegen::cuda
