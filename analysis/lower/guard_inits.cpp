#include "analysis/ir/build.h"
#include "analysis/lower/passes.h"

namespace heddle::lower {

using namespace ir;

Stmt guard_inits(const Stmt& body) {
  return rewrite(body, [](const Stmt& stmt) -> Stmt {
    const auto* old = stmt.as<Block>();
    if (old == nullptr || !old->init.defined()) return stmt;
    std::vector<Expr> at_minimum;
    for (const BlockIter& iter : old->iters) {
      if (iter.kind == IterKind::Reduce) at_minimum.push_back(eq(iter.var, iter.domain.min));
    }
    Block block = *old;
    block.body = sequence({guarded(all_of(at_minimum), old->init, old->init.origin()), old->body});
    block.init = {};
    return block;
  });
}

}  // namespace heddle::lower
