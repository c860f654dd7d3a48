#include "analysis/access/regions.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/passes.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// Whether a barrier stands in the statement, or may have to.
bool may_synchronize(const Stmt& stmt) {
  return contains(stmt, [](const Stmt& inner) {
    const auto* store = inner.as<Store>();
    return inner.kind() == StmtKind::Barrier || (store != nullptr && is_shared(store->buffer));
  });
}

Stmt resolve(const Match& match, const Stmt& body) {
  const std::vector<Expr>& shape = match.buffer->shape;
  const std::span<const Range> ranges = std::span(match.source.ranges).last(shape.size());
  VarMap sizes;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim].is(Op::Var)) sizes.emplace(shape[dim].var(), ranges[dim].extent);
  }
  const auto indices = [&](std::span<const Expr> inner) { return access::source_indices(match, inner); };
  return substitute(redirect(body, {{match.buffer, {match.source.buffer, indices}}}), sizes);
}

Stmt without_block(const Block& block) {
  Stmt body = block.body;
  for (auto match = block.matches.rbegin(); match != block.matches.rend(); ++match) body = resolve(*match, body);
  body = substitute(body, bindings_of(block));
  const Expr predicate = predicate_of(block);
  // Threads that the predicate leaves out must still come to the barriers.
  return is_pure(predicate) ? sink_guard(predicate, body, may_synchronize) : guarded(predicate, body, block.origin);
}

bool is_index_let(const Let& let) {
  const Type type = let.var.type();
  return (type.is_integer() || type.is_bool()) && is_pure(let.value);
}

}  // namespace

Stmt remove_blocks(const Stmt& body) {
  return rewrite(body, [](const Stmt& stmt) -> Stmt {
    if (const auto* block = stmt.as<Block>()) return without_block(*block);
    const auto* let = stmt.as<Let>();
    return let != nullptr && is_index_let(*let) ? substitute(let->body, {{let->var, let->value}}) : stmt;
  });
}

}  // namespace heddle::lower
