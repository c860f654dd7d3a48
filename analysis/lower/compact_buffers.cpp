#include <algorithm>

#include "analysis/access/accesses.h"
#include "analysis/arith/largest.h"
#include "analysis/arith/relax.h"
#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/lower/passes.h"

namespace heddle::lower {

using namespace ir;
using arith::Facts;

namespace {

/// A bound on a symbolic extent that is larger than this says no more than that sizes fit their type.
constexpr int64_t kLargestTile = int64_t{1} << 16;

/// One access, as the allocation sees it.
struct Use {
  std::vector<Expr> indices;
  std::vector<Var> running;  ///< The loops that run while one copy of the buffer lives.
  Facts within_tile;         ///< Has only the guards that cut every tile alike.
  Facts at_edge;             ///< Has the guards that cut some tiles short, too.
};

struct Uses {
  std::vector<Use> uses;
  bool opaque = false;
};

std::vector<Var> running_loops(const access::Access& access) {
  std::vector<Var> running;
  bool inside = false;
  for (const Stmt& step : access.path.first(access.path.size() - 1)) {
    const auto* allocate = step.as<Allocate>();
    inside = inside || (allocate != nullptr && allocate->buffer == access.buffer);
    const auto* loop = step.as<For>();
    if (loop == nullptr) continue;
    const std::optional<ThreadAxis> axis = thread_axis_of(*loop);
    if (inside || (axis && shared_along(storage_of(access.buffer), *axis)) || uses_any(loop->range.min, running)) {
      running.push_back(loop->var);
    }
  }
  return running;
}

Use use_of(const access::Access& access) {
  std::vector<Var> running = running_loops(access);
  Facts within_tile = without_edge_guards(access.facts, running);
  return {access.indices, std::move(running), std::move(within_tile), access.facts};
}

/// The facts that hold at every use: the ranges of the loops that stand still.
Facts common_facts(const Use& use) {
  Facts facts;
  for (const Facts::Bound& bound : use.at_edge.bounds()) {
    if (uses_any(bound.var, use.running)) continue;
    if (!bound.range.extent.defined()) {
      facts = facts.with_size(bound.var);
    } else if (!uses_any(bound.range.extent, use.running)) {
      facts = facts.with_range(bound.var, bound.range);
    }
  }
  return facts;
}

class Box {
 public:
  Box(const std::vector<Use>& uses, const std::unordered_set<Var>& lets)
      : uses_(uses), lets_(lets), facts_(common_facts(uses.front())) {}

  /// The part of a dimension to keep: a range of constant extent, or else all of it.
  Range along(size_t dim, const Expr& declared) const {
    std::optional<Range> best = hull(dim, &Use::within_tile);
    if (!best) best = hull(dim, &Use::at_edge);
    if (!best || (declared.as_int() && declared.as_int() <= best->extent.as_int())) return range_to(declared);
    return *best;
  }

 private:
  std::optional<Range> hull(size_t dim, Facts Use::*facts) const {
    std::optional<Range> all;
    for (const Use& use : uses_) {
      const Expr& index = use.indices[dim];
      if (!index.type().is_scalar() && !index.is(Op::Ramp)) return std::nullopt;
      const std::optional<Range> range = arith::relax(point_range(index), use.running, use.*facts);
      if (!range || !is_stable(range->min) || !is_stable(range->extent)) return std::nullopt;
      all = all ? arith::unite(*all, *range, facts_) : *range;
    }
    const int64_t most = arith::largest_value(all->extent, facts_);
    if (!all->extent.as_int() && most > kLargestTile) return std::nullopt;
    return Range{all->min, std::max<int64_t>(most, 1)};
  }

  /// Whether the expression has one value for as long as the buffer lives.
  bool is_stable(const Expr& root) const {
    return is_pure(root) &&
           !contains(root, [&](const Expr& expr) { return expr.is(Op::Var) && lets_.contains(expr.var()); });
  }

