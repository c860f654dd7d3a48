#include "analysis/base/text.h"
#include "analysis/script/syntax/converter.h"

namespace heddle::syntax {
namespace {

/// What to call an expression that cannot be a target.
std::string_view describe(const Expr& expr) {
  switch (expr.kind) {
    case ExprKind::Constant:
    case ExprKind::FormattedString:
      return "a literal";
    case ExprKind::Call:
      return "a function call";
    case ExprKind::Compare:
      return "a comparison";
    case ExprKind::Starred:
      return "a \"*\" target outside a list or tuple";
    case ExprKind::Sequence:
      return expr.as<Sequence>()->type == Sequence::Type::Set ? "a set" : "several targets at once";
    default:
      return "an expression";
  }
}

void check_single(const Expr& expr, std::string_view verb) {
  if (expr.kind == ExprKind::Name || expr.kind == ExprKind::Attribute || expr.kind == ExprKind::Subscript) return;
  throw Rejection(expr.origin, concat("cannot ", verb, " ", describe(expr)));
}

/// Checks a target that may unpack. `stars` is how many starred targets a level may have.
void check_nested(const Expr& expr, std::string_view verb, int stars) {
  const auto* sequence = expr.as<Sequence>();
  if (sequence == nullptr || sequence->type == Sequence::Type::Set) {
    check_single(expr, verb);
    return;
  }
  int seen = 0;
  for (const Expr* element : sequence->elements) {
    const auto* starred = element->as<Starred>();
    if (starred != nullptr && ++seen > stars) {
      throw Rejection(element->origin, concat("cannot ", verb, stars == 0 ? " a" : " a second", " \"*\" target"));
    }
    check_nested(starred == nullptr ? *element : *starred->value, verb, stars);
  }
}

}  // namespace

const Expr* Converter::target(const TreeNode& node) {
  const Expr* result = expression(node);
  check_nested(*result, "assign to", 1);
  return result;
}

const Expr* Converter::deleted(const TreeNode& node) {
  const Expr* result = expression(node);
  check_nested(*result, "delete", 0);
  return result;
}

const Expr* Converter::single_target(const TreeNode& node, std::string_view verb) {
  const Expr* result = expression(node);
  check_single(*result, verb);
  return result;
}

}  // namespace heddle::syntax
