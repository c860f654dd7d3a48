#include "tests/analysis/lower/support.h"

namespace heddle::lower::test {
namespace {

struct Vectors : LowerTest {
  Array in{"A", {n}}, out{"B", {n}};

  /// The body of a loop over `i`, around a vectorized loop over `v`.
  std::string vectorized(const Expr& lanes, const Stmt& body) const {
    return body_of(lowered({in, out}, {}, {loop(i, 8, {loop(v, lanes, {body}, LoopKind::Vectorized)})}));
  }
};

TEST_F(Vectors, AreAsWideAsAlignmentAllows) {
  EXPECT_EQ(vectorized(4, set(out(i * 4 + v), in(i * 4 + v))),
            "for i < 8 { B[Ramp(i * 4, 1, 4)] = A[Ramp(i * 4, 1, 4)] }");
  EXPECT_EQ(vectorized(8, set(out(i * 8 + v), in(i))),
            "for i < 8 { unroll v < 2 { B[Ramp(i * 8 + v * 4, 1, 4)] = Broadcast(A[i], 4) } }");
  EXPECT_EQ(vectorized(4, set(out(i * 4 + v), in(i * 6 + v))),
            "for i < 8 { unroll v < 2 { B[Ramp(i * 4 + v * 2, 1, 2)] = A[Ramp(i * 6 + v * 2, 1, 2)] } }");
}

TEST_F(Vectors, GiveWayToUnrolledLoops) {
  for (const Stmt& body : {set(out(i * 4 + v), in(i * 4 + v + 1)), set(out(i * 4 + v), in(v * 2)),
                           set(out(i * 4 + v), out(i * 4) + in(v)), set(out(i), out(i) + in(v))}) {
    EXPECT_THAT(vectorized(4, body), testing::StartsWith("for i < 8 { unroll v < 4 { B["));
  }
}

TEST_F(Vectors, HaveAScalarTail) {
  const Expr at = i * 4 + v;
  EXPECT_EQ(vectorized(4, where(lt(at, n), {set(out(at), in(at))})),
            "if 31 < n { for i < 8 { B[Ramp(i * 4, 1, 4)] = A[Ramp(i * 4, 1, 4)] } } else { "
            "for i < 8 { if i * 4 < n - 3 { B[Ramp(i * 4, 1, 4)] = A[Ramp(i * 4, 1, 4)] } else { unroll v < 4 { if i * "
            "4 + v < n { B[i * 4 + v] = A[i * 4 + v] } } } } }");
  EXPECT_EQ(vectorized(4, set(out(at), if_then_else(lt(at, 21), in(at), 0))),
            "for i < 8 { if i < 5 { B[Ramp(i * 4, 1, 4)] = A[Ramp(i * 4, 1, 4)] } else { unroll v < 4 { B[i * 4 + v] = "
            "if_then_else(i * 4 + v < 21, A[i * 4 + v], 0.0) } } }");
}

TEST_F(Vectors, NeedNoTailWhereTheLanesAgree) {
  const Expr at = i * 4 + v;
  EXPECT_EQ(vectorized(4, where(lt(at, 20), {set(out(at), in(at))})),
            "for i < 8 { if i < 5 { B[Ramp(i * 4, 1, 4)] = A[Ramp(i * 4, 1, 4)] } }");
}

TEST_F(Vectors, NeedAConstantExtent) {
  const Stmt nest = loop(v, n, {set(out(v), 0)}, LoopKind::Vectorized);
  EXPECT_THAT(findings_of(lowered({out}, {}, {nest})), ElementsAre("error vectorize-symbolic"));
}

TEST_F(Vectors, OfTheUserAreCutToLegalOnes) {
  const Array wide("W", {4}, "global", kFloat32.with_lanes(8));
  const Lowered result = lowered({wide}, {}, {loop(i, 4, {set(wide(i), wide(i) + wide(i))})});
  EXPECT_EQ(result.program.value().arguments[0].flat->shape[0].as_int(), 32);
  EXPECT_EQ(body_of(result),
            "for i < 4 { unroll lane < 2 { W[Ramp(i * 8 + lane * 4, 1, 4)] = W[Ramp(i * 8 + lane * 4, 1, 4)] + "
            "W[Ramp(i * 8 + lane * 4, 1, 4)] } }");
}

TEST_F(Vectors, OfTheUserAreReadBeforeTheyAreWritten) {
  EXPECT_EQ(skeleton_of(lowered({out}, {}, {set(out(ramp(1, 1, 4)), out(ramp(0, 1, 4)))})), "lanes { B }");
}

struct Staging : LowerTest {
  Array sums{"S", {32}};

