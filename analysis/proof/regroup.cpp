/// The equivalence of reductions by a script's own reducer: the same terms, grouped and ordered as its laws allow.

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"
#include "analysis/proof/equivalence.h"

namespace heddle::proof {

using arith::Facts;
using ir::Expr;
using ir::Op;

/// Each part of the tuple, seen through copies.
Tuple Equivalence::originals(std::span<const Expr> values, const Facts& facts) const {
  Tuple results;
  for (const Expr& value : values) results.push_back(original(value, facts));
  return results;
}

/// The terms of the fold that `load` stands for. Those of folds within it are among them.
std::optional<Equivalence::Segment> Equivalence::terms_of(const Expr& load, Grouping& grouping, const Facts& facts) {
  const Fold fold = fold_at(load);
  const auto step = grouping.combiner.operands_of(fold.steps);
  const auto uses_state = [&](const Expr& part) { return ir::uses_any(part, fold.accumulators); };
  if (--fuel_ < 0 || !step || !ir::equal(step->first, Tuple(fold.accumulators.begin(), fold.accumulators.end())) ||
      llvm::any_of(step->second, uses_state) || !ir::equal(originals(fold.starts, facts), grouping.start))
    return std::nullopt;
  Tuple term = step->second;
  grouping.folds.push_back(load);
  Segment segment{fold.vars, fold.box, fold.where};
  Tuple inner = originals(term, segment.within(facts));

  // Where a partial result has no term, it is the start alone.
  while (inner[0].is(Op::IfThenElse) && ir::is_pure(inner[0][0])) {
    const Expr condition = inner[0][0];
    std::array<Tuple, 2> sides;
    for (const Expr& part : inner) {
      if (!part.is(Op::IfThenElse) || !ir::equal(part[0], condition)) break;
      sides[0].push_back(part[1]);
      sides[1].push_back(part[2]);
    }
    if (!ir::equal(originals(sides[1], segment.within(facts).assuming(ir::logical_not(condition))), grouping.start))
      break;
    segment.where = ir::logical_and(segment.where, condition);
    term = sides[0];
    inner = originals(term, segment.within(facts));
  }

  const Definition* partial = definition_of(inner[0]);
  const auto is_part = [&](const Expr& value, const Statement* part) {
    return definition_of(value) != nullptr && definition_of(value)->statement == part &&
           ir::equal(value.operands(), inner[0].operands());
  };
  const bool is_partial =
      partial != nullptr && partial->fold &&
      std::equal(inner.begin(), inner.end(), partial->fold->parts.begin(), partial->fold->parts.end(), is_part);
  if (std::optional<Segment> within = is_partial ? terms_of(inner[0], grouping, segment.within(facts)) : std::nullopt)
    return segment.around(*std::move(within));
  // A partial result of one term is no fold.
  const auto once = grouping.combiner.operands_of(inner);
  if (once && ir::equal(originals(once->first, segment.within(facts)), grouping.start)) term = once->second;
  segment.term = ir::call("tuple", ir::kInt32, term);
  return segment;
}

/// Whether each fold takes its terms in the order of its variables, and the part's are in the order of the whole's.
bool Equivalence::keeps_order(const Segment& whole, const Segment& part, const Grouping& grouping, const Facts& facts) {
  const auto is_in_order = [&](const Expr& load) {
    Flow* flow = flows_[flows_[0]->definition_of(load.buffer()) != nullptr ? 0 : 1];
    return flow->is_in_order(*definition_of(load)->statement);
  };
  const std::optional<ir::VarMap> numbering = renumbering(whole, part, Op::Call, facts);
  if (!numbering || !llvm::all_of(grouping.folds, is_in_order)) return false;
  Facts both = part.within(facts);
  ir::VarMap other;
  for (size_t i = 0; i < part.vars.size(); ++i) {
    const ir::Var twin = part.vars[i].fresh();
    both = both.with_range(twin, ir::substitute(part.box[i], other));
    other[part.vars[i]] = twin;
  }
  both = both.assuming(ir::substitute(part.where, other));
  const auto is_earlier = [&](const Tuple& key) { return less_in_turn(ir::substitute(key, other), key, false, both); };
  const Tuple numbers = ir::substitute(Tuple(whole.vars.begin(), whole.vars.end()), *numbering);
  return prover_.prove(is_earlier(numbers), both.assuming(is_earlier({part.vars.begin(), part.vars.end()}))).proved();
}

bool Equivalence::same_regrouped(const Expr& a, const Expr& b, const Facts& facts) {
  if (definition_of(a) == nullptr || definition_of(b) == nullptr || operator_of(a)) return false;
  const Fold last = fold_at(b);
  const Tuple start = originals(last.starts, facts);
  for (const Combiner& combiner : combiners_in(last.accumulators, last.steps)) {
    const Freedom freedom = freedom_of(combiner, start, prover_);
    if (freedom == Freedom::None) continue;
    Grouping grouping{combiner, start};
    const std::optional<Segment> whole = terms_of(a, grouping, facts);
    const std::optional<Segment> part = whole ? terms_of(b, grouping, facts) : std::nullopt;
    if (!part || !same_terms(*whole, {&*part, 1}, Op::Call, facts)) continue;
    if (freedom == Freedom::Order || keeps_order(*whole, *part, grouping, facts)) return true;
    if (freedom != Freedom::OrderButTies) continue;
    const Statement& update = *definition_of(b)->statement;
    tie_ = Doubt{concat("that ", quote(update.buffer->name), " is the same where two terms tie: the schedule changes ",
                        "their order, and the reducer goes by it"),
                 update.origin};
    return true;
  }
  return false;
}

}  // namespace heddle::proof
