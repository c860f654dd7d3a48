#include "analysis/te/relations.h"

#include <unordered_set>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"

namespace heddle::te {
namespace {

using ir::Expr;
using Kind = Relation::Kind;

bool is_bound(const Stage& stage, const Axis& axis) {
  return llvm::any_of(stage.marks, [&](const AxisMarks& marks) {
    if (!marks.thread) return false;
    std::unordered_set<ir::Var> made{axis.var};
    for (const Relation& relation : stage.relations) {
      if (relation.kind == Kind::Split && made.contains(relation.whole.var)) {
        made.insert({relation.outer.var, relation.inner.var});
      } else if (relation.kind == Kind::Fuse &&
                 (made.contains(relation.outer.var) || made.contains(relation.inner.var))) {
        made.insert(relation.whole.var);
      }
    }
    return made.contains(marks.axis.var);
  });
}

/// [0, extent) in the axis's type, if that holds it.
ir::Range range_for(const Axis& axis, const Expr& extent, const arith::Facts& facts) {
  const ir::Type type = axis.var.type();
  const Expr simple = arith::simplify(extent, facts);
  const bool overflows = simple.as_int() && !type.holds(*simple.as_int());
  return ir::range_to(overflows ? simple : ir::cast(type, simple));
}

/// `a`, as an int64 if both are literals, so that what is made of them does not overflow.
Expr widened(const Expr& a, const Expr& b) { return a.as_int() && b.as_int() ? ir::cast(ir::kInt64, a) : a; }

Expr product_of_parts(const Relation& relation, const Ranges& ranges) {
  const Expr& inner = ranges.at(relation.inner.var).extent;
  return widened(ranges.at(relation.outer.var).extent, inner) * inner;
}

void split_range(const Stage& stage, const Relation& split, Ranges& ranges, const arith::Facts& facts) {
  const bool by_factor = split.factor.defined();
  const Axis& given = by_factor ? split.inner : split.outer;
  const Axis& rest = by_factor ? split.outer : split.inner;
  const Expr count = by_factor ? split.factor : split.parts;
  const Expr extent = ranges.at(split.whole.var).extent;
  // A part that is bound to threads keeps the extent that was asked for, since other stages may rely on it.
  const bool shrinks = !extent.is_int(0) && arith::evidently(ir::lt(extent, count), facts) && !is_bound(stage, given);
  ranges[given.var] = range_for(given, shrinks ? extent : count, facts);
  ranges[rest.var] = range_for(rest, ir::ceil_div(widened(extent, count), count), facts);
}

/// What the outer part's offset counts in. An empty range has no iterations to tell apart.
Expr stride_of(const Relation& relation, const Ranges& ranges) {
  const Expr& extent = ranges.at(relation.inner.var).extent;
  return extent.is_int(0) ? 1 : extent;
}

void join_parts(const Relation& relation, const Ranges& ranges, ir::VarMap& offsets) {
  if (!offsets.contains(relation.outer.var) || !offsets.contains(relation.inner.var)) return;
  if (!ranges.contains(relation.inner.var)) return;
  offsets.emplace(relation.whole.var,
                  offsets.at(relation.outer.var) * stride_of(relation, ranges) + offsets.at(relation.inner.var));
}

void divide(const Relation& relation, const Ranges& ranges, ir::VarMap& offsets) {
  if (!offsets.contains(relation.whole.var) || !ranges.contains(relation.inner.var)) return;
  const Expr whole = offsets.at(relation.whole.var);
  offsets.emplace(relation.outer.var, ir::floor_div(whole, stride_of(relation, ranges)));
  offsets.emplace(relation.inner.var, ir::floor_mod(whole, stride_of(relation, ranges)));
}

}  // namespace

arith::Facts facts_of(const Schedule& schedule) {
  arith::Facts facts;
  const auto add_sizes = [&](const Expr& expr) {
    for (const ir::Var& var : ir::vars_of(expr)) {
      if (var.type().is_integer() && facts.find(var) == nullptr) facts = facts.with_size(var);
    }
  };
  for (const StageId id : schedule.stages()) {
    for (const ir::Buffer& output : schedule[id].op->outputs) llvm::for_each(output->shape, add_sizes);
    for (const Relation& relation : schedule[id].relations) {
      add_sizes(relation.factor);
      add_sizes(relation.parts);
    }
  }
  return facts;
}

std::vector<Axis> roots_of(const Stage& stage, const Axis& axis) {
  std::unordered_set<ir::Var> sources{axis.var};
  for (const Relation& relation : llvm::reverse(stage.relations)) {
    if (relation.kind == Kind::Fuse && sources.contains(relation.whole.var)) {
      sources.insert({relation.outer.var, relation.inner.var});
    } else if (sources.contains(relation.outer.var) || sources.contains(relation.inner.var)) {
      if (relation.kind == Kind::Split) sources.insert(relation.whole.var);
    }
  }
  std::vector<Axis> roots = stage.op->all_axes();
  std::erase_if(roots, [&](const Axis& root) { return !sources.contains(root.var); });
  return roots;
}

Axis successor_of(const Stage& stage, Axis axis) {
  for (const Relation& relation : stage.relations) {
    if (relation.kind == Kind::Split && relation.whole == axis) axis = relation.inner;
    if (relation.kind == Kind::Fuse && relation.inner == axis) axis = relation.whole;
  }
  return axis;
}

void pass_ranges_down(const Stage& stage, Ranges& ranges, const arith::Facts& facts) {
  for (const Relation& relation : stage.relations) {
    const Axis& whole = relation.whole;
    if (relation.kind == Kind::Singleton) {
      ranges[whole.var] = range_for(whole, 1, facts);
    } else if (relation.kind == Kind::Split) {
      if (ranges.contains(whole.var)) split_range(stage, relation, ranges, facts);
    } else if (ranges.contains(relation.outer.var) && ranges.contains(relation.inner.var)) {
      ranges[whole.var] = range_for(whole, product_of_parts(relation, ranges), facts);
    }
  }
}

void pass_offsets_up(const Stage& stage, const Ranges& ranges, ir::VarMap& offsets) {
  for (const Relation& relation : llvm::reverse(stage.relations)) {
    if (relation.kind == Kind::Split) join_parts(relation, ranges, offsets);
    if (relation.kind == Kind::Fuse) divide(relation, ranges, offsets);
  }
}

void pass_offsets_down(const Stage& stage, const Ranges& ranges, ir::VarMap& offsets) {
  for (const Relation& relation : stage.relations) {
    if (relation.kind == Kind::Split) divide(relation, ranges, offsets);
    if (relation.kind == Kind::Fuse) join_parts(relation, ranges, offsets);
    if (relation.kind == Kind::Singleton) offsets.emplace(relation.whole.var, 0);
  }
}

ir::VarMap values_of(const Ranges& ranges, const ir::VarMap& offsets) {
  ir::VarMap values;
  for (const auto& [var, range] : ranges) {
    if (const auto found = offsets.find(var); found != offsets.end()) values[var] = range.min + found->second;
  }
  return values;
}

std::vector<Expr> split_guards(const Stage& stage, const Ranges& ranges, const ir::VarMap& offsets,
                               const arith::Facts& facts) {
  std::vector<Expr> guards;
  for (const Relation& split : stage.relations) {
    if (split.kind != Kind::Split || !split.guarded || !offsets.contains(split.whole.var)) continue;
    const Expr& extent = ranges.at(split.whole.var).extent;
    if (arith::evidently(ir::le(product_of_parts(split, ranges), extent), facts)) continue;
    guards.push_back(ir::with_origin(ir::lt(offsets.at(split.whole.var), extent), split.origin));
  }
  return guards;
}

}  // namespace heddle::te
