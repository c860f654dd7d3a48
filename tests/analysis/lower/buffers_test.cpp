#include "tests/analysis/lower/support.h"

namespace heddle::lower::test {
namespace {

using Placing = LowerTest;

TEST_F(Placing, InitRunsAtTheFirstTerm) {
  const Array in("A", {8}), out("B", {1});
  EXPECT_EQ(body_of(lowered({in, out}, {}, {loop(k, 8, {reduce(out(0), Op::Add, in(k), k, 8)})})),
            "for k < 8 { if k == 0 { B[0] = 0.0 }; B[0] = B[0] + A[k] }");
}

TEST_F(Placing, ABufferMovesToItsAccessesAndShrinks) {
  const Array in("A", {4, 8}), out("B", {4, 8}), row("L", {4, 8}, "local");
  const Stmt nest = loop(i, 4, {loop(j, 8, {set(row(i, j), in(i, j))}), loop(k, 8, {set(out(i, k), row(i, 7 - k))})});
  EXPECT_THAT(body_of(lowered({in, out}, {row}, {nest})),
              HasSubstr("for i < 4 { new L[8]; for j < 8 { L[j] = A[i * 8 + j] }"));
}

TEST_F(Placing, OnlyLaterReleasesKeepAnAccumulatorOutsideItsReduceLoop) {
  const Array in("A", {6, 8}), out("B", {8}), sum("L", {8}, "local");
  const Stmt nest = loop(k, 6, {loop(i, 8, {reduce(sum(i), Op::Add, in(k, i), k, 6), set(out(i), sum(i))})});
  EXPECT_THAT(body_of(lowered({in, out}, {sum}, {nest}, 20)), testing::StartsWith("new L[8]; for k"));
  EXPECT_THAT(body_of(lowered({in, out}, {sum}, {nest}, 19)), testing::StartsWith("for k < 6 { for i < 8 { new L[1]"));
}

TEST_F(Placing, AnOpaqueIteratorCarriesValues) {
  const Array out("B", {8}), chain("L", {9}, "local");
  const Var step("step");
  const Block block{.label = Label("step"),
                    .iters = {{step, IterKind::Opaque, range_to(8), i}},
                    .writes = {{chain, {{step, 2}}}},
                    .body = sequence({set(chain(step + 1), chain(step)), set(out(step), chain(step))})};
  EXPECT_THAT(body_of(lowered({out}, {chain}, {loop(i, 8, {block})})), testing::StartsWith("new L[9]; for i"));
}

TEST_F(Placing, AMatchedBufferIsItsSource) {
  const Array whole("A", {4, 16}), part("P", {8});
  const Block block{
      .label = Label("part"), .matches = {{part, {whole, {{i, 1}, {4, 8}}}}}, .body = loop(j, 8, {set(part(j), 1)})};
  EXPECT_EQ(body_of(lowered({whole}, {}, {loop(i, 4, {block})})),
            "for i < 4 { for j < 8 { A[i * 16 + j + 4] = 1.0 } }");
}

using Compacting = LowerTest;

TEST_F(Compacting, TheScopeDecidesWhichThreadsCount) {
  const Array in("A", {64}), out("B", {64});
  for (const auto& [scope, shape] : {std::pair{"local", "1"}, {"shared", "16"}, {"global", "64"}}) {
    const Array held("H", {64}, scope);
    const Expr at = b * 16 + t;
    const Stmt nest =
        bound(b, 4, "blockIdx.x", {bound(t, 16, "threadIdx.x", {set(held(at), in(at)), set(out(at), held(at))})});
    EXPECT_EQ(placed_shape(lowered({in, out}, {held}, {nest}), "H"), shape) << scope;
  }
}

TEST_F(Compacting, ADeclaredRegionStandsForAnIndexFromMemory) {
  const Array in("A", {64}), picks("P", {8}, "global", kInt32), out("B", {8}), tile("S", {64}, "local");
  Block pick{.label = Label("pick"), .reads = {{tile, {{i * 8, 8}}}}, .body = set(out(i), tile(picks(i)))};
  const auto shape = [&] {
    const Stmt nest = loop(i, 8, {loop(j, 8, {set(tile(i * 8 + j), in(i * 8 + j))}), pick});
    return placed_shape(lowered({in, picks, out}, {tile}, {nest}), "S");
  };
  EXPECT_EQ(shape(), "64");
  pick.annotations["explicit_read_region"].items = {{.scalar = 0}};
  EXPECT_EQ(shape(), "8");
}

TEST_F(Compacting, StridesOfAnotherRankAreIgnored) {
  const Array out(BufferInfo{.name = "B", .type = kFloat32, .shape = {4, 8}, .strides = {1}});
  EXPECT_EQ(body_of(lowered({out}, {}, {loop(i, 4, {set(out(i, 3), 1)})})), "for i < 4 { B[i * 8 + 3] = 1.0 }");
}

TEST_F(Compacting, ATailOfASymbolicSizeLeavesTheTileConstant) {
  const Array in("A", {n}), out("B", {n}), tile("S", {n}, "shared");
  const Expr at = b * 32 + t;
  const Stmt work = where(lt(at, n), {set(tile(at), in(at)), set(out(at), tile(at))});
  EXPECT_EQ(placed_shape(lowered({in, out}, {tile},
                                 {bound(b, ceil_div(n, 32), "blockIdx.x", {bound(t, 32, "threadIdx.x", {work})})}),
                         "S"),
            "32");
}

TEST_F(Compacting, AGuardInsideTheTileCutsIt) {
  const Array in("A", {66}), out("B", {64}), tile("S", {66}, "shared");
  const Expr slot = i * 16 + t;
  const Stmt fetch = loop(i, 2, {where(lt(slot, 18), {set(tile(b * 16 + slot), in(b * 16 + slot))})});
  const Stmt use = set(out(b * 16 + t), tile(b * 16 + t) + tile(b * 16 + t + 2));
  EXPECT_EQ(
      placed_shape(lowered({in, out}, {tile}, {bound(b, 4, "blockIdx.x", {bound(t, 16, "threadIdx.x", {fetch, use})})}),
                   "S"),
      "18");
}

TEST_F(Compacting, AnIndexFromMemoryKeepsTheWholeDimension) {
  const Array at("I", {4}, "global", kInt32), out("B", {4}), table("L", {4, 10}, "local");
  const Stmt nest = loop(i, 4, {loop(j, 3, {set(table(i, j), j)}), set(out(i), table(i, at(i)))});
  EXPECT_EQ(placed_shape(lowered({at, out}, {table}, {nest}), "L"), "1 x 10");
}

TEST_F(Compacting, ALocalBufferAboveThreadsHoldsOneThreadsPart) {
  const Array in("A", {32}), out("B", {32}), own("L", {32}, "local");
  const Stmts stages{bound(t, 32, "threadIdx.x", {set(own(t), in(t))}),
                     bound(u, 32, "threadIdx.x", {set(out(u), own(u))})};
  EXPECT_EQ(body_of(lowered({in, out}, {own}, {bound(b, 1, "blockIdx.x", stages)})),
            "new L[1]; L[0] = A[t]; B[t] = L[0]");
}

TEST_F(Compacting, RowsArePaddedAsAnnotated) {
  const Array out("B", {4, 8}), tile("L", {4, 8}, "local");
  const Block fill{.label = Label("fill"),
                   .writes = {whole_region(tile)},
                   .annotations = {{"buffer_dim_align", {.items = {{.items = {{0}, {0}, {8}, {1}}}}}}},
                   .body = loop(i, 4, {loop(j, 8, {set(tile(i, j), 1)})})};
  const std::string body = body_of(lowered({out}, {tile}, {loop(k, 2, {fill, set(out(0, 0), tile(3, 7))})}));
  EXPECT_THAT(body, HasSubstr("new L[36]; for i < 4 { for j < 8 { L[i * 9 + j] = 1.0 } }; B[0] = L[34]"));
}

using Flattening = LowerTest;

TEST_F(Flattening, StridesAndOffsetsCount) {
  const Array out({.name = "B", .type = kFloat32, .shape = {4, 3}, .strides = {10, 2}, .elem_offset = 5});
  EXPECT_THAT(body_of(lowered({out}, {}, {loop(i, 4, {loop(j, 3, {set(out(i, j), 0)})})})),
              HasSubstr("B[i * 10 + j * 2 + 5]"));
}

TEST_F(Flattening, OnlyIndicesThatMayPassInt32AreWide) {
  const auto index_type = [&](const Expr& rows, const Expr& columns) {
    const Array out("B", {rows, columns});
    const Lowered result = lowered({out}, {}, {loop(i, rows, {loop(j, columns, {set(out(i, j), 0)})})});
    return to_string(
        result.program.value().kernels[0].body.as<For>()->body.as<For>()->body.as<Store>()->indices[0].type());
  };
  EXPECT_EQ(index_type(32767, 65536), "int32");
  EXPECT_EQ(index_type(65536, 65536), "int64");
  EXPECT_EQ(index_type(n, m), "int64");
  EXPECT_EQ(index_type(n, 4), "int64");
}

TEST_F(Flattening, ARowIsMultipliedByItsLengthOnce) {
  const Array out("B", {n, m});
  const Stmt nest = loop(i, floor_div(n, 4), {loop(k, 4, {loop(j, m, {set(out(i * 4 + k, j), 0)})})});
  EXPECT_THAT(body_of(lowered({out}, {}, {nest})), testing::ContainsRegex(R"(\(i \* 4 \+ k\) \* [^*]*m[^*]*j)"));
}

TEST_F(Flattening, ALoopOverAProductOfSizesIsWide) {
  const Array out("B", {n, m});
  const Lowered result = lowered({out}, {}, {loop(i, n * m, {set(out(floor_div(i, m), floor_mod(i, m)), 0)})});
  const For& fused = *result.program.value().kernels[0].body.as<For>();
  EXPECT_EQ(fused.var.type(), kInt64);
  EXPECT_EQ(fused.range.extent.op(), Op::Mul);
  EXPECT_EQ(fused.range.extent.type(), kInt64);
}

}  // namespace
}  // namespace heddle::lower::test
