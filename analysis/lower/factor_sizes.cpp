#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/passes.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// Horner's form, from the last size, which is usually the length of a row.
Expr factored(const Expr& index, std::span<const Var> sizes) {
  if (index.is(Op::Ramp)) return ramp(factored(index[0], sizes), index[1], index.type().lanes);
  if (sizes.empty() || !index.type().is_index()) return index;
  const Var& size = sizes.back();
  const std::span<const Var> others = sizes.first(sizes.size() - 1);
  const std::optional<Expr> rows = uses(index, size) ? arith::stride_in(index, size) : std::nullopt;
  if (!rows || rows->as_int()) return factored(index, others);
  const Expr rest = arith::simplify(substitute(index, {{size, 0}}));
  return factored(*rows, others) * size + factored(rest, others);
}

}  // namespace

Stmt factor_sizes(const Stmt& nest, std::span<const Var> sizes) {
  if (sizes.empty()) return nest;
  Views views;
  const auto add = [&](const Buffer& buffer) {
    views.try_emplace(buffer, View{buffer, [sizes](std::span<const Expr> indices) {
                                     return std::vector{factored(indices[0], sizes)};
                                   }});
  };
  walk(nest, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) add(store->buffer);
  });
  walk_exprs(nest, [&](const Expr& expr) {
    if (expr.is(Op::Load)) add(expr.buffer());
  });
  return redirect(nest, views);
}

}  // namespace heddle::lower
