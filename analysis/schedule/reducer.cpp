#include "analysis/schedule/reducer.h"

#include <algorithm>
#include <array>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/extreme.h"

namespace heddle::schedule {
namespace {

using ir::Expr;
using ir::Op;
using Values = Reduction::Values;

enum class Identity : uint8_t { Zero, One, MinusOne, Least, Greatest };

struct Reducer {
  size_t width = 1;
  std::array<Identity, 2> identities{};
  Values (*combine)(const Values& x, const Values& y) = nullptr;
};

template <Op Kind>
Values each(const Values& x, const Values& y) {
  Values results;
  for (size_t i = 0; i < x.size(); ++i) results.push_back(ir::binary(Kind, x[i], y[i]));
  return results;
}

/// Of pairs (index, value): a tie keeps the earlier term.
template <Op KeepsOrTies>
Values first_best(const Values& x, const Values& y) {
  const Expr keeps = ir::binary(KeepsOrTies, x[1], y[1]);
  return {ir::select(keeps, x[0], y[0]), ir::select(keeps, x[1], y[1])};
}

/// The same, but a tie keeps the lower index.
template <Op Keeps>
Values lowest_best(const Values& x, const Values& y) {
  const Expr keeps = ir::binary(Keeps, x[1], y[1]);
  const Expr wins_tie = ir::logical_and(ir::eq(x[1], y[1]), ir::lt(x[0], y[0]));
  return {ir::select(ir::logical_or(keeps, wins_tie), x[0], y[0]), ir::select(keeps, x[1], y[1])};
}

constexpr std::array kReducers = std::to_array<Reducer>({
    {1, {Identity::Zero}, each<Op::Add>},
    {1, {Identity::One}, each<Op::Mul>},
    {1, {Identity::Greatest}, each<Op::Min>},
    {1, {Identity::Least}, each<Op::Max>},
    {2, {Identity::Zero, Identity::Zero}, each<Op::Add>},
    {2, {Identity::MinusOne, Identity::Least}, first_best<Op::Ge>},
    {2, {Identity::MinusOne, Identity::Least}, lowest_best<Op::Gt>},
    {2, {Identity::MinusOne, Identity::Greatest}, first_best<Op::Le>},
    {2, {Identity::MinusOne, Identity::Greatest}, lowest_best<Op::Lt>},
});

/// None for an extreme that is not known.
Expr value_of(Identity identity, ir::Type type) {
  if (identity == Identity::Least || identity == Identity::Greatest)
    return ir::extreme_value(type, identity == Identity::Greatest);
  if (identity == Identity::MinusOne) return ir::cast(type, -1);
  return ir::int_literal(identity == Identity::One ? 1 : 0, type);
}

/// Whether `expr` is `pattern` with values for its variables. Those that `bound` lacks are added to it.
bool match(const Expr& pattern, const Expr& expr, ir::VarMap& bound) {
  if (pattern.is(Op::Var)) return ir::equal(bound.emplace(pattern.var(), expr).first->second, expr);
  return pattern.op() == expr.op() &&
         std::equal(pattern.operands().begin(), pattern.operands().end(), expr.operands().begin(),
                    [&](const Expr& a, const Expr& b) { return match(a, b, bound); });
}

/// The terms that the reducer must fold into the accumulators to give `results`; none if there are no such terms.
Values terms_of(const Reducer& reducer, const Values& accumulators, const Values& results) {
  if (reducer.width != results.size()) return {};
  Values x;
  Values y;
  ir::VarMap bound;
  for (const Expr& accumulator : accumulators) {
    x.push_back(ir::Var("x"));
    y.push_back(ir::Var("y"));
    bound.emplace(x.back().var(), accumulator);
  }
  const Values patterns = reducer.combine(x, y);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!match(patterns[i], results[i], bound)) return {};
  }
  for (Expr& term : y) term = bound.at(term.var());
  return y;
}

class Reader {
 public:
  Reader(const Call& call, const ir::Block& block) : call_(call), block_(block) {}

  Reduction read() const {
    const std::vector<ir::Store> updates = read_updates();
    const std::vector<ir::Store> inits = stores_of(block_.init, "init");
    Reduction reduction{.indices = updates[0].indices, .origin = updates[0].origin};
    Values results;
    for (const ir::Store& update : updates) {
      const auto init = std::find_if(inits.begin(), inits.end(),
                                     [&](const ir::Store& store) { return store.buffer == update.buffer; });
      if (init == inits.end() || inits.size() != updates.size()) {
        refuse("its init and its body store to different buffers", "initialize just the buffers that it updates");
      }
      require_same_element(*init, updates[0]);
      require_same_element(update, updates[0]);
      reduction.buffers.push_back(update.buffer);
      reduction.identities.push_back(init->value);
      results.push_back(update.value);
    }
    identify(reduction, results);
    return reduction;
  }

