#include "analysis/lower/sharing.h"

#include <algorithm>

#include "analysis/access/accesses.h"
#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/edit.h"

namespace heddle::lower {

using namespace ir;
using arith::Facts;

namespace {

bool boxes_are_disjoint(const Touch& a, const Touch& b) {
  for (size_t dim = 0; dim < a.indices.size(); ++dim) {
    const arith::Interval both =
        arith::intersect(arith::bounds_of(a.indices[dim], a.facts), arith::bounds_of(b.indices[dim], b.facts));
    if (both.lo > both.hi) return true;
  }
  return false;
}

/// Whether two indices of a dimension differ for all values: by a constant, or in their remainders. The divisor is one
/// of their own, else the extent, since the simplifier may have written the versions of a short loop without any.
bool differ(const Expr& a, const Expr& b, const Expr& extent) {
  if (!a.type().is_index() || !b.type().is_index()) return false;
  if (const std::optional<int64_t> gap = arith::simplify(a - b).as_int()) return *gap != 0;
  const Expr& divisor = a.is(Op::FloorMod) ? a[1] : b.is(Op::FloorMod) ? b[1] : extent;
  if (divisor.as_int().value_or(0) < 2) return false;
  const auto dividend = [&](const Expr& index) {
    return index.is(Op::FloorMod) && index[1].as_int() == divisor.as_int() ? index[0] : index;
  };
  return arith::simplify(floor_mod(dividend(a) - dividend(b), divisor)).as_int().value_or(0) != 0;
}

/// A quick test ahead of `element_tells`: each owner is in an index, or is 0.
bool may_tell(const Touch& touch, std::span<const Var> owners) {
  return std::all_of(owners.begin(), owners.end(), [&](const Var& owner) {
    const auto uses_owner = [&](const Expr& expr) { return uses(expr, owner); };
    if (std::any_of(touch.indices.begin(), touch.indices.end(), uses_owner)) return true;
    const std::vector<Expr> guards = touch.facts.conditions();
    return std::any_of(guards.begin(), guards.end(), uses_owner) && arith::evidently(eq(owner, 0), touch.facts);
  });
}

/// Whether the element that is touched tells the values of `owners`, through the map's inverse.
bool element_tells(const arith::IterMap& map, const Touch& touch, std::span<const Var> owners) {
  const VarMap inverse = map.inverse(touch.indices);
  return std::all_of(owners.begin(), owners.end(), [&](const Var& owner) {
    const auto found = inverse.find(owner);
    return found != inverse.end() && arith::evidently_equal(found->second, owner, touch.facts);
  });
}

}  // namespace

bool may_conflict(const Touch& a, const Touch& b) {
  return a.buffer == b.buffer && (a.writes || b.writes) && !(a.exact && b.exact && boxes_are_disjoint(a, b));
}

Sharing::Sharing(const Stmt& nest, bool across_blocks) : from_memory_(let_vars(nest)) {
  walk(nest, [&](const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    if (loop != nullptr && !(is_exact(loop->range.min) && is_exact(loop->range.extent))) from_memory_.insert(loop->var);
  });
  for (Stmt stmt = nest; is_launched(stmt); stmt = Stmt(stmt.as<For>()->body)) {
    const For& loop = *stmt.as<For>();
    if (!loop.range.extent.is_int(1) && (across_blocks || is_bound_to(loop, ThreadLevel::Thread))) {
      threads_.push_back(loop.var);
    }
  }
}

bool Sharing::is_exact(const Expr& root) const {
  return root.type().is_scalar() && is_pure(root) &&
         !contains(root, [&](const Expr& expr) { return expr.is(Op::Var) && from_memory_.contains(expr.var()); });
}

std::vector<Touch> Sharing::touches(const Stmt& stmt, const Facts& facts, bool (*wanted)(const Buffer&)) const {
  std::vector<Touch> found;
  access::for_each_access(stmt, facts, [&](const access::Access& access) {
    if (!wanted(access.buffer)) return;
    const bool exact =
        access.kind != access::AccessKind::Opaque &&
        std::all_of(access.indices.begin(), access.indices.end(), [&](const Expr& index) { return is_exact(index); });
    found.push_back(
        {access.buffer, access.kind != access::AccessKind::Read, exact, access.indices, access.facts, access.origin});
  });
  return found;
}

std::vector<Var> Sharing::running(const Facts& facts, const Facts& context) const {
  std::vector<Var> vars;
  for (const Facts::Bound& bound : facts.bounds()) {
    if (context.find(bound.var) == nullptr || uses_any(bound.var, threads_)) vars.push_back(bound.var);
  }
  return vars;
}

bool Sharing::are_other_slots(const Touch& a, const Touch& b, const Facts& context) const {
  const auto stands_still = [&](const Expr& index) {
    return !contains(index, [&](const Expr& expr) {
      return expr.is(Op::Var) && (context.find(expr.var()) == nullptr || uses_any(expr, threads_));
    });
  };
  for (size_t dim = 0; dim < a.indices.size(); ++dim) {
    if (stands_still(a.indices[dim]) && stands_still(b.indices[dim]) &&
        differ(a.indices[dim], b.indices[dim], a.buffer->shape[dim])) {
      return true;
    }
  }
  return false;
}

bool Sharing::apart_in_next_trip(const Touch& a, Touch b, const Facts& inside, const Var& loop) const {
  b.indices = substitute(b.indices, {{loop, loop + 1}});
  return a.buffer == b.buffer && a.exact && b.exact && are_other_slots(a, b, inside);
}

std::optional<arith::IterMap> Sharing::map_of(const Touch& touch, const Facts& context) const {
  const std::vector<Var> loops = running(touch.facts, context);
  return arith::IterMap::detect(touch.indices, loops, bool_literal(true), without_edge_guards(touch.facts, loops));
}

bool Sharing::evidently_apart(const Touch& a, const Touch& b, const Facts& context, const Var& loop) const {
  if (threads_.empty() || !may_conflict(a, b)) return true;
  if (!a.exact || !b.exact) return false;
  if (!loop.defined() && are_other_slots(a, b, context)) return true;
  const Touch& writer = a.writes ? a : b;
  const auto both_tell = [&](std::span<const Var> owners) {
    if (!may_tell(a, owners) || !may_tell(b, owners)) return false;
    const std::optional<arith::IterMap> map = map_of(writer, context);
    return map && element_tells(*map, a.writes ? b : a, owners) && element_tells(*map, writer, owners);
  };
  return (loop.defined() && both_tell({&loop, 1})) || both_tell(threads_);
}

Sharing::Other Sharing::other_thread(const Facts& first, const Facts& second, const Facts& context,
                                     const Var& loop) const {
  Other other{{}, second.is_complete() ? first : first.incomplete()};
  std::vector<Var> own = running(second, context);
  if (loop.defined()) own.insert(own.begin(), loop);
  for (const Var& var : own) {
    const Var twin = var.fresh();
    const Range& range = second.find(var)->range;
    const bool exact = is_exact(range.min) && is_exact(range.extent);
    other.both = exact ? other.both.with_range(twin, substitute(range, other.vars)) : other.both.incomplete();
    other.vars.emplace(var, twin);
  }
  for (const Expr& condition : second.conditions()) {
    other.both = is_exact(condition) ? other.both.assuming(substitute(condition, other.vars)) : other.both.incomplete();
  }
  return other;
}

Sharing::Other Sharing::meeting(const Touch& a, const Touch& b, const Facts& context, const Var& loop) const {
  Other other = other_thread(a.facts, b.facts, context, loop);
  for (size_t dim = 0; dim < a.indices.size(); ++dim) {
    other.both = other.both.assuming(eq(a.indices[dim], substitute(b.indices[dim], other.vars)));
  }
  return other;
}

bool Sharing::keep_order(const Touch& a, const Touch& b, const Facts& inside, const Var& loop, int64_t lead,
                         arith::Prover& prover) const {
  if (!a.exact || !b.exact) return false;
  const Other other = meeting(a, b, inside, loop);
  const Expr gap = loop - other.vars.at(loop);
  const Expr kept = logical_or(le(gap, std::min<int64_t>(lead, 0)), gt(gap, std::max<int64_t>(lead, 0)));
  return prover.prove(kept, other.both).proved();
}

bool Sharing::element_decides(const Touch& touch, std::span<const Expr> values, const Facts& context,
                              arith::Prover& prover) const {
  if (!touch.exact || !std::all_of(values.begin(), values.end(), [&](const Expr& value) { return is_exact(value); })) {
    return false;
  }
  std::vector<Var> used = running(touch.facts, context);
  std::erase_if(used, [&](const Var& var) {
    return std::none_of(values.begin(), values.end(), [&](const Expr& value) { return uses(value, var); });
  });
  if (const auto map = map_of(touch, context); map && element_tells(*map, touch, used)) return true;
  const Other other = meeting(touch, touch, context);
  return std::all_of(values.begin(), values.end(), [&](const Expr& value) {
    return prover.prove(eq(value, substitute(value, other.vars)), other.both).proved();
  });
}

bool Sharing::element_tells_owner(std::span<const Touch> touches, const Buffer& buffer, const Expr& owner,
                                  const Facts& context) const {
  if (arith::simplify(owner, context).as_int()) return true;
  std::optional<arith::IterMap> map;
  return std::all_of(touches.begin(), touches.end(), [&](const Touch& touch) {
    if (touch.buffer != buffer) return true;
    if (touch.exact && !map) map = map_of(touch, context);
    if (!touch.exact || !map) return false;
    const VarMap inverse = map->inverse(touch.indices);
    return std::all_of(threads_.begin(), threads_.end(), [&](const Var& thread) { return inverse.contains(thread); }) &&
           arith::evidently_equal(substitute(owner, inverse), owner, touch.facts);
  });
}

arith::Verdict Sharing::prove_apart(const Touch& a, const Touch& b, const Facts& context, const Var& loop,
                                    arith::Prover& prover) const {
  if (!a.exact || !b.exact) return {};
  const Other other = meeting(a, b, context);
  Facts facts = other.both;
  if (loop.defined()) {
    if (!other.vars.contains(loop)) return {};
    facts = facts.assuming(lt(loop, other.vars.at(loop)));
  }
  std::vector<Expr> same_thread;
  same_thread.reserve(threads_.size());
  for (const Var& thread : threads_) {
    if (!other.vars.contains(thread)) return {};  // Its range is too large for the facts.
    same_thread.push_back(eq(thread, other.vars.at(thread)));
  }
  return prover.prove(all_of(same_thread), facts);
}

arith::Verdict Sharing::prove_all_follow(const Expr& condition, const Facts& inner, const Facts& context,
                                         arith::Prover& prover) const {
  if (!is_exact(condition)) return {};
  const Other other = other_thread(inner, context, context);
  return prover.prove(substitute(condition, other.vars), other.both);
}

}  // namespace heddle::lower
