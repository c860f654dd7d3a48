#include "tests/analysis/lower/support.h"

namespace heddle::lower::test {
namespace {

struct Kernels : LowerTest {
  Array in{"A", {64}}, out{"B", {64}};

  Stmt copy(const Array& to, const Array& from, const Expr& threads = 64) const {
    const Var thread = t.fresh();
    return bound(thread, threads, "threadIdx.x", {set(to(thread), from(63 - thread))});
  }
};

TEST_F(Kernels, EachNestIsOneAndIntermediatesAreWorkspace) {
  const Array between("W", {64});
  const Program program =
      lowered({in, out}, {between}, {copy(between, in), loop(i, 64, {set(out(i), between(i))})}).program.value();
  ASSERT_EQ(program.kernels.size(), 2);
  ASSERT_EQ(program.workspace.size(), 1);
  EXPECT_THAT(program.kernels[0].buffers, ElementsAre(program.arguments[0].flat, program.workspace[0]));
  EXPECT_EQ(program.kernels[0].block[0].extent.as_int(), 64);
  EXPECT_TRUE(program.kernels[0].bound);
  EXPECT_FALSE(program.kernels[1].bound);
  EXPECT_THAT(to_string(program), HasSubstr("def main_kernel_1("));
}

TEST_F(Kernels, AGlobalBufferDeclaredInAThreadIsThatThreads) {
  const Array own("W", {1});
  const Block block{
      .label = Label("own"), .allocations = {own}, .body = sequence({set(own(0), in(t)), set(out(t), own(0))})};
  EXPECT_EQ(body_of(lowered({in, out}, {}, {bound(t, 64, "threadIdx.x", {block})})), "W[t] = A[t]; B[t] = W[t]");
}

TEST_F(Kernels, ASerialLoopMovesInsideOnlyIfThreadsAreIndependent) {
  const Stmt independent = bound(t, 64, "threadIdx.x", {set(out(t), out(t) + in(k))});
  EXPECT_EQ(body_of(lowered({in, out}, {}, {loop(k, 64, {independent})})), "for k < 64 { B[t] = B[t] + A[k] }");
  EXPECT_EQ(body_of(lowered({in, out}, {}, {loop(k, 3, {copy(out, in), copy(in, out)})})), "6 kernels");
  EXPECT_THAT(findings_of(lowered({in, out}, {}, {loop(k, 1000, {copy(out, in), copy(in, out)})})),
              ElementsAre("hint not-analyzed"));
}

TEST_F(Kernels, ExtentsOfOneAxisMustAgree) {
  const Array sized("N", {n});
  const auto findings = [&](const Expr& first, const Expr& second) {
    return findings_of(
        lowered({in, out, sized}, {}, {bound(b, 1, "blockIdx.x", {copy(out, in, first), copy(out, in, second)})}));
  };
  EXPECT_THAT(findings(16, 18), ElementsAre("error thread-extent-mismatch"));
  EXPECT_THAT(findings(16, 1), ElementsAre("error thread-extent-mismatch"));
  EXPECT_THAT(findings(n, 16), ElementsAre("error thread-extent-mismatch"));
  EXPECT_THAT(findings(n + n, n * 2), ElementsAre());
  EXPECT_EQ(body_of(lowered({in, out}, {}, {copy(out, in, 16), copy(out, in, 18)})), "2 kernels");
}

TEST_F(Kernels, OneAxisCannotServeTwoNestedLoops) {
  const Stmt nest = bound(t, 8, "threadIdx.x", {bound(u, 8, "threadIdx.x", {set(out(t * 8 + u), 0)})});
  EXPECT_THAT(findings_of(lowered({out}, {}, {nest})), ElementsAre("error axis-bound-twice"));
}

TEST_F(Kernels, WhatCannotBeLoweredIsAHintAndIsStillPlaced) {
  const Array lanes("W", {64}, "metal.simdgroup"), tile("S", {64}, "shared"), sized("N", {n}), all("L", {n}, "local");
  const std::vector<Lowered> results{
      lowered({in, out}, {lanes}, {bound(b, 1, "blockIdx.x", {copy(lanes, in), copy(out, lanes)})}),
      lowered({in, out}, {tile}, {copy(tile, in), copy(out, tile)}),
      lowered({sized}, {all}, {bound(t, 4, "threadIdx.x", {loop(i, n, {set(all(i), 0)}), set(sized(t), all(0))})}),
      lowered({out}, {}, {set(out(m), 0)}),
      lowered({in, out}, {}, {bound(b, 64, "blockIdx.x", {reduce(out(0), Op::Add, in(b), b, 64)})}),
  };
  for (const Lowered& result : results) {
    EXPECT_THAT(findings_of(result), ElementsAre("hint not-analyzed"));
    EXPECT_TRUE(result.placed);
  }
}

TEST_F(Kernels, VirtualThreadsCopyOnlyWhatDependsOnThem) {
  const Array own("L", {64}, "local"), common("K", {1}, "local");
  const Stmts work{set(common(0), in(0)), set(own(v * 32 + t), in(v * 32 + t)),
                   set(out(v * 32 + t), own(v * 32 + t) * common(0))};
  EXPECT_EQ(body_of(lowered({in, out}, {own, common}, {bound(v, 2, "vthread.x", {bound(t, 32, "threadIdx.x", work)})})),
            "new L[2]; new K[1]; K[0] = A[0]; unroll v < 2 { L[v] = A[v * 32 + t] }; unroll v < 2 { B[v * 32 + t] = "
            "L[v] * K[0] }");
}

TEST_F(Kernels, VirtualThreadsMeetAtOneBarrier) {
  const Array tile("S", {64}, "shared");
  const Expr at = v * 32 + t;
  const Stmt nest =
      bound(v, 2, "vthread", {bound(t, 32, "threadIdx.x", {set(tile(at), in(at)), set(out(at), tile(63 - at))})});
  EXPECT_EQ(skeleton_of(lowered({in, out}, {tile}, {nest})), "{ S } | { B }");
}

TEST_F(Kernels, AReductionWithinAWarpNeedsNoBarrier) {
  const Expr at = k * 32 + t;
  const Stmt nest =
      bound(b, 1, "blockIdx.x",
            {loop(k, 2, {bound(t, 32, "threadIdx.x", {reduce(out(0), Op::Max, in(at), at, 50, lt(at, 50))})})});
  EXPECT_EQ(skeleton_of(lowered({in, out}, {}, {nest})),
            "B_partial B_partial { B_partial } B_partial B_partial B_partial B_partial B_partial { B }");
}

TEST_F(Kernels, AReductionAcrossThreadsNeedsAReducerAndItsFirstTerm) {
  for (const Stmt& block : {reduce(out(0), Op::Sub, in(t), t, 64), reduce(out(0), Op::Add, in(t), t, 64, gt(t, 0))}) {
    EXPECT_THAT(findings_of(lowered({in, out}, {}, {bound(t, 64, "threadIdx.x", {block})})),
                ElementsAre("hint not-analyzed"));
  }
}

}  // namespace
}  // namespace heddle::lower::test
