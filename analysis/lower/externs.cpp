#include "analysis/lower/externs.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"
#include "analysis/lower/warp_passes.h"

namespace heddle::lower {

using namespace ir;

namespace {

bool makes_extern_calls(const Stmt& stmt) {
  bool found = false;
  walk_exprs(stmt, [&](const Expr& expr) { found = found || as_extern_call(expr); });
  return found;
}

Expr import_of(const Stmt& stmt) {
  if (const auto* attr = stmt.as<Attr>()) return attr->key == kImportC ? attr->value : Expr();
  const auto annotated = [](const Attrs& annotations) {
    const auto found = annotations.find(kImportC);
    return found == annotations.end() ? Expr() : found->second.scalar;
  };
  if (const auto* loop = stmt.as<For>()) return annotated(loop->annotations);
  return stmt.as<Block>() != nullptr ? annotated(stmt.as<Block>()->annotations) : Expr();
}

}  // namespace

std::optional<ExternCall> as_extern_call(const Expr& expr) {
  if (!expr.is(Op::Call) || expr.operands().empty()) return std::nullopt;
  if (expr.name() == "atomic_add") return ExternCall{"atomicAdd", expr.operands()};
  if ((expr.name() != "call_extern" && expr.name() != "call_pure_extern") || !expr[0].is(Op::String))
    return std::nullopt;
  return ExternCall{expr[0].name(), expr.operands().subspan(1)};
}

Expr pointee_of(const Expr& argument) {
  const bool is_address = argument.is(Op::Call) && argument.name() == "address_of" && argument.operands().size() == 1;
  return is_address && argument[0].is(Op::Load) ? argument[0] : element_at(argument, 0);
}

Stmt address_elements(const Stmt& placed) {
  return rewrite_exprs(placed, [](const Expr& expr) {
    if (!as_extern_call(expr)) return expr;
    return map_operands(expr, [&](const Expr& argument) {
      const Expr element = pointee_of(argument);
      return element.defined() ? call("address_of", kHandle, {&element, 1}, argument.origin()) : argument;
    });
  });
}

Stmt with_imports(const Stmt& kernel, const Stmt& function) {
  if (!makes_extern_calls(kernel)) return kernel;
  std::vector<std::string> sources;
  walk(function, [&](const Stmt& stmt) {
    const Expr source = import_of(stmt);
    if (source.is(Op::String) && !llvm::is_contained(sources, source.name())) sources.push_back(source.name());
  });
  if (sources.empty()) return kernel;
  return Attr{std::string(kImportC), string_literal(join(sources, "\n")), kernel, kernel.origin()};
}

}  // namespace heddle::lower
