#include <algorithm>

#include "analysis/access/context.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/async_copies.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"
#include "analysis/lower/shared_memory.h"
#include "analysis/lower/sharing.h"

namespace heddle::lower {

using namespace ir;
using arith::Facts;

namespace {

using Touches = std::vector<Touch>;

/// No loop is lengthened beyond this so that all threads come to its barriers.
constexpr int64_t kMaxPaddedTrips = 1024;

/// Why a barrier stands where it does.
struct Need {
  std::string what;  ///< "the barrier before this read of "A"".
  Origin origin;
  std::vector<Note> notes;
  bool certain = false;               ///< Whether it is the user's own, or two threads were shown to meet.
  Facts facts;                        ///< Where it stands.
  bool is_freed = false;              ///< Whether a guard among those facts was cut, so that more threads come to it.
  std::vector<WitnessValue> meeting;  ///< Where the two threads were shown to meet.
};

/// A barrier that some thread may not come to.
struct Straggler {
  Need need;
  arith::Verdict follow;  ///< Whether all threads follow one that comes to it.

  bool is_shown() const { return need.certain && follow.refuted(); }
};

/// A statement with its barriers in place, as its neighbours see it.
struct Synced {
  Stmt stmt;
  Touches first;            ///< The accesses that may come before its first barrier.
  Touches last;             ///< Those that may come after its last.
  bool separates = false;   ///< Whether every way through it passes a barrier.
  std::vector<Need> needs;  ///< One for each of its barriers.
};

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

Synced barrier(Need need) {
  const Origin origin = need.origin;
  return {.stmt = Barrier{.origin = origin}, .separates = true, .needs = {std::move(need)}};
}

/// One after the other, with no barrier added.
Synced chain(Synced a, const Synced& b) {
  a.stmt = sequence({a.stmt, b.stmt});
  if (!a.separates) append(a.first, b.first);
  if (b.separates) a.last.clear();
  append(a.last, b.last);
  a.separates = a.separates || b.separates;
  append(a.needs, b.needs);
  return a;
}

/// Keeps of the accesses those in one iteration of a loop.
void pin(Touches& touches, const Var& loop, const Expr& iteration) {
  for (Touch& touch : touches) {
    for (Expr& index : touch.indices) index = arith::simplify(substitute(index, {{loop, iteration}}));
    touch.facts = touch.facts.assuming(eq(loop, iteration));
  }
}

bool is_compound(const Stmt& stmt) { return stmt.kind() != StmtKind::Store; }

/// Whether each barrier of the statement is outside every branch that tests `condition`.
bool is_clear_of(const Stmt& root, const Expr& condition) {
  return !contains(root, [&](const Stmt& stmt) {
    const auto* branch = stmt.as<If>();
    return branch != nullptr && equal(branch->condition, condition) && has_barrier(stmt);
  });
}

class Synchronizer {
 public:
  Synchronizer(const Stmt& nest, std::span<const Overlay> overlays, arith::Prover& prover, Diagnostics& faults)
      : sharing_(nest, false), overlays_(overlays), prover_(prover), faults_(faults) {
    varying_.insert(sharing_.threads().begin(), sharing_.threads().end());
    walk(nest, [&](const Stmt& stmt) {
      const auto* allocate = stmt.as<Allocate>();
      if (allocate != nullptr && is_shared(allocate->buffer)) shared_.insert(allocate->buffer);
    });
  }

  Synced visit(const Stmt& stmt, const Facts& facts) {
    if (const auto* allocate = stmt.as<Allocate>()) {
      Synced body = visit(allocate->body, facts);
      body.stmt = map_children(stmt, [&](const Stmt& /*old*/) { return body.stmt; });
      return body;
    }
    if (!stmt.defined() || !matters(stmt)) return {.stmt = stmt};
    if (const auto* own = stmt.as<Barrier>()) {
      if (own->scope == "warp") return {.stmt = stmt};
      if (own->scope == kAfterWait) return barrier({"the barrier of this pipeline", own->origin, {}, false, facts});
      return {.stmt = stmt, .separates = true, .needs = {{"this barrier", own->origin, {}, true, facts}}};
    }
    if (const auto* seq = stmt.as<Seq>()) return visit_sequence(*seq, facts);
    if (const auto* loop = stmt.as<For>()) return visit_for(stmt, *loop, facts);
    if (const auto* loop = stmt.as<While>()) return visit_while(stmt, *loop, facts);
    if (const auto* branch = stmt.as<If>()) return visit_if(stmt, *branch, facts);
    if (const auto* let = stmt.as<Let>(); let != nullptr && varies(let->value)) varying_.insert(let->var);
    Synced result = header(stmt, facts);
    result.stmt = map_children(stmt, [&](const Stmt& child) {
      result = follow(result, visit(child, access::facts_inside(stmt, child, facts)), facts);
      return result.stmt;
    });
    return result;
  }

