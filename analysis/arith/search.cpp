/// The prover's second tier: plain evaluation at chosen points.

#include <algorithm>
#include <numeric>

#include "analysis/arith/question.h"
#include "analysis/ir/visit.h"

namespace heddle::arith {
namespace {

constexpr int kMostPointsToExhaust = 1024;
constexpr int kSamples = 96;
constexpr int kShrinkPasses = 3;

/// The values of a variable, given those of the variables before it. Empty if its range cannot be evaluated.
std::optional<Interval> values_of(const Facts::Bound& bound, const Assignment& outer) {
  if (!bound.range.extent.defined()) return bound.interval;
  const std::optional<int64_t> min = evaluate(bound.range.min, outer);
  const std::optional<int64_t> extent = evaluate(bound.range.extent, outer);
  int64_t end = 0;
  if (!min || !extent || __builtin_add_overflow(*min, std::max<int64_t>(*extent, 0), &end)) return std::nullopt;
  return end == Interval::kMinusInfinity ? std::nullopt : std::optional(Interval{*min, end - 1});
}

/// Whether the claim holds at a point that is within the ranges, as it does where a condition is false.
std::optional<bool> holds_at(const Question& question, const Assignment& values) {
  for (const ir::Expr& condition : question.conditions) {
    const std::optional<int64_t> value = evaluate(condition, values);
    if (!value) return std::nullopt;
    if (*value == 0) return true;
  }
  const std::optional<int64_t> value = evaluate(question.claim, values);
  return value ? std::optional(*value != 0) : std::nullopt;
}

bool has_few_points(const Question& question) {
  Interval points = Interval::point(1);
  for (const Facts::Bound& bound : question.bounds) {
    if (!bound.first.same(bound.last)) points = points * (bound.interval + -bound.interval + Interval::point(1));
  }
  return points.hi <= kMostPointsToExhaust;
}

/// Visits the points in lexicographic order, and leaves `values` at the first that refutes the claim.
Truth exhaust(const Question& question, Assignment& values) {
  if (values.size() == question.bounds.size()) {
    const std::optional<bool> holds = holds_at(question, values);
    if (!holds) return Truth::Unknown;
    return *holds ? Truth::Proved : Truth::Refuted;
  }
  const Facts::Bound& bound = question.bounds[values.size()];
  const std::optional<Interval> range = values_of(bound, values);
  if (!range) return Truth::Unknown;
  // The interval took in the conditions, and so may be far narrower than the range.
  const Interval candidates = intersect(*range, bound.interval);
  Truth truth = Truth::Proved;
  for (int64_t value = candidates.lo; value <= candidates.hi; ++value) {
    values.emplace_back(bound.var, value);
    const Truth inner = exhaust(question, values);
    if (inner == Truth::Refuted) return inner;
    if (inner == Truth::Unknown) truth = inner;
    values.pop_back();
  }
  return truth;
}

/// Picks points by a fixed pseudo-random sequence, mostly at the ends of ranges.
class Sampler {
 public:
  explicit Sampler(const Question& question) : question_(question) {
    ir::walk(question.claim, [&](const ir::Expr& part) {
      if (const int64_t value = part.as_int().value_or(0); value > 1 && ir::kInt32.holds(value))
        landmarks_.push_back(value);
    });
  }

  /// The first two points have all variables at their least, and at their greatest.
  std::optional<Assignment> point(int number) {
    Assignment values;
    for (const Facts::Bound& bound : question_.bounds) {
      const std::optional<Interval> range = values_of(bound, values);
      if (!range || range->lo > range->hi) return std::nullopt;
      values.emplace_back(bound.var, bound.range.extent.defined() ? within(*range, number) : size(*range, number));
    }
    return values;
  }

 private:
  uint64_t next() {
    state_ = state_ * 6364136223846793005ULL + 1442695040888963407ULL;
    return state_ >> 24;
  }

  int64_t within(Interval range, int number) {
    const uint64_t choice = number < 2 ? number : next() % 5;
    if (choice < 4) return choice % 2 == 0 ? range.lo : range.hi;
    return range.lo + static_cast<int64_t>(next() % (static_cast<uint64_t>(range.hi) - range.lo + 1));
  }

  /// Small, or next to a constant of the claim.
  int64_t size(Interval range, int number) {
    if (number < 2) return range.lo;
    const int64_t near = landmarks_.empty() || next() % 2 == 0 ? number / 4 : landmarks_[next() % landmarks_.size()];
    return std::clamp(near + static_cast<int64_t>(next() % 3) - 1, range.lo, range.hi);
  }

  const Question& question_;
  std::vector<int64_t> landmarks_;
  uint64_t state_ = 1;
};

/// `witness` with one value changed and the later ones moved into their ranges, if that is a witness too.
std::optional<Assignment> moved(const Question& question, Assignment witness, size_t index, int64_t value) {
  witness[index].second = value;
  for (size_t i = index + 1; i < witness.size(); ++i) {
    const std::optional<Interval> range = values_of(question.bounds[i], witness);
    if (!range || range->lo > range->hi) return std::nullopt;
    witness[i].second = std::clamp(witness[i].second, range->lo, range->hi);
  }
  return question.is_refuted_by(witness) ? std::optional(std::move(witness)) : std::nullopt;
}

}  // namespace

bool Question::is_refuted_by(const Assignment& values) const {
  for (const Facts::Bound& bound : bounds) {
    const std::optional<Interval> range = values_of(bound, values);
    const std::optional<int64_t> value = evaluate(bound.var, values);
    if (!range || !value || *value < range->lo || *value > range->hi) return false;
  }
  return holds_at(*this, values) == false;
}

Verdict search(const Question& question) {
  if (has_few_points(question)) {
    Verdict verdict;
    verdict.truth = exhaust(question, verdict.witness);
    return verdict;
  }
  Sampler sampler(question);
  for (int number = 0; number < kSamples; ++number) {
    const std::optional<Assignment> values = sampler.point(number);
    if (values && holds_at(question, *values) == false) return {Truth::Refuted, shrink(question, *values)};
  }
  return {};
}

Assignment shrink(const Question& question, Assignment witness) {
  for (int pass = 0; pass < kShrinkPasses; ++pass) {
    const Assignment before = witness;
    for (size_t i = 0; i < witness.size(); ++i) {
      // The least value first, and then by halves. That finds a small value, though not always the least.
      int64_t floor = values_of(question.bounds[i], witness).value_or(Interval::point(witness[i].second)).lo;
      for (int64_t value = floor; value < witness[i].second; value = std::midpoint(floor, witness[i].second)) {
        if (std::optional<Assignment> lower = moved(question, witness, i, value)) {
          witness = *std::move(lower);
        } else {
          floor = value + 1;
        }
      }
    }
    if (witness == before) break;
  }
  return witness;
}

}  // namespace heddle::arith
