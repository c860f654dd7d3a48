/// Holds the simplifier, bounds, relaxation and the prover against brute force.

#include <algorithm>

#include <gtest/gtest.h>

#include "analysis/arith/prover.h"
#include "analysis/arith/relax.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"
#include "tests/analysis/arith/random_problem.h"

namespace heddle::arith {
namespace {

using ir::Expr;

struct Flavour {
  const char* name;
  RandomProblem::Options options;
};

class Property : public testing::TestWithParam<Flavour> {
 protected:
  /// Runs `check` on seeded problems, up to the first failure.
  static void for_each_problem(int usual_count, const std::function<void(RandomProblem&)>& check) {
    const int count = seed_count(GetParam().options.extent > 10 ? usual_count / 8 : usual_count);
    for (int seed = 0; seed < count && !HasFailure(); ++seed) {
      RandomProblem problem(seed, GetParam().options);
      SCOPED_TRACE(concat("seed ", seed, ": ", problem.describe()));
      check(problem);
    }
  }

  /// Expects `holds` at each point where `expr` has a value.
  static void expect_everywhere(const RandomProblem& problem, const Expr& expr, const std::string& what,
                                const std::function<bool(Wide, const Assignment&)>& holds) {
    problem.for_each_point([&](const Assignment& point) {
      const std::optional<Wide> value = meaning(expr, point);
      if (HasFailure() || !value || holds(*value, point)) return;
      const auto show = [](const auto& entry) { return concat(entry.first.name(), " = ", entry.second); };
      ADD_FAILURE() << to_string(expr) << "\n  gave " << what << "\n  wrong at " << join(point, ", ", show);
    });
  }
};

TEST_P(Property, SimplifyingKeepsTheValue) {
  for_each_problem(1500, [](RandomProblem& problem) {
    const Expr expr = problem.pick(0, 2) == 0 ? problem.condition(2) : problem.index(problem.pick(1, 4));
    const Expr simple = simplify(expr, problem.facts(), problem.pick(0, 1) == 0 ? UnitVars::Keep : UnitVars::Replace);
    EXPECT_EQ(simple.type(), expr.type());
    expect_everywhere(problem, expr, to_string(simple), [&](Wide value, const Assignment& point) {
      const std::optional<Wide> result = meaning(simple, point);
      // Multiplied out, a product of huge numbers may pass what `meaning` can hold.
      return result == value || (!result && GetParam().options.huge);
    });
  });
}

TEST_P(Property, BoundsEncloseEveryValue) {
  for_each_problem(800, [](RandomProblem& problem) {
    const Expr expr = problem.index(problem.pick(1, 3));
    const Interval bounds = bounds_of(expr, problem.facts());
    expect_everywhere(problem, expr, concat(bounds.lo, " to ", bounds.hi), [&](Wide value, const Assignment&) {
      return (!bounds.has_lo() || bounds.lo <= value) && (!bounds.has_hi() || value <= bounds.hi);
    });
  });
}

TEST_P(Property, RelaxingCoversEveryValue) {
  int balance = 0;
  for_each_problem(600, [&](RandomProblem& problem) {
    const Expr expr = problem.index(problem.pick(1, 3));
    const std::span<const ir::Var> vars = std::span(problem.vars()).last(problem.pick(1, 3));
    const std::optional<ir::Range> range = relax(expr, vars, problem.facts());
    balance += range ? 1 : -1;
    if (!range) return;
    EXPECT_FALSE(ir::uses_any(range->min, vars) || ir::uses_any(range->extent, vars));
    expect_everywhere(problem, expr, concat(range->min, " for ", range->extent),
                      [&](Wide value, const Assignment& point) {
                        const std::optional<Wide> min = meaning(range->min, point);
                        const std::optional<Wide> extent = meaning(range->extent, point);
                        return !min || !extent || (*min <= value && value < *min + *extent);
                      });
  });
  EXPECT_GT(balance, 0) << "most indices have a bound";
}

/// A claim that is true or only just false, as those about bounds are.
Expr near_claim(RandomProblem& problem) {
  const Expr expr = problem.index(problem.pick(1, 3));
  Wide greatest = -1000;
  problem.for_each_point(
      [&](const Assignment& point) { greatest = std::max(greatest, meaning(expr, point).value_or(0)); });
  if (greatest >= Interval::kInfinity) return problem.condition(1);
  return ir::le(expr, static_cast<int64_t>(greatest) - problem.pick(0, 1));
}

TEST_P(Property, VerdictsAreTrue) {
  Prover prover;
  for_each_problem(500, [&](RandomProblem& problem) {
    const Expr claim = problem.pick(0, 2) == 0 ? problem.condition(2) : near_claim(problem);
    const Verdict verdict = prover.prove(claim, problem.facts());
    if (verdict.proved())
      expect_everywhere(problem, claim, "proved", [](Wide value, const Assignment&) { return value == 1; });
    if (!verdict.refuted()) return;
    EXPECT_NE(meaning(claim, verdict.witness), 1) << to_string(claim);
    // Brute force meets the witness too, where it visits every point.
    if (GetParam().options.huge || GetParam().options.has_size) return;
    bool met = false;
    problem.for_each_point([&](const Assignment& point) {
      const auto agrees = [&](const auto& entry) { return meaning(entry.first, point) == entry.second; };
      met = met || std::all_of(verdict.witness.begin(), verdict.witness.end(), agrees);
    });
    EXPECT_TRUE(met) << to_string(claim);
  });
  const Prover::Counts counts = prover.counts();
  EXPECT_GT(counts.structure, 0);
  EXPECT_GT(counts.evaluation, 0);
  EXPECT_LT(counts.unanswered * (GetParam().options.affine ? 20 : 2),
            counts.structure + counts.evaluation + counts.isl);
  if (GetParam().options.affine) {
    EXPECT_GT(counts.isl, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeded, Property,
                         testing::Values(Flavour{"Small", {}}, Flavour{"Symbolic", {.has_size = true, .extent = 4}},
                                         Flavour{"Huge", {.huge = true, .extent = 4}},
                                         Flavour{"AffineSymbolic", {.has_size = true, .affine = true, .extent = 4}},
                                         Flavour{"AffineWide", {.affine = true, .extent = 28}}),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace heddle::arith