 private:
  bool matters(const Stmt& stmt) const {
    const auto is_read = [&](const Expr& expr) {
      return (expr.is(Op::Load) || expr.is(Op::Pointer)) && shared_.contains(expr.buffer());
    };
    return has_barrier(stmt) || (!shared_.empty() && contains(stmt, [&](const Stmt& inner) {
             bool found = inner.as<Store>() != nullptr && shared_.contains(inner.as<Store>()->buffer);
             for_each_expr(inner, [&](const Expr& expr) { found = found || contains(expr, is_read); });
             return found;
           }));
  }

  /// Whether the threads of a block may find different values.
  bool varies(const Expr& root) const {
    if (sharing_.threads().empty()) return false;
    return has_effects(root) || contains(root, [&](const Expr& expr) {
             if (expr.is(Op::Var)) return varying_.contains(expr.var());
             return expr.is(Op::Load) && storage_of(expr.buffer()) == Storage::Local;
           });
  }

  /// The accesses of the statement itself, without those of its children.
  Synced header(const Stmt& stmt, const Facts& facts) const {
    const Stmt bare = map_children(stmt, [](const Stmt&) { return Stmt(); });
    if (!matters(bare)) return {};
    const Touches touches = sharing_.touches(bare, facts, is_shared);
    return {.first = touches, .last = touches};
  }

  /// The need for a barrier between the two, or, if `loop` is given, between their iterations of it. If each iteration
  /// passes a barrier, only neighbours can meet, and `each_trip` has the facts in one.
  std::optional<Need> hazard(const Touches& earlier, const Touches& later, const Facts& context, const Var& loop = {},
                             const Facts* each_trip = nullptr) {
    std::optional<Need> need;
    for (const Touch& b : later) {
      for (const Touch& a : earlier) {
        if (!need && (a.writes || b.writes) && overlap(overlays_, a.buffer, b.buffer)) {
          need = {concat("the barrier before ", quote(b.buffer->name), " takes the place of ", quote(a.buffer->name)),
                  b.origin,
                  {},
                  false,
                  context};
        }
        if (each_trip != nullptr && sharing_.apart_in_next_trip(a, b, *each_trip, loop)) continue;
        if (sharing_.evidently_apart(a, b, context, loop)) continue;
        // A needless barrier is harmless, and the prover is slow. It is asked only where one would be an obstacle, or
        // would stand inside a loop that fills a buffer.
        const bool worth_proof =
            divergence_ > 0 || (loop.defined() && a.writes && b.writes && equal(a.indices, b.indices));
        const arith::Verdict apart =
            worth_proof ? sharing_.prove_apart(a, b, context, loop, prover_) : arith::Verdict{};
        if (apart.proved()) continue;
        const std::string name = quote(b.buffer->name);
        need = Need{concat("the barrier that this ", b.writes ? "write to " : "read of ", name, " needs"),
                    b.origin,
                    {{concat("another thread ", a.writes ? "writes" : "reads", " the same element of ", name, " here"),
                      a.origin}},
                    apart.refuted(),
                    context};
        need->meeting = arith::describe(apart.witness);
        if (need->certain || divergence_ == 0) return need;
      }
    }
    return need;
  }

  /// One after the other, with a barrier between them if they need one.
  Synced follow(Synced a, const Synced& b, const Facts& facts) {
    if (std::optional<Need> need = hazard(a.last, b.first, facts)) a = chain(std::move(a), barrier(std::move(*need)));
    return chain(std::move(a), b);
  }

  Synced visit_sequence(const Seq& seq, const Facts& facts) {
    Synced all;
    std::vector<Stmt> done;  // Kept apart, or each child would copy all before it.
    for (const Stmt& child : seq.stmts) {
      all = follow(std::move(all), visit(child, facts), facts);
      done.push_back(std::exchange(all.stmt, {}));
    }
    all.stmt = sequence(done);
    return all;
  }

