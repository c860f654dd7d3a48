#pragma once

#include <memory>
#include <vector>

#include "analysis/arith/interval.h"
#include "analysis/ir/expr.h"

namespace heddle::arith {

/// What is known at a place in a program: the ranges of variables, and the conditions that hold. Immutable, and as
/// cheap to copy and to extend as a pointer.
///
/// Nothing is known of a variable that has no range here, not even that it can take every value: a claim about it may
/// be proved, but never refuted.
class Facts {
 public:
  struct Bound {
    ir::Var var;
    ir::Range range;    ///< Over variables bound earlier. Its extent is none for a size.
    ir::Expr first;     ///< The least value, simplified.
    ir::Expr last;      ///< The greatest value, simplified; none for a size.
    Interval interval;  ///< Constants that enclose the range.
    int level = 0;      ///< Grows inwards.
  };

  /// A symbolic size: any value of its type from 1 up.
  [[nodiscard]] Facts with_size(const ir::Var& size) const;
  /// A loop, or an iterator within its domain. A later range for the same variable replaces the earlier one, but
  /// not what was derived from it.
  [[nodiscard]] Facts with_range(const ir::Var& var, const ir::Range& range) const;
  /// A let, or an iterator and its binding. The simplifier replaces the variable by the value.
  [[nodiscard]] Facts with_value(const ir::Var& var, const ir::Expr& value) const;
  /// A guard.
  [[nodiscard]] Facts assuming(const ir::Expr& condition) const;
  /// For a place that may never be reached, for reasons that are not among the facts: nothing is refuted there. A
  /// range, value or condition that reads memory is left out with this same effect, since memory changes.
  [[nodiscard]] Facts incomplete() const;

  bool is_complete() const;
  /// Null if the variable has no range.
  const Bound* find(const ir::Var& var) const;
  /// Outermost first.
  std::vector<Bound> bounds() const;
  std::vector<ir::Expr> conditions() const;

  /// The conditions in the simplifier's own form; see algebra.h.
  struct Knowledge;
  const Knowledge& knowledge() const;

 private:
  struct Link;

  Facts with_bound(Bound bound) const;

  std::shared_ptr<const Link> innermost_;
  std::shared_ptr<const Knowledge> knowledge_;
};

}  // namespace heddle::arith
