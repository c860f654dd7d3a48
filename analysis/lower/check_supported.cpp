#include "analysis/base/text.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"

namespace heddle::lower {

using namespace ir;

namespace {

void check_scope(const Buffer& buffer, Origin use) {
  const Storage storage = storage_of(buffer);
  if (storage != Storage::Warp && storage != Storage::Fragment) return;
  throw not_analyzed(
      concat(quote(buffer->name), " has the scope ", quote(buffer->scope), ", which Heddle does not lower"),
      buffer->origin.or_else(use));
}

void check_expr(const Expr& expr, Origin origin) {
  if (expr.is(Op::Load)) check_scope(expr.buffer(), origin);
  const bool takes_address =
      expr.is(Op::Call) && expr.name() == "address_of" && !expr.operands().empty() && expr[0].is(Op::Load);
  if (!takes_address && !expr.is(Op::Pointer)) return;
  const Buffer& buffer = takes_address ? expr[0].buffer() : expr.buffer();
  throw not_analyzed(concat("the address of ", quote(buffer->name), " is handed to code that Heddle cannot see into"),
                     expr.origin().or_else(origin));
}

}  // namespace

void check_supported(const Stmt& body) {
  walk(body, [](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) check_scope(store->buffer, store->origin);
    for_each_expr(stmt,
                  [&](const Expr& root) { walk(root, [&](const Expr& expr) { check_expr(expr, stmt.origin()); }); });
  });
}

}  // namespace heddle::lower
