#include <array>
#include <map>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/bindings.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"

namespace heddle::lower {

using namespace ir;

namespace {

bool only_fills_shared(const Stmt& root) {
  return !contains(root, [](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    return store != nullptr && !is_shared(store->buffer);
  });
}

class Unifier {
 public:
  Unifier(const Stmt& nest, const arith::Facts& facts) : facts_(facts), inner_(let_vars(nest)) {
    walk(nest, [&](const Stmt& stmt) {
      if (const auto* loop = stmt.as<For>()) inner_.insert(loop->var);
      if (is_launched(stmt) && !only_fills_shared(stmt))
        names_.try_emplace(stmt.as<For>()->thread, stmt.as<For>()->var.name());
    });
  }

  Stmt unify(const Stmt& nest) {
    Stmt body = visit(nest);
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
      if (!*axis) continue;
      For loop = **axis;
      loop.body = body;
      body = std::move(loop);
    }
    // Threads now stand outside every buffer, so each needs only its own part of one that it does not share.
    return compact_buffers(body, body, unshared_, facts_);
  }

 private:
  struct Join {
    ThreadAxis axis{};
    int number = 0;
  };

  Stmt visit(const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (stmt.kind() == StmtKind::Allocate) return visit_allocate(stmt);
    if (loop != nullptr && loop->kind == LoopKind::Thread && !thread_axis_of(*loop)) {
      throw not_analyzed(concat(quote(loop->thread), " is not a thread axis of CUDA"), loop->origin);
    }
    if (!is_launched(stmt)) return map_children(stmt, [&](const Stmt& child) { return visit(child); });

    const Expr index = join(*loop);
    return substitute(visit(loop->body), {{loop->var, index + loop->range.min}});
  }

  Stmt visit_allocate(const Stmt& stmt) {
    const int earlier = joins_;
    Stmt result = map_children(stmt, [&](const Stmt& child) { return visit(child); });
    const Buffer& buffer = stmt.as<Allocate>()->buffer;
    for (const Join& last : last_joins_) {
      if (last.number > earlier && !shared_along(storage_of(buffer), last.axis)) unshared_.try_emplace(buffer);
    }
    return result;
  }

  /// Makes the loop one with the first that is bound to its axis, and gives the axis's variable.
  Var join(const For& written) {
    For loop = written;
    loop.range = range_to(arith::simplify(written.range.extent, facts_));
    const auto varies = [&](const Expr& expr) { return expr.is(Op::Var) && inner_.contains(expr.var()); };
    if (!is_pure(loop.range.extent) || contains(loop.range.extent, varies)) {
      throw not_analyzed(
          concat("the extent ", loop.range.extent, " of ", loop.thread, " is not known before the launch"),
          loop.origin);
    }
    const ThreadAxis axis = *thread_axis_of(loop);
    const int slot = (axis.level == ThreadLevel::Block ? 2 : 5) - axis.dimension;
    std::optional<For>& first = axes_[slot];
    last_joins_[slot] = {axis, ++joins_};
    if (!first) {
      first = std::move(loop);
      const std::string& name = names_.try_emplace(written.thread, written.var.name()).first->second;
      first->var = Var(name, written.var.type(), written.var.origin());
    }
    return first->var;
  }

  const arith::Facts& facts_;
  std::unordered_set<Var> inner_;           ///< The variables that the nest defines.
  std::array<std::optional<For>, 6> axes_;  ///< From blockIdx.z to threadIdx.x.
  int joins_ = 0;
  std::array<Join, 6> last_joins_;
  /// An axis is named after a loop of the computation, rather than one that fetches its operands.
  std::map<std::string, std::string> names_;
  Layouts unshared_;
};

}  // namespace

Stmt unify_threads(const Stmt& nest, const arith::Facts& facts, arith::Prover& prover, Diagnostics& faults) {
  for (Clash& clash : find_clashes(nest, facts, prover)) faults.push_back(std::move(clash.diagnostic));
  return Unifier(nest, facts).unify(nest);
}

}  // namespace heddle::lower