 private:
  [[noreturn]] void refuse(std::string_view reason, std::string help) const {
    call_.refuse({.rule = "unknown-reducer",
                  .message = concat(call_.primitive(), " finds no reducer in ", named(block_), ": ", reason),
                  .help = std::move(help),
                  .notes = {{concat(named(block_), " is here"), block_.origin}}});
  }

  std::vector<ir::Store> stores_of(const ir::Stmt& stmt, std::string_view part) const {
    std::vector<ir::Store> stores;
    for (const ir::Stmt& item : ir::statements_of(stmt)) {
      const auto* store = item.as<ir::Store>();
      if (store == nullptr) refuse(concat("its ", part, " does more than store"), "move the rest to another block");
      const auto is_rival = [&](const ir::Store& other) { return other.buffer == store->buffer; };
      if (std::any_of(stores.begin(), stores.end(), is_rival)) {
        refuse(concat("its ", part, " stores to ", named(store->buffer), " twice"), "store to each buffer once");
      }
      stores.push_back(*store);
    }
    if (stores.empty()) refuse(concat("its ", part, " is empty"), "store to the accumulator there");
    return stores;
  }

  /// The body is one store, or else lets and then a store of each. They are given in the order of the lets.
  std::vector<ir::Store> read_updates() const {
    std::vector<const ir::Let*> lets;
    ir::Stmt rest = block_.body;
    for (; rest.as<ir::Let>() != nullptr; rest = lets.back()->body) lets.push_back(rest.as<ir::Let>());
    std::vector<ir::Store> stores = stores_of(rest, "body");
    if (lets.empty() && stores.size() == 1) return stores;

    std::vector<ir::Store> updates;
    for (const ir::Let* let : lets) {
      const auto store = std::find_if(stores.begin(), stores.end(),
                                      [&](const ir::Store& candidate) { return candidate.value.same(let->var); });
      if (store != stores.end()) updates.emplace_back(*store).value = let->value;
    }
    if (updates.size() == lets.size() && updates.size() == stores.size()) return updates;
    refuse("its lets and its stores do not pair up", "name each new value in a let, then store each of the names once");
  }

  void require_same_element(const ir::Store& store, const ir::Store& first) const {
    if (!ir::equal(store.buffer->shape, first.buffer->shape)) {
      refuse(concat(named(store.buffer), " and ", named(first.buffer), " differ in shape"), "give them one shape");
    }
    if (ir::equal(store.indices, first.indices)) return;
    refuse(concat("it stores to ", ir::load(store.buffer, store.indices), " and to ",
                  ir::load(first.buffer, first.indices)),
           "use the same indices in all of its stores");
  }

  void identify(Reduction& reduction, const Values& results) const {
    const Values accumulators = reduction.loads();
    for (const Reducer& reducer : kReducers) {
      reduction.terms = terms_of(reducer, accumulators, results);
      if (reduction.terms.empty()) continue;
      for (size_t i = 0; i < results.size(); ++i) {
        const ir::Type type = accumulators[i].type();
        const Expr scalar = value_of(reducer.identities.at(i), type.element());
        if (!scalar.defined()) continue;
        const Expr identity = ir::broadcast(scalar, type.lanes);
        if (ir::equal(reduction.identities[i], identity)) continue;
        refuse(concat(accumulators[i], " starts at ", reduction.identities[i], ", not at the reducer's identity"),
               concat("start it at ", identity, ", and bring in any other value in a later block"));
      }
      reduction.combine = reducer.combine;
      return;
    }
    if (results.size() > 1) {
      refuse("its updates are not two sums, an argmax or an argmin", "give each accumulator a block of its own");
    }
    const Expr& own = accumulators[0];
    refuse(concat(results[0], " is not a sum, product, min or max of ", own, " and one term, in that order"),
           concat("write it as ", own, " + (term), or likewise with *, T.min or T.max"));
  }

  const Call& call_;
  const ir::Block& block_;
};

}  // namespace

Values Reduction::loads() const {
  Values values;
  for (const ir::Buffer& buffer : buffers) values.push_back(ir::load(buffer, indices, origin));
  return values;
}

ir::Stmt Reduction::store(const Values& values) const {
  std::vector<ir::Stmt> stores;
  for (size_t i = 0; i < buffers.size(); ++i) stores.emplace_back(ir::Store{buffers[i], indices, values[i], origin});
  return ir::sequence(stores);
}

ir::Stmt Reduction::update() const {
  const Values results = combine(loads(), terms);
  if (results.size() == 1) return store(results);
  // Each result may read every accumulator, so all are computed before any is stored.
  Values names;
  for (const ir::Buffer& buffer : buffers) names.push_back(ir::Var("v_" + buffer->name, buffer->type, origin));
  ir::Stmt body = store(names);
  for (size_t i = names.size(); i-- > 0;) body = ir::Let{names[i].var(), results[i], body, origin};
  return body;
}

Reduction read_reduction(const Call& call, const ir::Block& block) { return Reader(call, block).read(); }

}  // namespace heddle::schedule
