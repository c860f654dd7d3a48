/// Reductions: that an update folds each of its terms into its element exactly once.

#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"
#include "analysis/proof/frame.h"

namespace heddle::proof {
namespace {

using arith::Facts;
using ir::Expr;

/// Whether both are parts of one update of a tuple, and `read` loads the part that `other` stores before it does.
bool loads_part(const Statement& statement, const Read& read, const Statement& other) {
  return read.buffer == other.buffer && ir::equal(read.written, other.written) && own_element(other) != nullptr &&
         ir::equal(other.written, statement.written) && other.site.loops == statement.site.loops &&
         read.site.loops == statement.site.loops && ir::equal(other.site.guard, statement.site.guard) &&
         other.home == statement.home && read.site.number <= other.site.number;
}

}  // namespace

const Flow::Accumulation* Flow::accumulation_of(const Statement& statement) {
  Frame& frame = frame_of(statement);
  if (!std::exchange(frame.accumulation_tried, true)) {
    Accumulation accumulation;
    if (is_faithful(frame) && accumulate(frame, accumulation)) frame.accumulation = std::move(accumulation);
  }
  return frame.accumulation ? &*frame.accumulation : nullptr;
}

bool Flow::accumulate(Frame& frame, Accumulation& accumulation) {
  const Statement& update = *frame.statement;
  const Read& own = *own_element(update);
  const std::span<const Expr> terms = std::span(frame.keys).last(frame.terms.size());
  const auto numbers_terms = [&](const Loop* loop) {
    return std::any_of(terms.begin(), terms.end(), [&](const Expr& term) { return ir::uses(term, loop->var); });
  };
  const Loops& loops = update.site.loops;
  const size_t outside = std::find_if(loops.begin(), loops.end(), numbers_terms) - loops.begin();
  const std::string name = quote(update.buffer->name);
  const auto fail = [&](const std::string& what, const Expr& claim) {
    doubt(what, update, update, claim, update.site.facts);
    return false;
  };
  if (outside < update.home.depth || own.site.loops != loops || !ir::equal(own.site.guard, update.site.guard)) {
    return fail(concat("that the partial results in ", name, " last from one term to the next"),
                ir::bool_literal(false));
  }

  const std::vector<Expr> element(frame.element.begin(), frame.element.end());
  accumulation.start = resolve(own, element, frame, outside);
  accumulation.depth = std::min(outside, accumulation.start.depth);
  const auto is_first = [&](const Statement* start) {
    return instances_.never_after(*start, update, accumulation.depth, update.site.facts).proved();
  };
  const std::vector<const Statement*>& starts = accumulation.start.stores;
  if (ir::uses_any(accumulation.start.value, frame.terms) || !std::all_of(starts.begin(), starts.end(), is_first)) {
    return fail(concat("that the reduction into ", name, " starts before its first term, and only then"),
                ir::bool_literal(false));
  }
  accumulation.terms = preimage_at(update.site, frame.keys, {accumulation.depth, update.home.threads});
  return takes_each_term_once(frame, accumulation);
}

bool Flow::takes_each_term_once(Frame& frame, Accumulation& accumulation) {
  const Statement& update = *frame.statement;
  const std::string name = quote(update.buffer->name);
  Others same_term{.facts = update.site.facts};
  same_term.at = accumulation.terms->every(frame.keys, same_term.facts);
  Expr is_this = ir::bool_literal(true);
  for (const Loop* loop : running(update.site, {accumulation.depth, update.home.threads})) {
    // Threads that do the same at the same time count once. That they may not do so is for the races to say.
    const auto is_in = [&](const Expr& key) { return ir::uses(key, loop->var); };
    if (loop->slot < kAxisSlots && std::none_of(frame.keys.begin(), frame.keys.end(), is_in)) continue;
    is_this = ir::logical_and(is_this, ir::eq(same_term.at(loop->var), loop->var));
  }
  if (!instances_.prove(is_this, same_term).proved()) {
    doubt(concat("that no term is folded into ", name, " twice"), update, update, is_this,
          same_term.facts.assuming(same_term.at.exists));
    return false;
  }

  // Seen from any instance, every other term of its element has one too: all of the box, or else all that any has.
  ir::VarMap to_loops;
  std::vector<Expr> targets = update.indices;
  Facts facts = update.site.facts;
  for (size_t i = 0; i < frame.element.size(); ++i) to_loops[frame.element[i]] = update.indices[i];
  for (size_t i = 0; i < frame.terms.size(); ++i) {
    facts = facts.with_range(frame.terms[i], ir::substitute(frame.box[i], to_loops));
    targets.push_back(frame.terms[i]);
  }
  const Expr exists = accumulation.terms->guess(targets).exists;
  accumulation.where = ir::bool_literal(true);
  if (instances_.prover().prove(exists, facts).proved()) return true;
  for (const Expr& part : ir::conjuncts(arith::simplify(instance_of(frame).exists, frame.facts))) {
    if (ir::uses_any(part, frame.terms) &&
        instances_.prover().prove(ir::substitute(part, frame.to_loops), update.site.facts).proved()) {
      accumulation.where = ir::logical_and(accumulation.where, part);
    }
  }
  facts = facts.assuming(ir::substitute(accumulation.where, to_loops));
  if (!accumulation.where.is_true() && instances_.prover().prove(exists, facts).proved()) return true;
  doubt(concat("that every term is folded into ", name), update, update, exists, facts);
  return false;
}

/// Whether each start of an element is followed by its terms in the same round.
bool Flow::always_finishes(const Statement& start, const Statement& update) {
  const size_t depth = accumulation_of(update)->depth;
  const Expr updated = instances_.preimage(update, {depth, update.home.threads}).guess(start.indices).exists;
  return instances_.prover().prove(updated, start.site.facts).proved();
}

std::optional<Fold> Flow::fold_of(Frame& frame) {
  const Accumulation* first = accumulation_of(*frame.statement);
  if (first == nullptr) return std::nullopt;
  Fold fold{frame.terms, frame.box, first->where, {ir::Var("state", frame.statement->value.type())}};
  std::vector<const Statement*>& parts = fold.parts = {frame.statement};
  for (size_t next = 0; next < parts.size(); ++next) {
    Frame& own = frame_of(*parts[next]);
    const Accumulation* accumulation = own.terms.empty() ? nullptr : accumulation_of(*parts[next]);
    if (accumulation == nullptr || accumulation->depth != first->depth || !ir::equal(own.keys, frame.keys))
      return std::nullopt;
    ir::VarMap state;
    for (const Read* read : parts[next]->reads) {
      for (const Statement* store : model_.stores_beside(*read)) {
        if (!loads_part(*frame.statement, *read, *store)) continue;
        const size_t part = std::find(parts.begin(), parts.end(), store) - parts.begin();
        if (part == parts.size()) {
          parts.push_back(store);
          fold.accumulators.emplace_back("state", store->value.type());
        }
        state.try_emplace(read->result, fold.accumulators[part]);
      }
    }
    ir::VarMap shared;
    for (size_t i = 0; i < own.element.size(); ++i) shared[own.element[i]] = frame.element[i];
    for (size_t i = 0; i < own.terms.size(); ++i) shared[own.terms[i]] = frame.terms[i];
    fold.starts.push_back(ir::substitute(accumulation->start.value, shared));
    fold.steps.push_back(ir::substitute(value_of(own, state), shared));
  }
  return fold;
}

bool Flow::is_in_order(const Statement& statement) {
  const Frame& frame = frame_of(statement);
  const size_t depth = accumulation_of(statement)->depth;
  const Others others = instances_.others(statement, statement, {depth, statement.home.threads}, statement.site.facts);
  const std::span<const Expr> mine = std::span(frame.keys).last(frame.terms.size());
  const Expr is_earlier_term = less_in_turn(ir::substitute(mine, others.at.values), mine, false, others.facts);
  const Expr comes_first = precedes(statement.site, others.at, statement.site, depth, others.facts);
  if (ir::equal(is_earlier_term, comes_first) ||
      instances_.prove(ir::logical_or(ir::logical_not(is_earlier_term), comes_first), others).proved())
    return true;
  doubt(
      concat("that the terms of ", quote(statement.buffer->name), " keep their order, which its reducer may depend on"),
      statement, statement, ir::bool_literal(false), statement.site.facts);
  return false;
}

}  // namespace heddle::proof
