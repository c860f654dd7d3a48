#include <gmock/gmock.h>

#include "tests/codegen/programs.h"

namespace heddle::codegen::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Status = RunResult::Status;

class Run : public testing::Test {
 protected:
  /// The rule and message of the fault that stops the kernel, while the reference is sound.
  Diagnostic fault_in(const Stmt& body, const RunOptions& options = {}) {
    Pair pair = threads({x, y}, i, 8, set(y, i, at(x, i)));
    pair.kernel().body = body;
    const RunResult result = pair.run(options);
    EXPECT_EQ(result.status, Status::Faulted);
    EXPECT_EQ(result.diagnostics.at(0).origin, kHere);
    return result.diagnostics[0];
  }

  /// Row sums, which the kernel takes backwards, leaving out `dropped` terms.
  Pair sums(ir::Type element, int rows, int length, int dropped) const {
    const Buffer terms = buffer("terms", element, {rows * length});
    const Buffer total = buffer("total", element, {rows});
    const auto body = [&](int count, const Expr& column) {
      return ir::sequence(
          {set(total, i, 0), loop(k, count, set(total, i, at(total, i) + at(terms, i * length + column)))});
    };
    Pair pair = threads({terms, total}, i, rows, body(length, k));
    pair.kernel().body = body(length - dropped, length - 1 - k);
    return pair;
  }

  Var i{"i"};
  Var k{"k"};
  Var n{"n"};
  Buffer x = buffer("x", ir::kInt32, {8});
  Buffer y = buffer("y", ir::kInt32, {8});
};

TEST_F(Run, StopsAtFaults) {
  const Diagnostic outside = fault_in(set(y, i, at(x, i + 1)));
  EXPECT_EQ(outside.message, "a load from index 8 is outside \"x\", which has 8 elements");
  EXPECT_THAT(outside.witness, ElementsAre(WitnessValue{"threadIdx.x", 7}));
  EXPECT_EQ(fault_in(set(y, i - 1, 0)).rule, "out-of-bounds");
  EXPECT_EQ(fault_in(set(y, ramp(floor_mod(i, 4), 1, 4), 0)).rule, "misaligned-access");
  EXPECT_EQ(fault_in(set(y, i, floor_div(8, i))).rule, "division-by-zero");
  EXPECT_EQ(fault_in(set(y, floor_mod(i * (1 << 30), 8), 0)).rule, "index-overflow");
  EXPECT_EQ(fault_in(ir::Assert{lt(i, 7), "", kHere}).rule, "assertion-failed");
  EXPECT_EQ(fault_in(guarded(lt(i, 5), ir::Barrier{.origin = kHere})).message,
            "3 threads of the block will never reach this barrier");
  EXPECT_EQ(fault_in(guarded(lt(i, 5), ir::Barrier{"warp", kHere})).rule, "divergent-barrier");
  EXPECT_EQ(fault_in(ir::While{ge(at(x, i), 0), set(y, i, 0), kHere}, {.max_operations = 1e5}).rule, "runaway-loop");
}

TEST_F(Run, GuardsKeepFaultsAway) {
  const Expr safe = logical_and(gt(i, 0), gt(at(x, i - 1), floor_div(8, i)));
  const Stmt body = ir::sequence({set(y, i, if_then_else(safe, at(x, i - 1), 0)),
                                  guarded(lt(i, 2), set(y, floor_div(i * (1 << 30), 1 << 30), 1))});
  EXPECT_EQ(threads({x, y}, i, 8, body).run().status, Status::Matches);
}

TEST_F(Run, ShowsAMissingBarrier) {
  Pair pair = two_stages();
  const RunOptions options{.values = {{"n", "70"}}};
  EXPECT_EQ(pair.run(options).status, Status::Matches);
  Stmt& body = pair.program.kernels[1].body;
  body = ir::sequence({statements_of(body)[0], statements_of(body)[2]});
  EXPECT_THAT(to_string(pair.run(options).mismatch.value()), HasSubstr("is unwritten"));
}

TEST_F(Run, ShowsAMissingBarrierAfterTheFirstThreadWrites) {
  const Buffer one = buffer("one", ir::kInt32, {1}, "shared");
  Pair pair = threads({x, y}, i, 8, set(y, i, at(x, 0)));
  pair.kernel().shared = {one};
  for (const Stmt& barrier : {Stmt(), Stmt(ir::Barrier{}), Stmt(ir::Barrier{"warp"})}) {
    pair.kernel().body = ir::sequence({guarded(eq(i, 0), set(one, 0, at(x, 0))), barrier, set(y, i, at(one, 0))});
    EXPECT_EQ(pair.run().status, barrier.defined() ? Status::Matches : Status::Differs);
  }
}

TEST_F(Run, ReportsTheFirstWrongElement) {
  Pair pair = threads({x, y}, i, 8, set(y, i, i));
  pair.kernel().body = set(y, i, minimum(i, 5));
  EXPECT_EQ(to_string(pair.run().mismatch.value()),
            "y[6] is 5, but the unscheduled program gives 6 (2 of 8 elements differ)");
  pair.kernel().body = ir::sequence({set(y, i, i), set(x, i, -1)});
  EXPECT_EQ(pair.run().mismatch.value().buffer, "x");
}