  Synced visit_for(const Stmt& stmt, const For& loop, const Facts& facts) {
    if (varies(loop.range.min) && is_pure(loop.range.min)) {
      // The threads keep in step by the number of the iteration.
      For counted = loop;
      counted.range = range_to(loop.range.extent);
      counted.body = substitute(loop.body, {{loop.var, loop.var + loop.range.min}});
      return visit(counted, facts);
    }
    const bool diverges = varies(loop.range.min) || varies(loop.range.extent);
    const Facts inside = access::facts_inside(stmt, loop.body, facts);
    divergence_ += diverges ? 1 : 0;
    Synced body = visit(loop.body, inside);
    const Facts* each_trip = body.separates ? &inside : nullptr;
    if (std::optional<Need> need =
            loop.kind != LoopKind::Thread ? hazard(body.last, body.first, facts, loop.var, each_trip) : std::nullopt) {
      need->facts = inside;
      body = chain(barrier(std::move(*need)), body);
    }
    divergence_ -= diverges ? 1 : 0;
    if (const std::optional<Straggler> late =
            diverges ? straggler(body.needs, in_range(loop.var, loop.range), inside, facts) : std::nullopt) {
      // A loop that is short in some threads runs its whole length in all, under a guard.
      const arith::Interval trips = arith::bounds_of(loop.range.extent, facts);
      if (!late->is_shown() && is_pure(loop.range.min) && is_pure(loop.range.extent) && trips.hi <= kMaxPaddedTrips) {
        For whole = loop;
        whole.range.extent = int_literal(trips.hi, loop.range.extent.type());
        whole.body = sink_guard(lt(loop.var, loop.range.min + loop.range.extent), loop.body, is_compound);
        return visit(whole, facts);
      }
      refuse(*late, concat("the range of ", quote(loop.var.name())), loop.origin);
    }
    if (body.separates && !diverges && loop.kind != LoopKind::Thread && loop.range.min.as_int() &&
        loop.range.extent.as_int()) {
      pin(body.first, loop.var, loop.range.min);
      pin(body.last, loop.var, loop.range.min + loop.range.extent - 1);
    }
    body.separates = body.separates && arith::evidently(gt(loop.range.extent, 0), facts);
    For result = loop;
    result.body = body.stmt;
    body.stmt = std::move(result);
    return after_header(stmt, body, facts);
  }

  Synced visit_while(const Stmt& stmt, const While& loop, const Facts& facts) {
    const Synced test = header(stmt, facts);
    Synced body =
        follow(follow(test, visit(loop.body, access::facts_inside(stmt, loop.body, facts)), facts), test, facts);
    if (std::optional<Need> need = hazard(body.last, body.first, facts)) body = chain(body, barrier(std::move(*need)));
    if (!body.needs.empty() && varies(loop.condition))
      refuse({body.needs[0], {}}, "the number of trips of a while loop", loop.origin);
    body.stmt = While{loop.condition, body.stmt, loop.origin};
    body.separates = false;
    append(body.last, test.last);
    return body;
  }

  Synced visit_if(const Stmt& stmt, const If& branch, const Facts& facts) {
    const bool diverges = varies(branch.condition);
    const auto visit_side = [&](const Stmt& side) {
      return side.defined() ? visit(side, access::facts_inside(stmt, side, facts)) : Synced{};
    };
    divergence_ += diverges ? 1 : 0;
    Synced both = visit_side(branch.then_body);
    Synced other = visit_side(branch.else_body);
    if (diverges) other = after_other_side(branch, both, std::move(other), facts);
    divergence_ -= diverges ? 1 : 0;
    std::optional<Straggler> late;
    for (const bool is_then : {true, false}) {
      const Expr taken = is_then ? branch.condition : logical_not(branch.condition);
      if (!diverges || (late && late->is_shown())) break;
      if (auto found = straggler(is_then ? both.needs : other.needs, taken, facts.assuming(taken), facts))
        late = std::move(found);
    }
    const If result{branch.condition, both.stmt, other.stmt, branch.origin};
    both.stmt = result;
    append(both.first, other.first);
    append(both.last, other.last);
    both.separates = both.separates && other.separates;
    append(both.needs, other.needs);
    if (late) {
      both.stmt = split(result, *late);
      for (Need& need : both.needs) need.is_freed = true;
    }
    return after_header(stmt, both, facts);
  }

  /// Threads that take different sides run at the same time, and no barrier can stand between the sides. Where they
  /// may meet, and are not shown to race, the second side waits, which cuts the branch.
  Synced after_other_side(const If& branch, const Synced& first, Synced second, const Facts& facts) {
    std::optional<Need> need = hazard(first.last, second.first, facts);
    if (!need) return second;
    if (!need->certain || stores_one_value(branch)) {
      need->certain = false;
      need->facts = facts.assuming(logical_not(branch.condition));
      return chain(barrier(std::move(*need)), second);
    }
    need->notes.push_back(
        {concat("the condition ", branch.condition, " differs between the threads of a block"), branch.origin});
    faults_.push_back(
        {.rule = "data-race",
         .message = "threads on the two sides of a branch race for shared memory, and no barrier can order them",
         .origin = need->origin,
         .notes = std::move(need->notes),
         .witness = std::move(need->meeting),
         .help = "give each side an if of its own, so that a barrier can stand between them"});
    return second;
  }

