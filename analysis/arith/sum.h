#pragma once

#include <exception>
#include <optional>
#include <span>

#include <llvm/ADT/SmallVector.h>

#include "analysis/ir/expr.h"

namespace heddle::arith {

/// Thrown when a sum would need a coefficient past 64 bits or past its type, or too many terms. It never leaves this
/// layer: the expression concerned stays as it was.
struct TooLarge : std::exception {};

/// `coefficient * factors[0] * factors[1] * ...`. A factor is an atom: anything but a literal, sum or product.
struct Term {
  int64_t coefficient = 1;
  llvm::SmallVector<ir::Expr, 1> factors;

  /// Whether both have the same factors.
  bool is_like(const Term& other) const;
  /// This term over `divisor`, if that leaves no remainder.
  std::optional<Term> over(const Term& divisor) const;
  /// The only factor, if there is one and it is of this kind; else null.
  const ir::Expr* sole(ir::Op op) const { return factors.size() == 1 && factors[0].is(op) ? factors.data() : nullptr; }
};

/// The normal form of index arithmetic: a polynomial over atoms, in the mathematical integers. No two terms are alike,
/// and none is zero.
class Sum {
 public:
  Sum(int64_t constant = 0);  // NOLINT(*-explicit-*): for `sum - 1`
  explicit Sum(const Term& term);

  static Sum of_atom(const ir::Expr& atom);
  /// Reads sums, differences, products and widening casts. All else is an atom, taken as it is.
  static Sum parse(const ir::Expr& expr);

  std::span<const Term> terms() const { return {terms_.data(), terms_.size()}; }
  int64_t constant() const { return constant_; }
  bool is_constant() const { return terms_.empty(); }
  bool is_zero() const { return is_constant() && constant_ == 0; }
  /// The atom, if the sum is just one atom of this kind; else null.
  const ir::Expr* sole(ir::Op op) const;
  /// That of the term like `term`; 0 if there is none.
  int64_t coefficient_of(const Term& term) const;
  /// The size of all its atoms: what simplification brings down.
  uint64_t weight() const;
  bool uses_any(std::span<const ir::Var> vars) const;

  /// `c`, where the sum is `c * atom + rest` and no term of `rest` has that factor.
  Sum cofactor(const ir::Expr& atom) const;
  /// The sum of the terms that `divisor` divides, over `divisor`. A constant divisor rounds the constant down.
  Sum divisible_part(const Term& divisor) const;
  /// This sum over `divisor`, if that evidently leaves no remainder.
  std::optional<Sum> over(const Sum& divisor) const;
  /// The term of the highest degree; the constant if there is no other.
  Term leading() const;

  Sum& operator+=(const Sum& other) { return add(other, 1); }
  Sum& operator-=(const Sum& other) { return add(other, -1); }
  friend Sum operator+(Sum a, const Sum& b) { return std::move(a += b); }
  friend Sum operator-(Sum a, const Sum& b) { return std::move(a -= b); }
  friend Sum operator-(const Sum& a) { return Sum() - a; }
  friend Sum operator*(const Sum& a, const Sum& b);

 private:
  Sum& add(const Sum& other, int64_t times);
  void add(const Term& term, int64_t times);

  llvm::SmallVector<Term, 3> terms_;
  int64_t constant_ = 0;
};

/// Whether this is a cast from int32 to int64, which keeps the value.
bool is_widening(const ir::Expr& expr);

}  // namespace heddle::arith