TEST_F(Run, AllowsAnotherOrderButNoDroppedTerm) {
  for (const auto& [name, length] :
       {std::pair{"float16", 256}, {"bfloat16", 32}, {"float32", 4096}, {"float64", 512}}) {
    EXPECT_EQ(sums(type(name), 64, length, 0).run().status, Status::Matches) << name;
    EXPECT_EQ(sums(type(name), 64, length, 1).run().status, Status::Differs) << name;
  }
  for (uint64_t seed = 0; seed < 100; ++seed) {
    EXPECT_EQ(sums(ir::kFloat32, 1, 1000, 0).run({.seed = seed}).status, Status::Matches) << seed;
  }
}

TEST_F(Run, SumsProductsAtOnceAsItDoesStepByStep) {
  for (const char* name : {"float32", "float16", "bfloat16"}) {
    const Buffer terms = buffer("terms", type(name), {40});
    const Buffer sums = buffer("sums", ir::kFloat32, {8});
    const auto term = [&](const Expr& index) { return cast(ir::kFloat32, at(terms, index)); };
    for (const Expr& scale : {term(k + i), cast(ir::kFloat32, i + 3)}) {
      for (const Expr& sum : {Expr(i), floor_div(k, 2), 7 - k}) {
        const Expr value = at(sums, sum) + term(39 - k * 3 - i) * scale;
        const Var whole("whole", ir::kFloat32);  // Through a let, it takes six instructions.
        Pair pair = threads({terms, sums}, i, 1, loop(k, 8, ir::Let{whole, value, set(sums, sum, whole)}));
        const Array slow = pair.run({.outputs = {"sums"}}).outputs.at(0);
        pair.kernel().body = loop(k, 8, set(sums, sum, value));
        EXPECT_EQ(pair.run({.outputs = {"sums"}}).outputs.at(0), slow) << name;
      }
    }
    Pair pair = threads({terms, sums}, i, 1, set(sums, 0, at(sums, 0)));
    pair.kernel().body = loop(k, 20, set(sums, 0, at(sums, 0) + term(k) * term(39 - k * 3)));
    EXPECT_THAT(pair.run().diagnostics.at(0).witness, testing::Contains(WitnessValue{"k", 14})) << name;
  }
}

TEST_F(Run, GivesAScanDataThoughItWritesFirst) {
  const Buffer scan = buffer("scan", ir::kFloat32, {8});
  const auto body = [&](int scale) {
    return ir::sequence({set(scan, 0, 0), loop(k, 7, set(scan, k + 1, at(scan, k + 1) + at(scan, k) * scale))});
  };
  Pair pair = threads({scan}, i, 1, body(1));
  EXPECT_EQ(pair.run().status, Status::Matches);
  pair.kernel().body = body(2);
  EXPECT_EQ(pair.run().status, Status::Differs);
}

TEST_F(Run, ReferenceFollowsBlocksAndViews) {
  const Buffer table = buffer("table", ir::kInt32, {2, 4});
  const Buffer row = buffer("row", ir::kInt32, {4});
  const Var vi("vi");
  const Var vk("vk");
  const auto run_with = [&](const Expr& column) {
    Pair pair = threads({x, y}, i, 2, set(y, i, at(x, i * 4) + at(x, i * 4 + 1) + at(x, i * 4 + 2)));
    const ir::Block sum{.iters = {{vi, ir::IterKind::Spatial, {0, 2}, i}, {vk, ir::IterKind::Reduce, {0, 3}, k}},
                        .predicate = lt(k, 3),
                        .matches = {{row, {table, {{vi, 1}, {0, 4}}}}},
                        .init = set(y, vi, 0),
                        .body = set(y, vi, at(y, vi) + at(row, column))};
    const Stmt fill = loop(k, 8, ir::Store{table, {floor_div(k, 4), floor_mod(k, 4)}, at(x, k)});
    pair.function.body = ir::Block{.allocations = {table}, .body = ir::sequence({fill, loop(i, 2, loop(k, 4, sum))})};
    return pair.run();
  };
  EXPECT_EQ(run_with(vk).status, Status::Matches);
  EXPECT_EQ(run_with(vk + 2).diagnostics.at(0).message, "index 4 is outside dimension 0 of \"row\", whose extent is 4");
}

