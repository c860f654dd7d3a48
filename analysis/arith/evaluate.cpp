#include "analysis/arith/evaluate.h"

#include "analysis/ir/fold.h"

namespace heddle::arith {

using ir::Op;

std::optional<int64_t> evaluate(const ir::Expr& expr, const Assignment& values) {
  const ir::Type type = expr.type();
  if (!type.is_scalar() || (!type.is_integer() && !type.is_bool())) return std::nullopt;
  if (expr.is(Op::Int)) return expr.as_int();
  if (expr.is(Op::Var)) {
    for (const auto& [var, value] : values) {
      if (var.same(expr)) return value;
    }
  }
  if (expr.operands().empty() || expr.is(Op::Load) || expr.is(Op::Call) || expr.is(Op::Let)) return std::nullopt;

  const std::optional<int64_t> first = evaluate(expr[0], values);
  if (!first) return std::nullopt;
  if (expr.is(Op::Select) || expr.is(Op::IfThenElse)) return evaluate(expr[*first != 0 ? 1 : 2], values);
  if (expr.is(Op::Not)) return *first == 0 ? 1 : 0;
  if (expr.is(Op::BitNot)) return type.is_index() ? ~*first : ir::convert(type, ~*first);
  if (expr.is(Op::Cast)) return ir::convert(type, *first);
  if ((expr.is(Op::And) && *first == 0) || (expr.is(Op::Or) && *first != 0)) return first;
  const std::optional<int64_t> second = evaluate(expr[1], values);
  return second ? ir::fold(expr.op(), expr[0].type(), *first, *second) : std::nullopt;
}

}  // namespace heddle::arith