  const std::vector<Use>& uses_;
  const std::unordered_set<Var>& lets_;
  Facts facts_;
};

std::vector<Expr> padded_strides(const std::vector<Expr>& shape, const std::vector<StrideRule>& rules) {
  std::vector<Expr> strides(shape.size());
  Expr stride = 1;
  for (size_t dim = shape.size(); dim-- > 0;) {
    for (const StrideRule& rule : rules) {
      if (rule.dimension == dim) stride = arith::simplify(stride + floor_mod(rule.offset - stride, rule.factor));
    }
    strides[dim] = stride;
    if (dim > 0) stride = stride * shape[dim];
  }
  return strides;
}

/// Each of the boxes covers every use, so each dimension takes the least.
View compacted(const Buffer& buffer, std::span<const Box> boxes, const std::vector<StrideRule>& rules) {
  BufferInfo info = *buffer;
  std::vector<Expr> corner;
  for (size_t dim = 0; dim < info.shape.size(); ++dim) {
    const Expr declared = arith::simplify(info.shape[dim]);
    Range kept = boxes.front().along(dim, declared);
    for (const Box& box : boxes.subspan(1)) {
      const Range other = box.along(dim, declared);
      if (other.extent.as_int() && kept.extent.as_int() > other.extent.as_int()) kept = other;
    }
    corner.push_back(kept.min);
    info.shape[dim] = kept.extent;
  }
  info.elem_offset = {};
  if (!rules.empty()) info.strides = padded_strides(info.shape, rules);
  return {Buffer(std::move(info)), [corner = std::move(corner)](std::span<const Expr> indices) {
            std::vector<Expr> moved(indices.begin(), indices.end());
            for (size_t dim = 0; dim < moved.size(); ++dim) {
              if (!corner[dim].is_int(0)) moved[dim] = arith::simplify(moved[dim] - corner[dim]);
            }
            return moved;
          }};
}

std::unordered_map<Buffer, Uses> uses_in(const Stmt& footprint, const Layouts& layouts, const Facts& facts) {
  std::unordered_map<Buffer, Uses> uses;
  access::for_each_access(footprint, facts, [&](const access::Access& access) {
    if (!layouts.contains(access.buffer)) return;
    Uses& all = uses[access.buffer];
    all.opaque = all.opaque || access.kind == access::AccessKind::Opaque;
    if (!all.opaque) all.uses.push_back(use_of(access));
  });
  return uses;
}

/// Under `v // 2 < 1` the index `v % 2` becomes `v`, whose hull with the same index outside that guard is wider.
bool divides(const Expr& guard) {
  return contains(guard, [](const Expr& part) { return part.is(Op::FloorDiv); });
}

bool has_dividing_guard(const Use& use) {
  const std::vector<Expr> guards = use.at_edge.conditions();
  return std::any_of(guards.begin(), guards.end(), divides);
}

/// The others stay, since they keep a ragged split inside its tile.
Stmt without_dividing_guards(const Stmt& root) {
  return rewrite(root, [](const Stmt& stmt) {
    const auto* branch = stmt.as<If>();
    if (branch == nullptr || branch->else_body.defined() || !is_pure(branch->condition)) return stmt;
    std::vector<Expr> guards = conjuncts(branch->condition);
    std::erase_if(guards, divides);
    return guarded(all_of(guards), branch->then_body, branch->origin);
  });
}

}  // namespace

Stmt compact_buffers(const Stmt& body, const Stmt& footprint, const Layouts& layouts, const Facts& facts) {
  if (layouts.empty()) return body;
  const std::unordered_set<Var> lets = let_vars(body);
  std::unordered_map<Buffer, Uses> unguarded;
  Views views;
  for (const auto& [buffer, all] : uses_in(footprint, layouts, facts)) {
    if (all.opaque) continue;
    std::vector<Box> boxes;
    boxes.emplace_back(all.uses, lets);
    if (is_shared(buffer) && std::any_of(all.uses.begin(), all.uses.end(), has_dividing_guard)) {
      if (unguarded.empty()) unguarded = uses_in(without_dividing_guards(footprint), layouts, facts);
      if (const Uses& more = unguarded[buffer]; !more.opaque && !more.uses.empty()) boxes.emplace_back(more.uses, lets);
    }
    views.emplace(buffer, compacted(buffer, boxes, layouts.at(buffer)));
  }
  return redirect(body, views);
}

}  // namespace heddle::lower