  /// Whether the statement reads no shared memory, and stores there one value that is the same for all threads.
  bool stores_one_value(const Stmt& root) const {
    Expr value;
    const auto is_read = [&](const Buffer& buffer) { return reads(root, buffer); };
    return std::none_of(shared_.begin(), shared_.end(), is_read) && !contains(root, [&](const Stmt& stmt) {
             const auto* store = stmt.as<Store>();
             if (store == nullptr || !is_shared(store->buffer)) return false;
             if (!value.defined()) value = store->value;
             return varies(store->value) || !equal(value, store->value);
           });
  }

  /// A header that reads what the body writes is evaluated once, ahead of a barrier.
  Synced after_header(const Stmt& stmt, Synced rest, const Facts& facts) {
    const Synced head = header(stmt, facts);
    std::optional<Need> need = hazard(head.last, rest.first, facts);
    if (!need) return chain(head, rest);
    std::vector<Let> values;
    rest.stmt = map_exprs(rest.stmt, [&](const Expr& expr) -> Expr {
      if (is_pure(expr)) return expr;
      values.push_back({Var("value", expr.type()), expr, {}, stmt.origin()});
      return values.back().var;
    });
    Synced all = chain(chain(head, barrier(std::move(*need))), rest);
    for (Let& value : values) {
      value.body = all.stmt;
      all.stmt = value;
    }
    return all;
  }

  /// A barrier that a thread may miss, if there is one: best one for which that is shown. The barriers are under
  /// `condition`, with the facts `inside` just there, and `outside` around it.
  std::optional<Straggler> straggler(const std::vector<Need>& needs, const Expr& condition, const Facts& inside,
                                     const Facts& outside) {
    std::optional<Straggler> found;
    for (const Need& need : needs) {
      arith::Verdict follow = sharing_.prove_all_follow(condition, need.facts, outside, prover_);
      if (follow.proved() &&
          (!need.is_freed || sharing_.prove_all_follow(condition, inside, outside, prover_).proved()))
        continue;
      found = Straggler{need, std::move(follow)};
      if (found->is_shown()) break;
    }
    return found;
  }

  /// TVM fails on a barrier in a branch that threads take differently, so that is an error where it is certain.
  /// Elsewhere the branch is cut at its barriers.
  Stmt split(const If& branch, const Straggler& late) {
    if (is_pure(branch.condition) && !late.is_shown()) {
      Stmt parts = sink_branch(branch, has_barrier);
      if (is_clear_of(parts, branch.condition) && is_clear_of(parts, logical_not(branch.condition))) return parts;
    }
    refuse(late, concat("the condition ", branch.condition), branch.origin);
    return branch;
  }

  void refuse(const Straggler& late, const std::string& control, Origin origin) {
    const Need& need = late.need;
    const Origin place = need.origin.or_else(origin);
    if (!late.is_shown()) {
      throw not_analyzed(
          concat("not every thread may reach ", need.what, ", since ", control, " may differ between them"), place);
    }
    std::vector<Note> notes = need.notes;
    notes.push_back({concat(control, " differs between the threads of a block"), origin});
    const auto is_reported = [&](const Diagnostic& fault) { return fault.origin == place; };
    if (std::any_of(faults_.begin(), faults_.end(), is_reported)) return;
    faults_.push_back(
        {.rule = "divergent-barrier",
         .message = concat("only some threads of the block reach ", need.what),
         .origin = place,
         .notes = std::move(notes),
         .witness = arith::describe(late.follow.witness),
         .help = "guard the statements before and after the barrier separately, so that every thread comes to it"});
  }

  Sharing sharing_;
  std::span<const Overlay> overlays_;
  arith::Prover& prover_;
  Diagnostics& faults_;
  std::unordered_set<Buffer> shared_;
  std::unordered_set<Var> varying_;
  int divergence_ = 0;  ///< How many of the enclosing loops and branches may differ between threads.
};

}  // namespace

Stmt insert_barriers(const Stmt& nest, std::span<const Overlay> overlays, const Facts& facts, arith::Prover& prover,
                     Diagnostics& faults) {
  const Stmt synced = Synchronizer(nest, overlays, prover, faults).visit(nest, facts).stmt;
  const bool has_its_own = contains(nest, [](const Stmt& stmt) {
    return stmt.kind() == StmtKind::Barrier && stmt.as<Barrier>()->scope != kAfterWait;
  });
  return has_its_own ? synced : narrow_barriers(synced, overlays, facts);
}

}  // namespace heddle::lower
