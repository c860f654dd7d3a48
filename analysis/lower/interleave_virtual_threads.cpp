#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"

namespace heddle::lower {

using namespace ir;

namespace {

bool stores_to_shared(const Stmt& root) {
  return contains(root, [](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    return store != nullptr && is_shared(store->buffer);
  });
}

/// Whether the virtual threads must keep in step inside the statement, because they may hand each other values there.
bool needs_lockstep(const Stmt& stmt) { return has_barrier(stmt) || stores_to_shared(stmt); }

/// One loop over virtual threads.
class Interleaver {
 public:
  explicit Interleaver(const For& loop) : loop_(loop) {}

  Stmt run() {
    const Stmt body = open(loop_.body);
    walk(body, [&](const Stmt& stmt) {
      if (const auto* allocate = stmt.as<Allocate>()) inner_.insert(allocate->buffer);
    });
    size_t known = 0;
    do {
      known = copies_.size() + varying_.size();
      spread(body, false);
    } while (known != copies_.size() + varying_.size());
    // From here on, whatever differs between the virtual threads shows the loop's variable.
    return distribute(redirect(body, copies_));
  }

 private:
  /// Takes apart the lets and branches that would keep the loop from reaching the statements inside them.
  Stmt open(const Stmt& root) const {
    return rewrite(root, [&](const Stmt& stmt) {
      if (const auto* let = stmt.as<Let>(); let != nullptr && needs_lockstep(stmt)) return spill(*let);
      const auto* branch = stmt.as<If>();
      const bool splits = branch != nullptr && is_pure(branch->condition) && uses(branch->condition, loop_.var);
      return splits && needs_lockstep(stmt) ? sink_branch(*branch, needs_lockstep) : stmt;
    });
  }

  bool varies(const Expr& root) const {
    return contains(root, [&](const Expr& expr) {
      if (expr.is(Op::Var)) return varying_.contains(expr.var());
      return expr.is(Op::Load) && copies_.contains(expr.buffer());
    });
  }

  bool header_varies(const Stmt& stmt) const {
    bool found = false;
    for_each_expr(stmt, [&](const Expr& expr) { found = found || varies(expr); });
    return found;
  }

  /// Finds the buffers that would not hold the same for each virtual thread.
  void spread(const Stmt& stmt, bool under_varying_control) {
    const bool differs = header_varies(stmt);
    if (const auto* let = stmt.as<Let>(); let != nullptr && differs) varying_.insert(let->var);
    if (const auto* loop = stmt.as<For>(); loop != nullptr && differs) varying_.insert(loop->var);
    const auto* store = stmt.as<Store>();
    if (store != nullptr && inner_.contains(store->buffer) && !copies_.contains(store->buffer)) {
      // Shared memory stays one copy, unless the virtual threads would put different values in the same place.
      const bool moves =
          std::any_of(store->indices.begin(), store->indices.end(), [&](const Expr& index) { return varies(index); });
      const bool is_private = is_shared(store->buffer) ? differs && !moves : differs || under_varying_control;
      if (is_private) copies_.emplace(store->buffer, copy_for_each(loop_, store->buffer));
    }
    for_each_child(stmt, [&](const Stmt& child) { spread(child, under_varying_control || differs); });
  }

  Stmt distribute(const Stmt& stmt) const {
    if (!uses(stmt, loop_.var)) return stmt;
    const auto* loop = stmt.as<For>();
    bool stops = loop != nullptr && loop->kind == LoopKind::Vectorized;
    for_each_expr(stmt, [&](const Expr& expr) { stops = stops || uses(expr, loop_.var); });
    if (!stops) return map_children(stmt, [&](const Stmt& child) { return distribute(child); });

    check_apart(stmt);
    const Var var = loop_.var.fresh();
    return For{.var = var,
               .range = loop_.range,
               .kind = loop_.range.extent.as_int() ? LoopKind::Unrolled : LoopKind::Serial,
               .body = substitute(stmt, {{loop_.var, var}}),
               .origin = loop_.origin};
  }

  /// Each virtual thread runs the whole statement in turn, so none may wait there for what another stores.
  void check_apart(const Stmt& whole) const {
    walk(whole, [&](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      if (store == nullptr || !is_shared(store->buffer) || !uses(stmt, loop_.var)) return;
      const auto reads_another = [&](const Expr& expr) {
        return expr.is(Op::Load) && expr.buffer() == store->buffer && !equal(expr.operands(), store->indices);
      };
      const auto is_other_reader = [&](const Stmt& other) {
        bool found = false;
        for_each_expr(other, [&](const Expr& expr) { found = found || contains(expr, reads_another); });
        return found && !other.same(stmt);
      };
      if (contains(whole, is_other_reader)) {
        throw not_analyzed(concat("the virtual threads of ", quote(loop_.var.name()), " share ",
                                  quote(store->buffer->name), " inside control flow that differs between them"),
                           whole.origin());
      }
    });
  }

  const For& loop_;
  std::unordered_set<Buffer> inner_;
  std::unordered_set<Var> varying_{loop_.var};
  Views copies_;
};

}  // namespace

Stmt interleave_virtual_threads(const Stmt& nest) {
  return rewrite(nest, [](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || !is_bound_to(*loop, ThreadLevel::Virtual)) return stmt;
    const Expr& count = loop->range.extent;
    if (count.as_int().value_or(0) >= 1) return Interleaver(*loop).run();
    // One after another, they need no copies of their buffers, whose size would not be constant.
    if (!needs_lockstep(loop->body)) {
      return Stmt(For{.var = loop->var, .range = loop->range, .body = loop->body, .origin = loop->origin});
    }
    if (!is_pure(count)) {
      throw not_analyzed(concat("the number of virtual threads, ", count, ", is read from memory"), loop->origin);
    }
    return guarded(gt(count, 0), Interleaver(*loop).run(), loop->origin);
  });
}

}  // namespace heddle::lower
