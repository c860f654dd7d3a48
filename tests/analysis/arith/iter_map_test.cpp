#include "analysis/arith/iter_map.h"

#include <gtest/gtest.h>

#include "analysis/base/text.h"
#include "analysis/ir/substitute.h"
#include "tests/analysis/arith/random_problem.h"
#include "tests/analysis/arith/scene.h"

namespace heddle::arith {
namespace {

using namespace ir;

struct IterMaps : testing::Test, Scene {
  /// The box's extents, and whether the map is onto and one to one.
  std::string shape(const std::vector<Expr>& indices, const std::vector<Var>& loops, const Expr& predicate = {}) {
    const std::optional<IterMap> map = IterMap::detect(indices, loops, predicate, facts);
    if (!map) return "not affine";
    const auto word = [](Truth truth) { return std::array{"yes", "no", "unknown"}.at(static_cast<size_t>(truth)); };
    return concat(join(map->box(), " x ", [](const Range& range) { return range.extent; }), ", onto ",
                  word(map->is_onto(prover)), ", injective ", word(map->is_injective(prover).truth));
  }

  Prover prover;
};

TEST_F(IterMaps, TellsAffineBindingsFromOthers) {
  const Var i = loop("i", 6);
  const Var j = loop("j", 4);
  EXPECT_EQ(shape({j, 5 - i}, {i, j}), "4 x 6, onto yes, injective yes");
  EXPECT_EQ(shape({i * 4 + j}, {i, j}, lt(i * 4 + j, 22)), "22, onto yes, injective yes");
  EXPECT_EQ(shape({i + j}, {i, j}), "9, onto yes, injective no");
  EXPECT_EQ(shape({floor_div(i, 4)}, {i, j}), "2, onto yes, injective no");
  EXPECT_EQ(shape({floor_mod(i, 3), j}, {i, j}), "3 x 4, onto yes, injective no");
  EXPECT_EQ(shape({i * 2, j}, {i, j}), "11 x 4, onto no, injective yes");
  EXPECT_EQ(shape({j, j}, {j}), "4 x 4, onto no, injective yes");
  EXPECT_EQ(shape({i * j}, {i, j}), "not affine");
  EXPECT_EQ(shape({i * 4 + j}, {j}), "4, onto yes, injective yes");
}

TEST_F(IterMaps, TakesSizes) {
  const Var m = size("m");
  const Var n = size("n");
  const Var tile = loop("tile", ceil_div(m * n, 32));
  const Var lane = loop("lane", 32);
  const Var f = loop("f", m * n);
  const Expr flat = tile * 32 + lane;
  EXPECT_EQ(shape({floor_div(f, n), floor_mod(f, n)}, {f}), "m x n, onto yes, injective yes");
  EXPECT_EQ(shape({floor_div(flat, n), floor_mod(flat, n)}, {tile, lane}, lt(flat, m * n)),
            "m x n, onto yes, injective yes");
}

/// A nest of loops, transformed at random as a schedule would.
class RandomNest : public Scene {
 public:
  explicit RandomNest(int seed) : random_(seed) {
    for (int count = pick(1, 3); count > 0; --count) {
      extents.push_back(std::array{6, 12, 16, 56, 100, 128}.at(pick(0, 5)));
      indices.push_back(loops.emplace_back(loop("i", extents.back())));
    }
    for (int steps = pick(1, 6); steps > 0; --steps) {
      std::rotate(loops.begin(), loops.begin() + pick(0, std::ssize(loops) - 1), loops.end());
      loops.size() > 1 && pick(0, 1) == 0 ? fuse_last() : split_last();
    }
  }

  std::vector<int> extents;
  std::vector<Var> loops;
  std::vector<Expr> indices;
  Expr predicate = bool_literal(true);

 private:
  int pick(int lo, int hi) { return lo + static_cast<int>(random_() % (hi - lo + 1)); }

  std::pair<Var, Expr> take_last() {
    const Var var = loops.back();
    loops.pop_back();
    return {var, facts.find(var)->range.extent};
  }

  void fuse_last() {
    const auto [inner, inner_extent] = take_last();
    const auto [outer, outer_extent] = take_last();
    const Var fused = loops.emplace_back(loop("f", outer_extent * inner_extent));
    apply({{outer, floor_div(fused, inner_extent)}, {inner, floor_mod(fused, inner_extent)}});
  }

  void split_last() {
    const auto [var, extent] = take_last();
    const int factor = std::array{2, 3, 4, 8, 32}.at(pick(0, 4));
    const Var outer = loops.emplace_back(loop("o", ceil_div(extent, factor)));
    const Var inner = loops.emplace_back(loop("n", factor));
    predicate = logical_and(predicate, lt(var, extent));
    apply({{var, outer * factor + inner}});
  }

  void apply(const VarMap& values) {
    for (Expr& index : indices) index = simplify(substitute(index, values), facts);
    predicate = simplify(substitute(predicate, values), facts);
  }

  std::mt19937 random_;
};

TEST_F(IterMaps, WhatSplitAndFuseMakeIsABijection) {
  int undecided = 0;
  for (int seed = 0; seed < seed_count(300); ++seed) {
    const RandomNest nest(seed);
    SCOPED_TRACE(concat("seed ", seed, ": ", join(nest.indices, ", "), " where ", nest.predicate));
    facts = nest.facts;
    const std::string found = shape(nest.indices, nest.loops, nest.predicate);
    if (found.find("unknown") != std::string::npos) {
      ++undecided;
    } else {
      EXPECT_EQ(found, join(nest.extents, " x ") + ", onto yes, injective yes");
    }
  }
  EXPECT_LE(undecided, seed_count(3));
}

}  // namespace
}  // namespace heddle::arith
