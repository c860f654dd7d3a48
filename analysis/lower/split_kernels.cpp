#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"
#include "analysis/lower/sharing.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// The most launches that the loops around kernels may be written out as.
constexpr int64_t kMaxRepeats = 64;

bool is_unsized(const Buffer& buffer) { return !is_global(buffer) && !span_of(buffer).as_int(); }

bool has_work(const Stmt& root) {
  return contains(root, [](const Stmt& stmt) {
    const auto* evaluate = stmt.as<Evaluate>();
    if (evaluate == nullptr) return stmt.kind() == StmtKind::Store;
    return has_effects(evaluate->value) && !(evaluate->value.is(Op::Call) && evaluate->value.name() == "assume");
  });
}

/// A buffer that is declared inside bound loops is private to their iterations, so in the workspace each needs a copy.
Stmt copy_private(const Stmt& body, bool (*is_workspace)(const Buffer&)) {
  return rewrite(body, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || loop->kind != LoopKind::Thread) return stmt;
    Views views;
    walk(stmt, [&](const Stmt& inner) {
      const auto* allocate = inner.as<Allocate>();
      if (allocate != nullptr && is_workspace(allocate->buffer)) {
        views.emplace(allocate->buffer, copy_for_each(*loop, allocate->buffer));
      }
    });
    return redirect(stmt, views);
  });
}

bool is_bound_loop(const Stmt& stmt) { return stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::Thread; }

/// How many of the outermost bound loops use the buffer.
size_t launches_using(const Stmt& stmt, const Buffer& buffer) {
  if (is_bound_loop(stmt)) return reads_or_writes(stmt, buffer) ? 1 : 0;
  size_t count = 0;
  for_each_child(stmt, [&](const Stmt& child) { count += launches_using(child, buffer); });
  return count;
}

/// Whether TVM's kernels would each have their own copy of a buffer in it. Joining them would hide that fault.
bool passes_between_launches(const Stmt& stmt) {
  if (is_bound_loop(stmt)) return false;
  const auto* allocate = stmt.as<Allocate>();
  bool found = allocate != nullptr && !is_global(allocate->buffer) && launches_using(stmt, allocate->buffer) > 1;
  for_each_child(stmt, [&](const Stmt& child) { found = found || passes_between_launches(child); });
  return found;
}

class Splitter {
 public:
  Splitter(const arith::Facts& facts, arith::Prover& prover, Diagnostics& faults)
      : facts_(facts), prover_(prover), faults_(faults) {}

  Launches split(const Stmt& body) {
    visit(copy_private(body, is_global));
    for (Stmt& nest : launches_.nests) nest = take_workspace(nest);
    if (!checks_.empty() && !launches_.nests.empty()) {
      launches_.nests.front() = sequence({sequence(checks_), launches_.nests.front()});
    }
    return std::move(launches_);
  }

 private:
  void visit(const Stmt& stmt) {
    if (const auto* check = stmt.as<Assert>(); check != nullptr && is_pure(check->condition)) {
      checks_.push_back(guarded(guard_, stmt, check->origin));
    } else if (stmt.kind() == StmtKind::Seq || stmt.kind() == StmtKind::Attr) {
      for_each_child(stmt, [&](const Stmt& child) { visit(child); });
    } else if (const auto* allocate = stmt.as<Allocate>()) {
      visit_allocate(*allocate);
    } else if (const auto* let = stmt.as<Let>(); let != nullptr && is_pure(let->value)) {
      visit(substitute(let->body, {{let->var, let->value}}));
    } else if (const auto* branch = stmt.as<If>(); branch != nullptr && is_pure(branch->condition)) {
      visit_guarded(branch->condition, branch->then_body);
      visit_guarded(logical_not(branch->condition), branch->else_body);
    } else if (is_bound_loop(stmt) || !has_launch(stmt)) {
      launch(stmt);
    } else {
      visit_around_launches(stmt);
    }
  }

  void launch(const Stmt& nest) {
    if (has_work(nest) || nest.kind() == StmtKind::Assert)
      launches_.nests.push_back(guarded(guard_, nest, nest.origin()));
  }

  void visit_guarded(const Expr& condition, const Stmt& body) {
    const Expr outer = guard_;
    guard_ = logical_and(outer, condition);
    if (body.defined() && !guard_.is_false()) visit(body);
    guard_ = outer;
  }

