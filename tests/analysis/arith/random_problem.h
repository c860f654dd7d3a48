#pragma once

#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "analysis/arith/evaluate.h"
#include "analysis/arith/facts.h"

namespace heddle::arith {

__extension__ using Wide = __int128;

/// The meaning of an expression in the mathematical integers, worked out by no code of the product's. Empty for a
/// division by zero, and for a value past 100 bits.
std::optional<Wide> meaning(const ir::Expr& expr, const Assignment& values);

/// Seeded facts over a few small variables, and expressions over those, for brute force to settle.
class RandomProblem {
 public:
  struct Options {
    bool huge = false;      ///< int64 throughout, with constants near the ends of the type.
    bool has_size = false;  ///< A symbolic size, which brute force follows only up to `kLargestSize`.
    bool affine = false;    ///< No product of variables, division by one, or bitwise operator.
    int extent = 7;
  };
  static constexpr int kLargestSize = 9;

  RandomProblem(uint64_t seed, const Options& options);

  const Facts& facts() const { return facts_; }
  const std::vector<ir::Var>& vars() const { return vars_; }
  ir::Expr index(int depth);
  ir::Expr condition(int depth);
  int pick(int lo, int hi) { return lo + static_cast<int>(random_() % (hi - lo + 1)); }

  /// Visits each point where the facts hold.
  void for_each_point(const std::function<void(const Assignment&)>& visit) const;
  std::string describe() const;

 private:
  ir::Expr constant();
  ir::Expr divisor();
  void visit_from(Assignment& values, const std::function<void(const Assignment&)>& visit) const;

  std::mt19937_64 random_;
  Options options_;
  ir::Type type_;
  Facts facts_;
  std::vector<ir::Var> vars_;
  std::vector<ir::Range> ranges_;
  std::vector<ir::Expr> conditions_;
};

/// How many seeds a property tries: `usual`, times HEDDLE_FUZZ if that is set.
int seed_count(int usual);

}  // namespace heddle::arith
