#include "tests/analysis/lower/support.h"

namespace heddle::lower::test {
namespace {

struct Guards : LowerTest {
  Array in{"A", {n}}, out{"B", {n}}, tile{"S", {16}, "shared"}, sizes{"I", {m}, "global", kInt32};

  std::string serial(const Stmts& body) const { return body_of(lowered({in, out, sizes}, {}, body)); }
  Lowered in_threads(const Stmts& body) const {
    const Stmt threads = bound(t, 16, "threadIdx.x", {Allocate{tile, sequence(body)}});
    return lowered({in, out, sizes}, {}, {bound(b, m, "blockIdx.x", {threads})});
  }
  Stmt copy(const Expr& index) const { return set(out(index), in(index)); }
};

TEST_F(Guards, GoIfImpliedOrRepeated) {
  const Expr both = logical_and(lt(i, floor_div(n - 32, 32) + 1), lt(i, floor_div(n + 31, 32) - 1));
  EXPECT_EQ(serial({loop(i, m, {when(both, {when(lt(i * 32, n), {copy(i)})})})}),
            "for i < m { if i < (n - 1) // 32 { B[i] = A[i] } }");
  EXPECT_EQ(serial({loop(i, n, {when(eq(floor_mod(i, 6), 3), {when(ne(floor_mod(i, 4), 2), {copy(i)})})})}),
            "for i < n { if i % 6 == 3 { B[i] = A[i] } }");
}

TEST_F(Guards, LeaveTheLoopsThatTheyDoNotUse) {
  const Stmt body = when(logical_and(ne(j, 2), lt(i, m)), {set(out(i), in(j))});
  EXPECT_EQ(serial({loop(i, n, {loop(j, 4, {loop(k, 4, {body})})})}),
            "for i < n { if i < m { for j < 4 { if j != 2 { for k < 4 { B[i] = A[j] } } } } }");
}

TEST_F(Guards, StayBehindWhatMakesThemSafe) {
  const Stmt divides = when(ne(i, 0), {copy(0), when(gt(floor_div(n, i), 2), {copy(1)})});
  EXPECT_THAT(serial({loop(i, 4, {divides})}), HasSubstr("if i != 0 { B[0] = A[0]; if "));
  EXPECT_EQ(serial({loop(i, n, {when(gt(out(0), 0), {copy(i)})})}), "for i < n { if B[0] > 0.0 { B[i] = A[i] } }");
}

TEST_F(Guards, PassBarriersOnlyIfAllThreadsAgree) {
  const auto exchange = [&](const Expr& guard) {
    return skeleton_of(in_threads({loop(k, 4, {where(guard, {set(tile(t), in(k)), set(out(t), tile(15 - t))})})}));
  };
  EXPECT_EQ(exchange(lt(b, n)), "{ { | S | B } }");
  EXPECT_EQ(exchange(lt(t, 12)), "{ | { S } | { B } }");
}

TEST_F(Guards, LeaveNoBarrierThatWhatFollowsReliesOn) {
  const Stmt skipped = loop(k, 4, {when(lt(b, n), {set(out(t), tile(15 - t))})});
  EXPECT_THAT(skeleton_of(in_threads({set(tile(t), in(t)), skipped, set(out(t + 16), tile(15 - t))})),
              testing::StartsWith("S | {"));
}

TEST_F(Guards, AreLeftToTheLastTile) {
  const auto tiled = [&](const Expr& extent, int factor) {
    const Expr at = i * factor + j;
    return serial({loop(i, ceil_div(extent, factor), {loop(j, factor, {when(lt(at, extent), {copy(at)})})})});
  };
  EXPECT_EQ(tiled(100, 32),
            "for i < 3 { for j < 32 { B[i * 32 + j] = A[i * 32 + j] } }; "
            "for j < 4 { B[j + 96] = A[j + 96] }");
  EXPECT_THAT(tiled(n, 32), testing::StartsWith("for i < n // 32 { for j < 32 { B["));
  EXPECT_EQ(tiled(7, 2), "for i < 4 { for j < 2 { if i * 2 + j < 7 { B[i * 2 + j] = A[i * 2 + j] } } }");
}

TEST_F(Guards, AreLeftToTheLastTrip) {
  const Expr at = k * 16 + t;
  const auto strided = [&](const Expr& extent) {
    return body_of(in_threads({loop(k, ceil_div(extent, 16), {when(lt(at, extent), {copy(at)})})}));
  };
  EXPECT_EQ(strided(40), "unroll k < 2 { B[k * 16 + t] = A[k * 16 + t] }; if t < 8 { B[t + 32] = A[t + 32] }");
  EXPECT_THAT(strided(n), testing::StartsWith("for k < n // 16 { B[k * 16 + t] = A[k * 16 + t] }; if "));
}

TEST_F(Guards, AreLeftToTheLastBlockByATestOnWhichItsThreadsAgree) {
  const Expr at = b * 128 + i * 16 + t;
  EXPECT_THAT(
      body_of(in_threads({loop(i, 8, {when(lt(at, n), {copy(at)})})})),
      testing::MatchesRegex(
          R"(if int64\(b\) \* 128 < int64\(n - 127\) \{ unroll i < 8 \{ B[^{]* \} \} else \{ unroll i < 8 \{ if .*)"));
}

}  // namespace
}  // namespace heddle::lower::test