  void visit_allocate(const Allocate& allocate) {
    const Buffer& buffer = allocate.buffer;
    const size_t first = launches_.nests.size();
    visit(allocate.body);
    std::vector<Stmt*> users;
    for (Stmt& nest : std::span(launches_.nests).subspan(first)) {
      if (reads_or_writes(nest, buffer)) users.push_back(&nest);
    }
    const bool on_device = std::any_of(users.begin(), users.end(), [](const Stmt* nest) { return has_launch(*nest); });
    if (users.size() > 1 && (is_global(buffer) || !on_device)) {
      add_workspace(buffer);
      return;
    }
    for (Stmt* user : users) *user = Allocate{buffer, *user, allocate.origin};
    if (users.size() < 2) return;
    // Each has a copy of its own, in which a replay finds nothing.
    const std::string reason = concat(quote(buffer->name), " is in ", quote(buffer->scope),
                                      " memory, and would have to last from one kernel to the next");
    faults_.push_back(not_analyzed(reason, allocate.origin,
                                   "attach its producer to a loop of its consumer, or give it the scope \"global\"")
                          .diagnostic());
  }

  /// A loop or branch around bound loops orders whole launches. It moves inside the kernel if no thread needs that.
  void visit_around_launches(const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    const Expr extent = loop != nullptr ? arith::simplify(loop->range.extent, facts_) : Expr();
    const int64_t trips = extent.as_int().value_or(kMaxRepeats + 1);
    if (trips != 1 && !passes_between_launches(stmt) && threads_keep_to_themselves(stmt)) {
      launch(stmt);
      return;
    }
    if (loop == nullptr || (trips > 1 && trips > kMaxRepeats - repeats_)) {
      throw not_analyzed(
          "this statement stands around bound loops whose threads may depend on each other, so the host would have to "
          "run it",
          stmt.origin());
    }
    if (trips > 1) repeats_ += trips;
    for (int64_t trip = 0; trip < trips; ++trip) visit(substitute(loop->body, {{loop->var, loop->range.min + trip}}));
  }

  /// Whether the statement fits one launch in which no two threads meet in global memory.
  bool threads_keep_to_themselves(const Stmt& stmt) const {
    Stmt nest;
    Diagnostics clashes;
    try {
      nest = unify_threads(stmt, facts_, prover_, clashes);
    } catch (const Refusal&) {
      return false;
    }
    if (!clashes.empty()) return false;
    const Sharing sharing(nest, true);
    const std::vector<Touch> touches = sharing.touches(nest, facts_, is_global);
    return std::all_of(touches.begin(), touches.end(), [&](const Touch& a) {
      const auto apart = [&](const Touch& b) { return sharing.evidently_apart(a, b, facts_); };
      return !a.writes || std::all_of(touches.begin(), touches.end(), apart);
    });
  }

  /// Where there is only one thread, workspace serves for a buffer of any scope whose size is not constant.
  Stmt take_workspace(const Stmt& nest) {
    const bool launched = has_launch(nest);
    return rewrite(launched ? nest : copy_private(nest, is_unsized), [&](const Stmt& stmt) {
      const auto* allocate = stmt.as<Allocate>();
      if (allocate == nullptr) return stmt;
      if (!is_global(allocate->buffer) && (launched || !is_unsized(allocate->buffer))) return stmt;
      add_workspace(allocate->buffer);
      return allocate->body;
    });
  }

  void add_workspace(const Buffer& buffer) {
    std::vector<Buffer>& workspace = launches_.workspace;
    if (std::find(workspace.begin(), workspace.end(), buffer) == workspace.end()) workspace.push_back(buffer);
  }

  const arith::Facts& facts_;
  arith::Prover& prover_;
  Diagnostics& faults_;
  Launches launches_;
  Expr guard_ = bool_literal(true);
  std::vector<Stmt> checks_;  ///< Assertions about the scalars; the first kernel makes them.
  int64_t repeats_ = 0;
};

}  // namespace

Launches split_kernels(const Stmt& body, const arith::Facts& facts, arith::Prover& prover, Diagnostics& faults) {
  return Splitter(facts, prover, faults).split(body);
}

}  // namespace heddle::lower