TEST_F(Run, HasNoReferenceForWrittenBarriers) {
  const RunResult result =
      threads({y}, i, 8, ir::sequence({ir::Barrier{}, set(y, i, i)})).run({.outputs = {"y_handle"}});
  EXPECT_EQ(result.status, Status::Uncompared);
  EXPECT_THAT(result.message, HasSubstr("barriers"));
  EXPECT_THAT(elements<int>(result.outputs.at(0)), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
}

TEST_F(Run, HasNoReferenceForImpliedBarriers) {
  const Buffer tile = buffer("tile", ir::kInt32, {8}, "shared");
  const auto body = [&](const Stmt& barrier) {
    return ir::sequence({set(tile, i, i), barrier, set(y, i, at(tile, 7 - i))});
  };
  Pair pair = threads({y}, i, 8, body(ir::Barrier{}));
  pair.kernel().shared = {tile};
  pair.function.body = ir::For{i, {0, 8}, ir::LoopKind::Thread, "threadIdx.x", {}, ir::Allocate{tile, body({})}};
  const RunResult result = pair.run({.outputs = {"y"}});
  EXPECT_EQ(result.status, Status::Uncompared);
  EXPECT_THAT(result.message, HasSubstr("share \"tile\""));
  EXPECT_THAT(elements<int>(result.outputs.at(0)), ElementsAre(7, 6, 5, 4, 3, 2, 1, 0));
}

TEST_F(Run, DoesNotBlameAScheduleThatChangedALayoutOrAType) {
  Pair pair = threads({y}, i, 8, set(y, i, i));
  pair.kernel().body = set(y, 7 - i, i);
  EXPECT_EQ(pair.run().status, Status::Differs);
  const RunResult retyped = pair.run({.changes_precision = true});
  EXPECT_EQ(retyped.status, Status::Uncompared);
  EXPECT_THAT(retyped.message, HasSubstr("changed the type"));

  pair.program.arguments[0].declared.buffer = Buffer(*y);
  const RunResult reversed = pair.run();
  EXPECT_EQ(reversed.status, Status::Uncompared);
  EXPECT_THAT(reversed.message, HasSubstr("changed the layout of \"y\""));
}

TEST_F(Run, InfersSizesFromInputs) {
  const Array four = array<float>(ir::kFloat32, {1, 2, 3, 4});
  const RunResult result = two_stages().run({.inputs = {{"X_handle", four}}, .outputs = {"Y"}});
  EXPECT_THAT(result.values, ElementsAre(testing::Pair("n", "1")));
  EXPECT_THAT(elements<float>(result.outputs.at(0)), ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(two_stages().run({.values = {{"n", "0"}}, .outputs = {"Y"}}).outputs.at(0).shape, ElementsAre(0));
}

TEST_F(Run, NamesWhatDoesNotFit) {
  const Array four = array<float>(ir::kFloat32, {1, 2, 3, 4});
  const std::vector<std::pair<RunOptions, std::string>> cases = {
      {{}, "needs a value for \"n\"; give --set n=VALUE"},
      {{.values = {{"m", "1"}}}, "no size or scalar named \"m\"; it has \"n\""},
      {{.values = {{"n", "1.5"}}}, "\"1.5\" is not a value"},
      {{.values = {{"n", "4294967296"}}}, "has type int32"},
      {{.values = {{"n", "-1"}}}, "cannot be -1"},
      {{.values = {{"n", "1"}, {"n", "1"}}}, "two values"},
      {{.values = {{"n", "2"}}, .inputs = {{"X", four}}}, "has shape (8,), but the array given for it has shape (4,)"},
      {{.inputs = {{"X", array<int>(ir::kInt32, {1, 2, 3, 4})}}},
       "holds float32, but the array given for it holds int32"},
      {{.inputs = {{"X", Array{ir::kFloat32, {2, 2}, four.bytes}}}}, "has 1 dimension"},
      {{.inputs = {{"X", four}, {"X_handle", four}}}, "two arrays"},
      {{.outputs = {"Z"}}, "no buffer argument named \"Z\"; it has \"X\", \"Y\""},
      {{.values = {{"n", "500000000"}}}, "GiB of memory, and the limit is 4 GiB"},
      {{.values = {{"n", "1000"}}, .max_operations = 1000}, "operations, and the limit is 1e+03"},
  };
  for (const auto& entry : cases) EXPECT_THAT(refusal([&] { two_stages().run(entry.first); }), HasSubstr(entry.second));
  const Pair fill = threads({buffer("empty", ir::kInt32, {n}), y}, i, 8, set(y, i, 0));
  EXPECT_THAT(refusal([&] { fill.run({.values = {{"n", "0"}}}); }), HasSubstr("may be 0 only if"));
  const Pair endless = threads({y}, i, 8, loop(n, INT32_MAX, loop(k, INT32_MAX, set(y, i, k))));
  EXPECT_THAT(refusal([&] { endless.run(); }), HasSubstr("use smaller sizes"));
}

TEST_F(Run, ReportsProgress) {
  std::vector<std::string> phases;
  const auto note = [&](std::string_view phase, double done) {
    EXPECT_TRUE(done > 0 && done <= 1);
    phases.emplace_back(phase);
  };
  threads({y}, i, 8, loop(k, 600'000, set(y, i, k))).run({.progress = note});
  EXPECT_THAT(phases, ElementsAre("running the reference", "simulating"));
}

}  // namespace
}  // namespace heddle::codegen::test
