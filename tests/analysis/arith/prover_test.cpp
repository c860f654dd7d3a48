#include "analysis/arith/prover.h"

#include <gtest/gtest.h>

#include "analysis/base/text.h"
#include "tests/analysis/arith/scene.h"

namespace heddle::arith {
namespace {

using namespace ir;

struct Prove : testing::Test, Scene {
  std::string verdict(const Expr& claim) {
    const Verdict result = prover.prove(claim, facts);
    if (!result.refuted()) return result.proved() ? "proved" : "unknown";
    return join(describe(result.witness), ", ", [](const WitnessValue& v) { return concat(v.name, " = ", v.value); });
  }

  Prover prover;
};

TEST_F(Prove, GivesTheLeastWitness) {
  const Var tile = loop("tile", 2000);
  const Var lane = loop("lane", 96);
  loop("unrelated", 5);
  assume(lt(tile * 64 + lane, 120'000));
  EXPECT_EQ(verdict(lt(lane, 64)), "tile = 0, lane = 64");
  EXPECT_EQ(prover.counts().isl, 0);
}

TEST_F(Prove, FindsASize) {
  const Var n = size("n");
  const Var tile = loop("tile", ceil_div(n, 32));
  const Var lane = loop("lane", 32);
  EXPECT_EQ(verdict(lt(tile * 32 + lane, n)), "n = 1, tile = 0, lane = 1");
}

TEST_F(Prove, AsksIslForANeedle) {
  const Var i = loop("i", 100'000);
  const Var j = loop("j", 1000);
  EXPECT_EQ(verdict(ne(i * 1009 + j, 77'777'777)), "i = 77084, j = 21");
  EXPECT_EQ(verdict(ne(floor_mod(i * 3, 6) + floor_mod(j * 5, 10), 4)), "proved");
  EXPECT_EQ(prover.counts().isl, 2);
}

TEST_F(Prove, RefutesNothingAtAPlaceNeverReached) {
  const Var i = loop("i", 4);
  const Var j = loop("j", 4000);
  assume(eq(floor_mod(j * 2, 4), 1));
  EXPECT_EQ(verdict(lt(i, 2)), "proved");
}

TEST_F(Prove, RefutesNothingThatDependsOnData) {
  const Var i = loop("i", 4);
  const Buffer flags(BufferInfo{.name = "F", .type = kInt32, .shape = {4}});
  const Expr flag = load(flags, std::array<Expr, 1>{i});
  EXPECT_EQ(verdict(lt(flag, 2)), "unknown");
  EXPECT_EQ(verdict(lt(Var("free"), 2)), "unknown");
  EXPECT_EQ(verdict(lt(floor_mod(flag, 2), 2)), "proved");
  assume(gt(flag, 0));
  EXPECT_EQ(verdict(lt(i, 2)), "unknown");
}

TEST_F(Prove, DoesNotTakeAnAbstractionForAWitness) {
  const Var m = size("m");
  const Var n = size("n");
  EXPECT_EQ(verdict(ne(m * m, n * n * 2)), "unknown");
}

TEST_F(Prove, CostsTheSameAtAnyExtent) {
  const Var block = loop("block", int64_t{1} << 40);
  const Var thread = loop("thread", 1024);
  EXPECT_EQ(verdict(eq(floor_div(block * 1024 + thread, 1024), block)), "proved");
  EXPECT_EQ(prover.counts().structure, 1);
}

}  // namespace
}  // namespace heddle::arith
