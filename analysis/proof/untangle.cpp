#include "analysis/proof/untangle.h"

#include <algorithm>

#include "analysis/arith/range_of.h"
#include "analysis/arith/simplify.h"
#include "analysis/arith/sum.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::proof {
namespace {

using arith::Sum;
using ir::Expr;
using ir::Op;
using ir::Var;

constexpr int kMaxSteps = 64;

bool is_division(const Expr& expr) { return expr.is(Op::FloorDiv) || expr.is(Op::FloorMod); }

class Untangler {
 public:
  explicit Untangler(Space& space) : space_(space) {
    for (const Var& var : space.vars) old_[var] = var;
  }

  ir::VarMap run() {
    try {
      for (int step = 0; step < kMaxSteps && (absorb_guard() || join() || take_apart()); ++step) {
      }
    } catch (const arith::TooLarge&) {
      return std::move(old_);
    }
    return std::move(old_);
  }

 private:
  const ir::Range& range_of(const Var& var) const { return arith::range_of(var, space_.ranges); }

  /// Whether the variable runs from 0 to an end that no other changes, and changes no other's.
  bool is_free(const Expr& expr) const {
    if (!expr.is(Op::Var) || !ir::uses_any(expr, space_.vars) || space_.ranges.find(expr.var()) == nullptr)
      return false;
    const auto depends_on_it = [&](const Var& other) {
      const arith::Facts::Bound* bound = space_.ranges.find(other);
      return bound == nullptr || ir::uses(bound->range.min, expr.var()) || ir::uses(bound->range.extent, expr.var());
    };
    const ir::Range& range = range_of(expr.var());
    return range.min.is_int(0) && !ir::uses_any(range.extent, space_.vars) &&
           std::none_of(space_.vars.begin(), space_.vars.end(), depends_on_it);
  }

  void for_each_part(ir::ExprVisitor visit) const {
    for (const Expr& key : space_.keys) ir::walk(key, visit);
    for (const Expr& guard : space_.guards) ir::walk(guard, visit);
  }

  /// The space with `values` put in, over variables that `ranges` adds.
  Space rewritten(const ir::VarMap& values, const arith::Facts& ranges) const {
    const auto rewrite = [&](const Expr& expr) {
      const Expr changed = ir::substitute(expr, values);
      return changed.same(expr) ? expr : arith::simplify(changed, ranges);
    };
    Space result{.vars = space_.vars, .ranges = ranges};
    for (const Expr& key : space_.keys) result.keys.push_back(rewrite(key));
    for (const Expr& guard : space_.guards) {
      for (const Expr& part : ir::conjuncts(rewrite(guard))) result.guards.push_back(part);
    }
    return result;
  }

  /// Takes `result` for the space, in which `added` stand where the variables of `meaning` stood.
  void commit(Space result, const ir::VarMap& meaning, std::initializer_list<Var> added) {
    const auto is_gone = [&](const Var& var) { return meaning.contains(var); };
    result.vars.insert(std::find_if(result.vars.begin(), result.vars.end(), is_gone), added);
    for (const Var& var : space_.vars) {
      // The product of two empty ranges must not pass for a full one.
      if (is_gone(var) && arith::bounds_of(range_of(var).extent, space_.ranges).lo < 1)
        result.guards.push_back(ir::lt(0, range_of(var).extent));
    }
    std::erase_if(result.vars, is_gone);
    for (auto& [var, value] : old_) value = ir::substitute(value, meaning);
    space_ = std::move(result);
  }

  /// A guard `v < end` becomes the range of `v`.
  bool absorb_guard() {
    for (size_t i = 0; i < space_.guards.size(); ++i) {
      const Expr guard = space_.guards[i];
      if ((!guard.is(Op::Lt) && !guard.is(Op::Le)) || !is_free(guard[0]) || ir::uses_any(guard[1], space_.vars))
        continue;
      const Var var = guard[0].var();
      const Expr end = arith::simplify(guard[1] + (guard.is(Op::Le) ? 1 : 0), space_.ranges);
      if (!arith::evidently(ir::le(end, range_of(var).extent), space_.ranges)) continue;
      const Var narrower = var.fresh();
      space_.guards.erase(space_.guards.begin() + static_cast<ptrdiff_t>(i));
      commit(rewritten({{var, narrower}}, space_.ranges.with_range(narrower, ir::range_to(end))), {{var, narrower}},
             {narrower});
      return true;
    }
    return false;
  }

