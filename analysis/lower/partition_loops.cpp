/// A *tile* of a guard is a statement around it, in all of which, and in every thread of the block, the guard may hold.
/// Whether it does is one test, the same for the whole block, so barriers and warp operations may stand in both copies.
/// No statement is copied twice.

#include <algorithm>

#include <llvm/ADT/STLExtras.h>

#include "analysis/access/context.h"
#include "analysis/arith/relax.h"
#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/conditions.h"
#include "analysis/lower/edges.h"
#include "analysis/lower/passes.h"

namespace heddle::lower {

using namespace ir;
using arith::Facts;

namespace {

/// A copy pays for a guard that is tested so many times in its tile,
constexpr double kMinTestsInTile = 8;
/// and at least once for so many runs of the kernel's busiest statement.
constexpr double kMaxRunsPerTest = 8;
/// The trips of a loop whose extent is not a constant.
constexpr double kAssumedTrips = 64;

/// How often the last statement of the path runs for each run of the first.
double runs_along(std::span<const Stmt> path) {
  double runs = 1;
  for (const Stmt& stmt : path.first(path.size() - 1)) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || is_launched(stmt) || loop->kind == LoopKind::Vectorized) continue;
    runs *= loop->range.extent.as_int() ? static_cast<double>(*loop->range.extent.as_int()) : kAssumedTrips;
  }
  return runs;
}

/// Turns `for i: if i is small: a else: b` into a loop for `a` and one for `b`.
Stmt cut_in_two(const Stmt& stmt, const Facts& facts) {
  const For& loop = *stmt.as<For>();
  const auto* branch = loop.body.as<If>();
  if (loop.kind != LoopKind::Serial || !branch->else_body.defined()) return stmt;
  const Expr slack = is_movable(branch->condition, facts) ? slack_of(branch->condition, true) : Expr();
  const std::optional<Expr> stride = slack.defined() ? arith::stride_in(slack, loop.var) : std::nullopt;
  if (!stride || stride->as_int().value_or(0) >= 0 || slack.type() != loop.var.type()) return stmt;
  if (!is_movable(loop.range.min, facts) || !is_movable(loop.range.extent, facts)) return stmt;
  const Expr fitting = floor_div(substitute(slack, {{loop.var, loop.range.min}}), -*stride) + 1;
  const Expr count = arith::simplify(maximum(minimum(fitting, loop.range.extent), 0), facts);
  // A loop of constant extent can be unrolled, which keeps the arrays that it indexes in registers.
  if (loop.range.extent.as_int() && !count.as_int()) return stmt;
  For head = loop;
  head.range.extent = count;
  head.body = branch->then_body;
  For tail = loop;
  tail.var = loop.var.fresh();
  tail.range = {loop.range.min + count, loop.range.extent - count};
  tail.body = substitute(branch->else_body, {{loop.var, tail.var}});
  return sequence({head, rewrite(simplify_statements(tail, facts), shortened)});
}

class Partitioner {
 public:
  Partitioner(const Stmt& nest, const Facts& facts) : top_(facts), varying_(thread_dependent_vars(nest)) {
    survey(nest);
    std::erase_if(guards_, [&](const Guard& guard) { return runs_along(guard.path) * kMaxRunsPerTest < busiest_; });
    for (Guard& guard : guards_) guard.tile = widest_tile(guard);
    std::erase_if(guards_, [](const Guard& guard) {
      return runs_along(std::span(guard.path).subspan(guard.tile)) < kMinTestsInTile;
    });
  }

  Stmt visit(const Stmt& stmt, const Facts& facts) {
    const size_t depth = path_.size();
    const auto is_inside = [&](const Guard& guard) {
      return guard.path.size() > depth && guard.path[depth].same(stmt);
    };
    if (llvm::none_of(guards_, is_inside)) return stmt;
    const bool is_tile = llvm::none_of(guards_, [&](const Guard& g) { return is_inside(g) && g.tile > depth; });
    if (is_tile && may_be_copied(stmt)) return in_two_copies(stmt, facts);

    path_.push_back(stmt);
    const Stmt result =
        map_children(stmt, [&](const Stmt& child) { return visit(child, access::facts_inside(stmt, child, facts)); });
    path_.pop_back();
    const auto* loop = result.as<For>();
    const auto* branch = loop != nullptr ? loop->body.as<If>() : nullptr;
    return branch != nullptr && !uses_any(branch->condition, varying_) ? cut_in_two(result, facts) : result;
  }

