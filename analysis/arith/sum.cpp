#include "analysis/arith/sum.h"

#include <algorithm>
#include <limits>

#include "analysis/ir/fold.h"
#include "analysis/ir/visit.h"

namespace heddle::arith {
namespace {

using ir::Expr;
using ir::Op;

constexpr size_t kMaxTerms = 96;
constexpr size_t kMaxDegree = 16;

/// `a + b * c`. The least int64_t is refused too, so that every number in a sum can be negated.
int64_t add_product(int64_t a, int64_t b, int64_t c) {
  int64_t result = 0;
  if (__builtin_mul_overflow(b, c, &result) || __builtin_add_overflow(a, result, &result) ||
      result == std::numeric_limits<int64_t>::min()) {
    throw TooLarge();
  }
  return result;
}

}  // namespace

bool Term::is_like(const Term& other) const {
  if (factors.size() != other.factors.size()) return false;
  if (factors.size() == 1) return ir::equal(factors[0], other.factors[0]);
  return std::is_permutation(factors.begin(), factors.end(), other.factors.begin(), ir::ExprEqual());
}

std::optional<Term> Term::over(const Term& divisor) const {
  if (divisor.coefficient == 0 || coefficient % divisor.coefficient != 0) return std::nullopt;
  Term result{coefficient / divisor.coefficient, factors};
  for (const Expr& factor : divisor.factors) {
    auto* const found = std::find_if(result.factors.begin(), result.factors.end(),
                                     [&](const Expr& own) { return ir::equal(own, factor); });
    if (found == result.factors.end()) return std::nullopt;
    result.factors.erase(found);
  }
  return result;
}

Sum::Sum(int64_t constant) : constant_(add_product(constant, 0, 0)) {}

Sum::Sum(const Term& term) { add(term, 1); }

Sum Sum::of_atom(const Expr& atom) { return Sum(Term{1, {atom}}); }

Sum Sum::parse(const Expr& expr) {
  if (const std::optional<int64_t> value = expr.as_int()) return *value;
  if (!expr.type().is_index()) return of_atom(expr);
  if (expr.is(Op::Add)) return parse(expr[0]) + parse(expr[1]);
  if (expr.is(Op::Sub)) return parse(expr[0]) - parse(expr[1]);
  if (expr.is(Op::Mul)) return parse(expr[0]) * parse(expr[1]);
  return is_widening(expr) ? parse(expr[0]) : of_atom(expr);
}

const Expr* Sum::sole(Op op) const {
  return constant_ == 0 && terms_.size() == 1 && terms_[0].coefficient == 1 ? terms_[0].sole(op) : nullptr;
}

int64_t Sum::coefficient_of(const Term& term) const {
  for (const Term& own : terms_) {
    if (own.is_like(term)) return own.coefficient;
  }
  return 0;
}

uint64_t Sum::weight() const {
  uint64_t weight = 0;
  for (const Term& term : terms_) {
    for (const Expr& factor : term.factors) weight += factor.size();
  }
  return weight;
}

bool Sum::uses_any(std::span<const ir::Var> vars) const {
  const auto uses = [&](const Expr& factor) { return ir::uses_any(factor, vars); };
  return std::any_of(terms_.begin(), terms_.end(),
                     [&](const Term& term) { return std::any_of(term.factors.begin(), term.factors.end(), uses); });
}

Sum Sum::cofactor(const Expr& atom) const { return divisible_part(Term{1, {atom}}); }

Sum Sum::divisible_part(const Term& divisor) const {
  Sum result;
  if (divisor.factors.empty()) result = ir::fold(Op::FloorDiv, ir::kInt64, constant_, divisor.coefficient).value_or(0);
  for (const Term& term : terms_) {
    if (const std::optional<Term> quotient = term.over(divisor)) result.add(*quotient, 1);
  }
  return result;
}

std::optional<Sum> Sum::over(const Sum& divisor) const {
  Sum quotient = divisible_part(divisor.leading());
  return (*this - quotient * divisor).is_zero() ? std::optional(std::move(quotient)) : std::nullopt;
}

Term Sum::leading() const {
  if (terms_.empty()) return {constant_, {}};
  return *std::max_element(terms_.begin(), terms_.end(),
                           [](const Term& a, const Term& b) { return a.factors.size() < b.factors.size(); });
}

Sum operator*(const Sum& a, const Sum& b) {
  Sum result;
  result.add(a, b.constant_);
  for (const Term& right : b.terms_) {
    result.add(right, a.constant_);
    for (Term left : a.terms_) {
      left.factors.append(right.factors);
      if (left.factors.size() > kMaxDegree) throw TooLarge();
      result.add(left, right.coefficient);
    }
  }
  return result;
}

Sum& Sum::add(const Sum& other, int64_t times) {
  constant_ = add_product(constant_, other.constant_, times);
  for (const Term& term : other.terms_) add(term, times);
  return *this;
}

void Sum::add(const Term& term, int64_t times) {
  if (times == 0 || term.coefficient == 0) return;
  if (term.factors.empty()) {
    constant_ = add_product(constant_, term.coefficient, times);
    return;
  }
  auto* own = std::find_if(terms_.begin(), terms_.end(), [&](const Term& other) { return other.is_like(term); });
  if (own == terms_.end()) {
    if (terms_.size() == kMaxTerms) throw TooLarge();
    terms_.push_back({add_product(0, term.coefficient, times), term.factors});
    return;
  }
  own->coefficient = add_product(own->coefficient, term.coefficient, times);
  if (own->coefficient == 0) terms_.erase(own);
}

bool is_widening(const Expr& expr) {
  return expr.is(Op::Cast) && expr.type() == ir::kInt64 && expr[0].type() == ir::kInt32;
}

}  // namespace heddle::arith
