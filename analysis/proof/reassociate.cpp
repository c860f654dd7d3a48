/// The equivalence of reductions: the same terms, however they are grouped, numbered and padded.

#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"
#include "analysis/proof/equivalence.h"
#include "analysis/proof/reducer.h"

namespace heddle::proof {
namespace {

using arith::Facts;
using ir::Expr;
using ir::Op;

/// How many loads of inputs, and through how many versions, a guess at the numbering of terms looks.
constexpr size_t kMaxInputs = 64;
constexpr int kMaxVersions = 24;

/// The point of `to` that has the same rank, in the order of a dictionary, as the variables have in `from`.
std::vector<Expr> same_rank(std::span<const ir::Var> vars, std::span<const ir::Range> from,
                            std::span<const ir::Range> to) {
  Expr rank = 0;
  for (size_t i = 0; i < vars.size(); ++i) rank = rank * from[i].extent + (vars[i] - from[i].min);
  std::vector<Expr> point(to.size());
  for (size_t i = to.size(); i-- > 0;) {
    point[i] = to[i].min + (i == 0 ? rank : ir::floor_mod(rank, to[i].extent));
    if (i > 0) rank = ir::floor_div(rank, to[i].extent);
  }
  return point;
}

ir::VarMap zip(std::span<const ir::Var> vars, std::span<const Expr> values) {
  ir::VarMap map;
  for (size_t i = 0; i < vars.size(); ++i) map[vars[i]] = values[i];
  return map;
}

std::vector<Expr> as_exprs(std::span<const ir::Var> vars) { return {vars.begin(), vars.end()}; }

}  // namespace

Facts Equivalence::Segment::within(Facts facts) const {
  for (size_t i = 0; i < vars.size(); ++i) facts = facts.with_range(vars[i], box[i]);
  return facts.assuming(where);
}

Expr Equivalence::Segment::has(const ir::VarMap& point) const {
  Expr condition = ir::bool_literal(true);
  for (size_t i = 0; i < vars.size(); ++i) condition = ir::logical_and(condition, ir::in_range(vars[i], box[i]));
  return ir::substitute(ir::logical_and(condition, where), point);
}

Equivalence::Segment Equivalence::Segment::around(Segment inner) const {
  inner.vars.insert(inner.vars.begin(), vars.begin(), vars.end());
  inner.box.insert(inner.box.begin(), box.begin(), box.end());
  inner.where = ir::logical_and(where, inner.where);
  return inner;
}

std::optional<Op> Equivalence::operator_of(const Expr& expr) const {
  if (is_reorderable(expr.op())) return expr.op();
  const Definition* definition = definition_of(expr);
  const std::optional<PlainStep> step =
      definition != nullptr && definition->fold ? plain_step(*definition->fold) : std::nullopt;
  return step ? std::optional(step->op) : std::nullopt;
}

/// What `expr` is a copy of, as far as the facts decide.
Expr Equivalence::original(const Expr& expr, const Facts& facts) const {
  Expr value = settled(expr, facts);
  for (int versions = 0; versions < kMaxVersions && !unfold(value).same(value); ++versions)
    value = settled(unfold(value), facts);
  return value;
}

/// Takes `expr` apart at each `op`, looking through versions.
void Equivalence::collect(const Expr& expr, Op op, const Facts& facts, Operands& operands) {
  const Expr value = as_extremum(original(expr, facts));
  if (is_identity(value, op)) return;
  if (--fuel_ < 0 || operands.plain.size() + operands.segments.size() > kMaxInputs || operator_of(value) != op) {
    const auto is_it = [&](const Expr& other) { return ir::equal(other, value); };
    if (!is_idempotent(op) || std::none_of(operands.plain.begin(), operands.plain.end(), is_it))
      operands.plain.push_back(ir::is_pure(value) ? value : expr);
  } else if (value.is(op)) {
    for (const Expr& operand : value.operands()) collect(operand, op, facts, operands);
  } else {
    const Fold fold = fold_at(value);
    collect(fold.starts[0], op, facts, operands);
    add_segment({fold.vars, fold.box, fold.where, plain_step(fold)->term}, op, facts, operands);
  }
}

/// A fold of folds is one fold, over the variables of both.
void Equivalence::add_segment(Segment segment, Op op, const Facts& facts, Operands& operands) {
  const Facts inside = segment.within(facts);
  Expr term = segment.term;
  for (int versions = 0; versions < kMaxVersions; ++versions) {
    term = settled(unfold(term), inside);
    // Where a partial result has no term, it is the start alone.
    if (!term.is(Op::IfThenElse) || !ir::is_pure(term[0])) continue;
    Operands idle;
    collect(term[2], op, inside.assuming(ir::logical_not(term[0])), idle);
    const auto is_there = [&](const Expr& value) {
      return is_idempotent(op) && std::any_of(operands.plain.begin(), operands.plain.end(),
                                              [&](const Expr& other) { return ir::equal(other, value); });
    };
    if (!idle.segments.empty() || !std::all_of(idle.plain.begin(), idle.plain.end(), is_there)) break;
    segment.where = ir::logical_and(segment.where, term[0]);
    segment.term = term[1];
    return add_segment(std::move(segment), op, facts, operands);
  }
  Operands inner;
  if (operator_of(as_extremum(term)) == op) collect(term, op, inside, inner);
  std::erase_if(inner.plain, [&](const Expr& value) {
    return is_idempotent(op) && ir::is_pure(value) &&
           std::any_of(operands.plain.begin(), operands.plain.end(),
                       [&](const Expr& other) { return ir::equal(other, value); });
  });
  if (inner.plain.size() == 1 && inner.segments.empty()) segment.term = inner.plain[0];
  if (!inner.plain.empty() || inner.segments.empty()) return operands.segments.push_back(std::move(segment));
  for (Segment& part : inner.segments) operands.segments.push_back(segment.around(std::move(part)));
}

bool Equivalence::same_in_any_order(const Expr& a, const Expr& b, const Facts& facts) {
  const std::optional<Op> op = operator_of(b) ? operator_of(b) : operator_of(a);
  if (!op) return false;
  Operands x;
  Operands y;
  collect(a, *op, facts, x);
  collect(b, *op, facts, y);
  if (x.plain.size() != y.plain.size()) return false;
  for (const Expr& operand : x.plain) {
    const auto match =
        std::find_if(y.plain.begin(), y.plain.end(), [&](const Expr& other) { return same(operand, other, facts); });
    if (match == y.plain.end()) return false;
    y.plain.erase(match);
  }
  if (x.segments.size() == 1) return same_terms(x.segments[0], y.segments, *op, facts);
  const auto is_same = [&](const Segment& whole, const Segment& part) {
    return same_terms(whole, {&part, 1}, *op, facts);
  };
  return std::equal(x.segments.begin(), x.segments.end(), y.segments.begin(), y.segments.end(), is_same);
}

/// Whether the parts have each term of the whole once between them, and else only terms that vanish.
bool Equivalence::same_terms(const Segment& whole, std::span<const Segment> parts, Op op, const Facts& facts) {
  const Facts inside = whole.within(facts);
  Expr taken = ir::bool_literal(false);
  for (const Segment& part : parts) {
    const std::optional<ir::VarMap> numbering = renumbering(whole, part, op, facts);
    if (!numbering) return false;
    const std::vector<Expr> numbers = ir::substitute(as_exprs(whole.vars), *numbering);
    Segment counted = part;
    counted.where = ir::bool_literal(true);
    const Facts ranges = counted.within(facts);
    const Expr guard = arith::simplify(ir::logical_and(part.where, whole.has(*numbering)), ranges);
    const Preimage preimage(numbers, part.vars, guard, ranges);
    const ir::VarMap back = preimage.guess(numbers).values;
    Expr once = ir::bool_literal(true);
    for (const ir::Var& var : part.vars) once = ir::logical_and(once, ir::eq(back.at(var), var));
    const Expr has = preimage.guess(as_exprs(whole.vars)).exists;
    if (!is_idempotent(op) && (!prover_.prove(once, ranges.assuming(guard)).proved() ||
                               !prover_.prove(ir::logical_not(ir::logical_and(taken, has)), inside).proved()))
      return false;
    taken = ir::logical_or(taken, has);
  }
  return prover_.prove(taken, inside).proved() || differs(taken, inside);
}

/// The number in the whole of each term of the part. It is guessed, and the terms are then compared.
std::optional<ir::VarMap> Equivalence::renumbering(const Segment& whole, const Segment& part, Op op,
                                                   const Facts& facts) {
  const Facts inside = part.within(facts);
  const auto fits = [&](const ir::VarMap& numbering) {
    const Expr counts = arith::simplify(whole.has(numbering), inside);
    const Facts outside = inside.assuming(ir::logical_not(counts));
    return same(ir::substitute(whole.term, numbering), part.term, inside.assuming(counts)) &&
           (prover_.prove(counts, inside).proved() || vanishes(part.term, op, outside));
  };
  if (part.vars.size() == whole.vars.size()) {
    if (ir::VarMap numbering = zip(whole.vars, as_exprs(part.vars)); fits(numbering)) return numbering;
  }
  if (ir::VarMap numbering = unify(whole, part, inside); numbering.size() == whole.vars.size() && fits(numbering))
    return numbering;
  // The variable that a reduction was factored over comes first, wherever it stood.
  Segment turned = part;
  for (size_t first = 0; first < std::max<size_t>(part.vars.size(), 1); ++first) {
    if (first > 0) {
      std::swap(turned.vars[first - 1], turned.vars[first]);
      std::swap(turned.box[first - 1], turned.box[first]);
    }
    if (ir::VarMap numbering = zip(whole.vars, same_rank(turned.vars, turned.box, whole.box)); fits(numbering))
      return numbering;
  }
  return std::nullopt;
}

/// `own` are the variables of the term's fold, and `inner` those of the folds that were entered on the way to `expr`.
void Equivalence::inputs_of(const Expr& expr, std::span<const ir::Var> own, std::span<const ir::Var> inner,
                            std::vector<Expr>& loads, int depth) {
  ir::walk(expr, [&](const Expr& part) {
    if (!part.is(Op::Load) || loads.size() >= kMaxInputs || depth > kMaxVersions || --fuel_ < 0) return;
    const Definition* definition = definition_of(part);
    if (definition == nullptr) return loads.push_back(part);
    if (!definition->fold) return inputs_of(unfold(part), own, inner, loads, depth + 1);
    // An earlier reduction that all terms share tells nothing, and a chain of them would use up the depth.
    if (ir::uses_any(part, inner) && !ir::uses_any(part, own)) return;
    Fold fold = fold_at(part);
    fold.vars.insert(fold.vars.end(), inner.begin(), inner.end());
    inputs_of(fold.steps[0], own, fold.vars, loads, depth + 1);
  });
}

/// Solves for the variables of the whole, from where the two terms load their inputs.
ir::VarMap Equivalence::unify(const Segment& whole, const Segment& part, const Facts& facts) {
  std::vector<Expr> wanted;
  std::vector<Expr> found;
  inputs_of(whole.term, whole.vars, {}, wanted, 0);
  inputs_of(part.term, part.vars, {}, found, 0);
  const Facts both = whole.within(facts);
  const auto is_closed = [&](const Expr& index) {
    return ir::is_pure(index) &&
           !ir::contains(index, [&](const Expr& var) { return var.is(Op::Var) && both.find(var.var()) == nullptr; });
  };
  std::vector<std::pair<Expr, Expr>> equations;
  for (const Expr& load : wanted) {
    const auto other =
        std::find_if(found.begin(), found.end(), [&](const Expr& it) { return it.buffer() == load.buffer(); });
    if (other == found.end()) continue;
    for (size_t i = 0; i < load.operands().size(); ++i) {
      const Expr index = arith::simplify(load[i], both);
      const Expr target = arith::simplify((*other)[i], both);
      if (ir::uses_any(index, whole.vars) && is_closed(index) && is_closed(target))
        equations.emplace_back(index, target);
    }
    found.erase(other);
  }
  // The simplest equation for a variable is the one that counts.
  std::stable_sort(equations.begin(), equations.end(),
                   [](const auto& x, const auto& y) { return x.first.size() < y.first.size(); });
  std::vector<Expr> keys;
  std::vector<Expr> targets;
  for (const auto& [key, target] : equations) {
    keys.push_back(key);
    targets.push_back(target);
  }
  if (keys.empty()) return {};
  ir::VarMap numbering = Preimage(keys, whole.vars, ir::bool_literal(true), both).guess(targets).values;
  for (const ir::Var& var : whole.vars) numbering[var] = arith::simplify(numbering[var], facts);
  return numbering;
}

/// Whether a term changes nothing, as a product with the zeros that padding holds.
bool Equivalence::vanishes(const Expr& term, Op op, const Facts& facts) {
  if (--fuel_ < 0) return false;
  const Expr value = settled(term, facts);
  if (is_identity(value, op)) return true;
  if (!unfold(value).same(value))
    return definition_of(value)->statement->reads.size() <= kMaxInputs && vanishes(unfold(value), op, facts);
  if (value.is(Op::IfThenElse) && ir::is_pure(value[0])) {
    const auto side = [&](const Expr& condition, const Expr& chosen) {
      return prover_.prove(ir::logical_not(condition), facts).proved() ||
             vanishes(chosen, op, facts.assuming(condition));
    };
    return side(value[0], value[1]) && side(ir::logical_not(value[0]), value[2]);
  }
  if (op != Op::Add) return false;
  if (value.is(Op::Cast)) return vanishes(value[0], op, facts);
  // Zero times what is unwritten may be a NaN.
  const auto is_defined = [&](const Expr& factor) {
    const Expr inner = settled(unfold(factor), facts);
    return vanishes(factor, op, facts) || !ir::has_effects(inner);
  };
  return value.is(Op::Mul) && ((vanishes(value[0], op, facts) && is_defined(value[1])) ||
                               (vanishes(value[1], op, facts) && is_defined(value[0])));
}

/// For a reducer that is not known to be associative and commutative.
bool Equivalence::same_in_order(const Expr& a, const Expr& b, const Facts& facts) {
  const Definition* before = definition_of(a);
  const Definition* after = definition_of(b);
  if (before == nullptr || after == nullptr || operator_of(a) ||
      before->fold->steps.size() != after->fold->steps.size())
    return false;
  const Fold x = fold_at(a);
  const Fold y = fold_at(b);
  const auto same_range = [&](const ir::Range& p, const ir::Range& q) {
    return same(p.min, q.min, facts) && same(p.extent, q.extent, facts);
  };
  if (!std::equal(x.box.begin(), x.box.end(), y.box.begin(), y.box.end(), same_range)) return false;
  ir::VarMap shared = zip(x.vars, as_exprs(y.vars));
  shared.merge(zip(x.accumulators, as_exprs(y.accumulators)));
  const Facts box = Segment{y.vars, y.box, ir::bool_literal(true)}.within(facts);
  if (!same(ir::substitute(x.where, shared), y.where, box)) return false;
  for (size_t i = 0; i < x.steps.size(); ++i) {
    if (x.accumulators[i].type() != y.accumulators[i].type() || !same(x.starts[i], y.starts[i], facts) ||
        !same(ir::substitute(x.steps[i], shared), y.steps[i], box.assuming(y.where)))
      return false;
  }
  return flows_[0]->is_in_order(*before->statement) && flows_[1]->is_in_order(*after->statement);
}

}  // namespace heddle::proof