 private:
  struct Guard {
    Path path;  ///< From the nest to the statement that tests it.
    Expr slack;
    size_t tile = 0;  ///< The place of its widest tile in `path`.
  };

  void survey(const Stmt& stmt) {
    path_.push_back(stmt);
    busiest_ = std::max(busiest_, runs_along(path_));
    settled(stmt, [&](const Expr& slack) {
      if (runs_along(path_) >= kMinTestsInTile) guards_.push_back({path_, slack});
      return false;
    });
    for_each_child(stmt, [&](const Stmt& child) { survey(child); });
    path_.pop_back();
  }

  /// The test that the slack, which stands at the end of the path, is not negative in all of `path[tile]`. None if that
  /// is no tile of it.
  Expr test_of(const Expr& slack, std::span<const Stmt> path, size_t tile) const {
    if (!is_movable(slack, top_)) return {};
    Facts ranges = top_;
    std::vector<Var> running;
    for (size_t i = 0; i + 1 < path.size(); ++i) {
      const auto* loop = path[i].as<For>();
      if (loop == nullptr) continue;
      ranges = ranges.with_range(loop->var, loop->range);
      if (i < tile && !is_bound_to(*loop, ThreadLevel::Thread)) continue;
      // A loop over all tiles is no tile, even if the guard holds throughout for some sizes.
      if (uses(slack, loop->var) && !loop->range.extent.as_int()) return {};
      running.push_back(loop->var);
    }
    const std::optional<Range> values = arith::relax(slack, running, ranges);
    if (!values || uses_any(values->min, varying_) || !is_movable(values->min, top_)) return {};
    const Expr test = arith::simplify(lt(-values->min - 1, 0), ranges);
    return test.is_false() ? Expr() : test;
  }

  size_t widest_tile(const Guard& guard) const {
    size_t tile = guard.path.size() - 1;
    for (bool tested = false; tile > 0 && !is_launched(guard.path[tile - 1]); --tile) {
      const auto* loop = guard.path[tile - 1].as<For>();
      if (loop == nullptr || (tested && !uses(guard.slack, loop->var))) continue;
      if (!test_of(guard.slack, guard.path, tile - 1).defined()) break;
      tested = true;
    }
    return tile;
  }

  /// The statement without the guards for which `path_[tile]` is a tile. `tests` gets their tests.
  Stmt unguarded(const Stmt& stmt, size_t tile, std::vector<Expr>& tests) {
    path_.push_back(stmt);
    const Stmt header = settled(stmt, [&](const Expr& slack) {
      const Expr test = test_of(slack, path_, tile);
      if (test.defined()) tests.push_back(test);
      return test.defined();
    });
    Stmt result = map_children(header, [&](const Stmt& child) { return unguarded(child, tile, tests); });
    path_.pop_back();
    return result;
  }

  Stmt in_two_copies(const Stmt& stmt, const Facts& facts) {
    std::vector<Expr> tests;
    const Stmt fast = unguarded(stmt, path_.size(), tests);
    const Expr full = simplify_guard(all_of(tests), facts);
    if (tests.empty() || arith::evidently(logical_not(full), facts)) return stmt;
    return If{full, fast, stmt, stmt.origin()};
  }

  const Facts& top_;
  std::vector<Var> varying_;
  std::vector<Guard> guards_;  ///< Those for which a copy pays.
  double busiest_ = 1;
  Path path_;
};

}  // namespace

Stmt partition_loops(const Stmt& nest, const Facts& facts) { return Partitioner(nest, facts).visit(nest, facts); }

}  // namespace heddle::lower