  /// What 32 threads `t` run.
  std::string in_threads(const std::vector<Buffer>& arguments, const Stmt& body) const {
    return body_of(lowered(arguments, {}, {bound(t, 32, "threadIdx.x", {body})}));
  }
  /// Each thread adds up its `term`s in a register.
  Stmt sum_of(const Expr& term, const Expr& count) const {
    const Array sum("sum", {1}, "local");
    return Allocate{sum,
                    sequence({set(sum(0), 0), loop(k, count, {set(sum(0), sum(0) + term)}), set(sums(t), sum(0))})};
  }
};

TEST_F(Staging, LoadsTheTermsOfASumInVectors) {
  const Array in("A", {32, 64});
  EXPECT_THAT(in_threads({in, sums}, sum_of(in(t, k), 64)),
              HasSubstr("A_lanes[Ramp(0, 1, 4)] = A[Ramp(t * 64 + k * 4, 1, 4)]; unroll lane < 4 { sum[0] = sum[0] + "
                        "A_lanes[lane] }"));
}

TEST_F(Staging, TestsASymbolicRowLength) {
  const Array in("A", {32, n});
  EXPECT_THAT(in_threads({in, sums}, sum_of(in(t, k), n)), HasSubstr("if n % 4 == 0 { for k < n // 4 {"));
}

TEST_F(Staging, LeavesWhatIsNotAlignedOrNotAlwaysRead) {
  const Array in("A", {32, 65});
  const Array even("A", {32, 64});
  EXPECT_THAT(in_threads({in, sums}, sum_of(in(t, k), 64)), testing::Not(HasSubstr("Ramp")));
  EXPECT_THAT(in_threads({even, sums}, sum_of(if_then_else(gt(k, 0), even(t, k - 4), 0), 64)),
              testing::Not(HasSubstr("Ramp")));
}

TEST_F(Staging, KeepsTheOrderOfWhatMayOverlap) {
  const Array in("A", {32, 8});
  const Array out("B", {32, 8});
  EXPECT_THAT(in_threads({out}, loop(k, 4, {set(out(t, k), out(t, k) * 2)})), HasSubstr("Ramp"));
  EXPECT_THAT(in_threads({out}, loop(k, 4, {set(out(t, k + 1), out(t, k))})), testing::Not(HasSubstr("Ramp")));
  EXPECT_THAT(in_threads({in, out}, loop(k, 4, {set(out(t, k), in(t, k))})), testing::Not(HasSubstr("Ramp")));
}

struct Tuning : LowerTest {
  std::string in_blocks(const std::vector<Buffer>& arguments, const Expr& count, const Stmt& body) const {
    return body_of(lowered(arguments, {}, {bound(b, count, "blockIdx.x", {body})}));
  }
};

TEST_F(Tuning, UnrollsShortLoopsAndThoseThatAPragmaAllows) {
  const Array out("B", {40, 2});
  const auto filled = [&](int trips, int pragma) {
    For block = *bound(b, 2, "blockIdx.x", {loop(k, trips, {set(out(k, b), 0)})}).as<For>();
    block.annotations["pragma_auto_unroll_max_step"] = {.scalar = pragma};
    return body_of(lowered({out}, {}, {block}));
  };
  EXPECT_THAT(filled(8, 0), testing::StartsWith("unroll k"));
  EXPECT_THAT(filled(40, 39), testing::StartsWith("for k"));
  EXPECT_THAT(filled(40, 40), testing::StartsWith("unroll k"));
}

TEST_F(Tuning, NarrowsInt64ThatIsProvedToFit) {
  const Var row("row", kInt64);
  const auto index_type = [&](int64_t rows) {
    const Array out("B", {int_literal(rows, kInt64), int_literal(1024, kInt64)});
    const Stmt nest = bound(row, int_literal(rows, kInt64), "blockIdx.x", {set(out(row, 1023), 0)});
    return lowered({out}, {}, {nest}).program.value().kernels[0].body.as<Store>()->indices[0].type();
  };
  EXPECT_EQ(index_type(1 << 21), kInt32);
  EXPECT_EQ(index_type((1 << 21) + 1), kInt64);
}

TEST_F(Tuning, DividesIn32BitsInTheBlocksThatCan) {
  const Array out("B", {n});
  const Stmt fill = bound(t, 256, "threadIdx.x", {set(out(floor_mod(b * 256 + t, n)), 0)});
  EXPECT_EQ(in_blocks({out, Array("M", {m})}, m, fill),
            "shortcut if b < 8388608 { B[(b * 256 + t) % n] = 0.0 } else { "
            "B[int32((int64(b) * 256 + int64(t)) % int64(n))] = 0.0 }");
}

}  // namespace
}  // namespace heddle::lower::test
