#pragma once

#include <map>

#include "analysis/proof/combiner.h"
#include "analysis/proof/flow.h"

namespace heddle::proof {

/// Proves that values of two programs are the same expression of their inputs, looking through copies, inlining and
/// recomputation. In each pair of arguments, the first is of the program before and the second of the one after.
class Equivalence {
 public:
  Equivalence(Flow& before, Flow& after, arith::Prover& prover) : flows_{&before, &after}, prover_(prover) {}

  /// Whether the parameter ends up the same in both. A "no" says nothing, but leaves a doubt.
  bool same_at_end(const ir::Buffer& parameter, const arith::Facts& facts);

  const std::vector<Doubt>& doubts() const { return doubts_; }
  /// If there is one, a "yes" holds only for inputs on which a reducer such as argmax meets no tie.
  const std::optional<Doubt>& tie() const { return tie_; }

 private:
  /// The terms of a fold at one element.
  struct Segment {
    std::vector<ir::Var> vars;
    std::vector<ir::Range> box;
    ir::Expr where;
    ir::Expr term;

    arith::Facts within(arith::Facts facts) const;
    ir::Expr has(const ir::VarMap& point) const;
    /// The terms of `inner`, at each of these.
    Segment around(Segment inner) const;
  };

  /// Folds of one reducer from one start, within each other.
  struct Grouping {
    Combiner combiner;
    Tuple start;
    std::vector<ir::Expr> folds;
  };

  /// The operands of an operator that may take them in any order.
  struct Operands {
    std::vector<ir::Expr> plain;
    std::vector<Segment> segments;
  };

  enum class Lemma : uint8_t { Assumed, Used, Proved, Failed };

  // equivalence.cpp
  const Definition* definition_of(const ir::Expr& expr) const;
  ir::Expr unfold(const ir::Expr& expr) const;
  Fold fold_at(const ir::Expr& load) const;
  ir::Expr settled(ir::Expr expr, const arith::Facts& facts) const;
  ir::Expr folded(const ir::Expr& expr, const arith::Facts& facts);
  bool same(ir::Expr a, ir::Expr b, const arith::Facts& facts);
  bool same_unfolded(const ir::Expr& a, const ir::Expr& b, const arith::Facts& facts);
  bool same_operation(const ir::Expr& a, const ir::Expr& b, const arith::Facts& facts);
  bool same_everywhere(const ir::Expr& a, const ir::Expr& b);
  bool differs(const ir::Expr& claim, const arith::Facts& facts);

  // reassociate.cpp
  std::optional<ir::Op> operator_of(const ir::Expr& expr) const;
  ir::Expr original(const ir::Expr& expr, const arith::Facts& facts) const;
  bool same_in_any_order(const ir::Expr& a, const ir::Expr& b, const arith::Facts& facts);
  bool same_in_order(const ir::Expr& a, const ir::Expr& b, const arith::Facts& facts);
  void collect(const ir::Expr& expr, ir::Op op, const arith::Facts& facts, Operands& operands);
  void add_segment(Segment segment, ir::Op op, const arith::Facts& facts, Operands& operands);
  bool same_terms(const Segment& whole, std::span<const Segment> parts, ir::Op op, const arith::Facts& facts);
  std::optional<ir::VarMap> renumbering(const Segment& whole, const Segment& part, ir::Op op,
                                        const arith::Facts& facts);
  ir::VarMap unify(const Segment& whole, const Segment& part, const arith::Facts& facts);
  void inputs_of(const ir::Expr& expr, std::span<const ir::Var> own, std::span<const ir::Var> inner,
                 std::vector<ir::Expr>& loads, int depth);
  bool vanishes(const ir::Expr& term, ir::Op op, const arith::Facts& facts);

  // regroup.cpp
  bool same_regrouped(const ir::Expr& a, const ir::Expr& b, const arith::Facts& facts);
  Tuple originals(std::span<const ir::Expr> values, const arith::Facts& facts) const;
  std::optional<Segment> terms_of(const ir::Expr& load, Grouping& grouping, const arith::Facts& facts);
  bool keeps_order(const Segment& whole, const Segment& part, const Grouping& grouping, const arith::Facts& facts);

  std::array<Flow*, 2> flows_;
  arith::Prover& prover_;
  std::map<std::pair<const Definition*, const Definition*>, Lemma> lemmas_;
  std::vector<std::pair<const Definition*, const Definition*>> open_;  ///< Being unfolded at particular elements.
  Doubt subject_;                                                      ///< The element that is being compared.
  std::vector<Doubt> doubts_;
  std::optional<Doubt> tie_;
  int fuel_ = 0;
  int depth_ = 0;
};

}  // namespace heddle::proof
