#include <algorithm>
#include <array>
#include <map>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"

namespace heddle::lower {

using namespace ir;

namespace {

Note bound_here(const For& loop) {
  return {concat(quote(loop.var.name()), " has extent ", loop.range.extent, " and is bound to ", loop.thread),
          loop.origin};
}

bool only_fills_shared(const Stmt& root) {
  return !contains(root, [](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    return store != nullptr && !is_shared(store->buffer);
  });
}

class Unifier {
 public:
  Unifier(const Stmt& nest, const arith::Facts& facts, arith::Prover& prover)
      : facts_(facts), prover_(prover), inner_(let_vars(nest)) {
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
  Stmt visit(const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (const auto* allocate = stmt.as<Allocate>()) note_if_unshared(*allocate);
    if (loop != nullptr && loop->kind == LoopKind::Thread && !thread_axis_of(*loop)) {
      throw not_analyzed(concat(quote(loop->thread), " is not a thread axis of CUDA"), loop->origin);
    }
    if (!is_launched(stmt)) return map_children(stmt, [&](const Stmt& child) { return visit(child); });

    check_nesting(*loop);
    const Expr index = join(*loop);
    enclosing_.push_back(loop);
    const Stmt body = visit(loop->body);
    enclosing_.pop_back();
    return substitute(body, {{loop->var, index + loop->range.min}});
  }

  void note_if_unshared(const Allocate& allocate) {
    const auto divides_it = [&](const Stmt& stmt) {
      return is_launched(stmt) && !shared_along(storage_of(allocate.buffer), *thread_axis_of(*stmt.as<For>()));
    };
    if (contains(allocate.body, divides_it)) unshared_.try_emplace(allocate.buffer);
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
    std::optional<For>& first = axes_[(axis.level == ThreadLevel::Block ? 2 : 5) - axis.dimension];
    if (!first) {
      first = std::move(loop);
      const std::string& name = names_.try_emplace(written.thread, written.var.name()).first->second;
      first->var = Var(name, written.var.type(), written.var.origin());
    } else if (!loop.range.extent.is_int(1) || uses(loop.body, loop.var)) {
      // A unit loop whose variable is not used is no different from a statement outside the axis.
      check_extents(*first, loop);
    }
    return first->var;
  }

  /// TVM launches the first extent, and runs every loop of the axis over it without a guard.
  void check_extents(const For& first, const For& loop) {
    if (equal(first.range.extent, loop.range.extent)) return;
    const arith::Verdict same = prover_.prove(eq(first.range.extent, loop.range.extent), facts_);
    if (same.proved()) return;
    const std::string extents = concat(first.range.extent, " and ", loop.range.extent);
    if (!same.refuted()) {
      throw not_analyzed(concat("the extents ", extents, " of ", loop.thread, " could not be proved equal"),
                         loop.origin);
    }
    throw Refusal(
        {.rule = "thread-extent-mismatch",
         .message = concat("loops of extents ", extents, " are bound to ", loop.thread, " in one kernel"),
         .origin = loop.origin,
         .notes = {bound_here(first), bound_here(loop)},
         .witness = arith::describe(same.witness),
         .help = concat("split one of the loops so that the part bound to ", loop.thread, " has the other's extent")});
  }

  /// Nested loops of one axis run only where their variables are equal. That is harmless, as in a cooperative fetch,
  /// if the inner one does the same in each iteration of the outer one.
  void check_nesting(const For& loop) const {
    for (const For* outer : enclosing_) {
      if (outer->thread != loop.thread || outer->range.extent.is_int(1) || !uses(loop.body, outer->var)) continue;
      const std::string message = concat(quote(loop.var.name()), " and the loop ", quote(outer->var.name()),
                                         " around it are both bound to ", loop.thread);
      if (loop.range.extent.is_int(1) || !stores_by_both(loop.body, outer->var, loop.var))
        throw not_analyzed(message, loop.origin);
      throw Refusal({.rule = "axis-bound-twice",
                     .message = message + ", so only the iterations where they are equal run",
                     .origin = loop.origin,
                     .notes = {bound_here(*outer), bound_here(loop)},
                     .help = "fuse the two loops, or bind one of them to another axis"});
    }
  }

  static bool stores_by_both(const Stmt& body, const Var& a, const Var& b) {
    return contains(body, [&](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      const auto indexed_by = [&](const Var& var) {
        return std::any_of(store->indices.begin(), store->indices.end(),
                           [&](const Expr& index) { return uses(index, var); });
      };
      return store != nullptr && storage_of(store->buffer) == Storage::Global && indexed_by(a) && indexed_by(b);
    });
  }

  const arith::Facts& facts_;
  arith::Prover& prover_;
  std::unordered_set<Var> inner_;           ///< The variables that the nest defines.
  std::array<std::optional<For>, 6> axes_;  ///< From blockIdx.z to threadIdx.x.
  /// An axis is named after a loop of the computation, rather than one that fetches its operands.
  std::map<std::string, std::string> names_;
  std::vector<const For*> enclosing_;
  Layouts unshared_;
};

}  // namespace

Stmt unify_threads(const Stmt& nest, const arith::Facts& facts, arith::Prover& prover) {
  return Unifier(nest, facts, prover).unify(nest);
}

}  // namespace heddle::lower