  bool join() {
    std::vector<Sum> sums;
    const auto add = [&](const Expr& expr) {
      if (expr.type().is_index() && !expr.operands().empty()) sums.push_back(Sum::parse(expr));
    };
    for_each_part([&](const Expr& part) {
      if (is_division(part) || ir::is_comparison(part.op())) add(part[0]);
    });
    std::for_each(space_.keys.begin(), space_.keys.end(), add);
    std::vector<Var> vars = space_.vars;
    std::erase_if(vars, [&](const Var& var) { return !is_free(var); });
    for (const Sum& sum : sums) {
      std::vector<Sum> strides;
      strides.reserve(vars.size());
      for (const Var& var : vars) strides.push_back(sum.cofactor(var));
      for (size_t low = 0; low < vars.size(); ++low) {
        if (strides[low].is_zero()) continue;
        const Sum wanted = strides[low] * Sum::parse(range_of(vars[low]).extent);
        for (size_t high = 0; high < vars.size(); ++high) {
          if (high != low && !strides[high].is_zero() && (strides[high] - wanted).is_zero() &&
              join(vars[high], vars[low]))
            return true;
        }
      }
    }
    return false;
  }

  bool join(const Var& high, const Var& low) {
    const Expr radix = range_of(low).extent;
    const Expr extent = arith::simplify(ir::cast(ir::kInt64, range_of(high).extent) * radix, space_.ranges);
    const ir::Type type =
        high.type() == low.type() && high.type().holds(extent.as_int().value_or(0)) ? high.type() : ir::kInt64;
    const Var whole(high.name(), type);
    const arith::Facts ranges = space_.ranges.with_range(
        whole,
        ir::range_to(arith::simplify(type == ir::kInt64 ? extent : range_of(high).extent * radix, space_.ranges)));
    Space result = rewritten({{low, whole - high * radix}}, ranges);
    const auto uses_high = [&](const Expr& expr) { return ir::uses(expr, high); };
    if (std::any_of(result.keys.begin(), result.keys.end(), uses_high) ||
        std::any_of(result.guards.begin(), result.guards.end(), uses_high))
      return false;
    commit(std::move(result), {{high, ir::floor_div(whole, radix)}, {low, ir::floor_mod(whole, radix)}}, {whole});
    return true;
  }

  /// By the greatest divisor first, which the others divide.
  bool take_apart() {
    Expr division;
    for_each_part([&](const Expr& part) {
      if (!is_division(part) || !is_free(part[0]) || ir::uses_any(part[1], space_.vars) ||
          arith::bounds_of(part[1], space_.ranges).lo < 1)
        return;
      if (!division.defined() ||
          (part[0].same(division[0]) && arith::evidently(ir::ge(part[1], division[1]), space_.ranges)))
        division = part;
    });
    if (!division.defined()) return false;
    const Var whole = division[0].var();
    const Expr& radix = division[1];
    const Expr extent = range_of(whole).extent;
    const Var high = whole.fresh();
    const Var low = whole.fresh();
    const bool divides = arith::simplify(ir::floor_mod(extent, radix), space_.ranges).is_int(0);
    const Expr count =
        arith::simplify(divides ? ir::floor_div(extent, radix) : ir::ceil_div(extent, radix), space_.ranges);
    const ir::VarMap meaning = {{whole, high * radix + low}};
    if (!divides) space_.guards.push_back(ir::lt(whole, extent));
    commit(rewritten(meaning, space_.ranges.with_range(high, ir::range_to(count)).with_range(low, ir::range_to(radix))),
           meaning, {high, low});
    return true;
  }

  Space& space_;
  ir::VarMap old_;
};

}  // namespace

ir::VarMap untangle(Space& space) { return Untangler(space).run(); }

}  // namespace heddle::proof
