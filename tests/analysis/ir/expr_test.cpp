#include <gtest/gtest.h>

#include "analysis/base/limit.h"
#include "analysis/ir/build.h"
#include "analysis/ir/fold.h"
#include "analysis/ir/substitute.h"

namespace heddle::ir {
namespace {

TEST(Type, ReadsTvmNames) {
  EXPECT_EQ(parse_type("float16x4"), kFloat16.with_lanes(4));
  EXPECT_EQ(to_string(*parse_type("uint8x16")), "uint8x16");
  EXPECT_EQ(parse_type("float33"), std::nullopt);
  EXPECT_EQ(parse_type("int32x0"), std::nullopt);
}

TEST(Expr, ConvertsOperandsAsTvmDoes) {
  const Var i("i");
  EXPECT_EQ(to_string(i + Var("n", kInt64)), "int64(i) + n");
  EXPECT_EQ((i * Var("x", kFloat16)).type(), kFloat16);
  EXPECT_EQ((i + Var("u", *parse_type("uint32"))).type(), parse_type("uint32"));
  EXPECT_EQ((ramp(i, 1, 4) + 1).type(), kInt32.with_lanes(4));
  EXPECT_THROW(logical_and(i, i), TypeError);
  EXPECT_THROW(floor_div(i, 0), TypeError);
}

TEST(Expr, FoldsOnlyWhatFits) {
  EXPECT_TRUE((Expr(3) * 4).is_int(12));
  EXPECT_TRUE((Expr(65536) * 65536).is(Op::Mul));
  EXPECT_TRUE(product(std::array<Expr, 2>{65536, 65536}).is_int(int64_t{1} << 32));
  EXPECT_EQ(fold(Op::FloorDiv, kInt32, -7, 2), -4);
  EXPECT_EQ(fold(Op::Mod, kInt32, -7, 2), -1);
  EXPECT_EQ(fold(Op::Add, *parse_type("int8"), 127, 1), -128);
  EXPECT_EQ(fold(Op::FloorDiv, kInt64, kInt64.min_value(), -1), std::nullopt);
}

TEST(Expr, TellsVariablesOfOneNameApart) {
  const Var i("i");
  EXPECT_TRUE(equal(i + 1, i + 1));
  EXPECT_FALSE(equal(i + 1, i.fresh() + 1));
}

TEST(Expr, PrintsWithPythonsPrecedence) {
  const Var a("a");
  const Var b("b");
  EXPECT_EQ(to_string(a - (b - 1)), "a - (b - 1)");
  EXPECT_EQ(to_string(floor_mod(floor_div(a, b * 2), 3)), "a // (b * 2) % 3");
  EXPECT_EQ(to_string(eq(lt(a, b), lt(b, a))), "(a < b) == (b < a)");
  EXPECT_EQ(to_string(logical_not(logical_or(lt(a, 1), lt(b, 1)))), "not (a < 1 or b < 1)");
}

TEST(Expr, SubstitutesAllAtOnce) {
  const Var a("a");
  const Var b("b");
  EXPECT_EQ(to_string(substitute(a * 2 + b, {{a, b}, {b, a}})), "b * 2 + a");
  EXPECT_EQ(to_string(substitute(floor_div(a, b), {{b, 0}})), "a // 0");
}

TEST(Expr, StopsAtItsLimits) {
  const auto grow = [](Expr (*step)(const Expr&)) {
    Expr expr = Var("x");
    for (int i = 0; i < 1000; ++i) expr = step(expr);
  };
  EXPECT_THROW(grow([](const Expr& e) { return e + e; }), LimitExceeded);
  EXPECT_THROW(grow([](const Expr& e) { return e + 1; }), LimitExceeded);
}

}  // namespace
}  // namespace heddle::ir
