// Functions that nothing calls, the values that they lack, and what rules ask about the programs that they are given.

#include <array>

#include "analysis/base/text.h"
#include "tests/analysis/script/tvm/script.h"

namespace heddle::tvm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kCopy = R"(
def copy_of(shape, dtype):
    @T.prim_func
    def copy(X: T.Buffer(shape, dtype), Y: T.Buffer(shape, dtype)):
        for i in range(shape[0]):
            with T.block("Y"):
                v = T.axis.spatial(shape[0], i)
                Y[v] = X[v]
    return copy
)";

/// The help of the script's only diagnostic, from its comment on.
std::string offered(const std::string& text) {
  arith::Prover prover;
  const Replay result = replay(Source("a.py", text), {}, prover);
  EXPECT_EQ(result.diagnostics.size(), 1U);
  const std::string& help = result.diagnostics.at(0).help;
  return help.substr(std::min(help.find("# heddle: assume"), help.size()));
}

TEST(Library, WhatTheHelpOffersCompletesTheEntry) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"", R"(def make(n, dtype, tile, vec, log_path: str):
    sch = tvm.tir.Schedule(copy_of((n,), dtype))
    outer, inner = sch.split(sch.get_loops("Y")[0], [None, tile])
    sch.split(inner, [None, vec])
)",
       R"(dtype="float32", tile=8, vec=8)"},
      {"", R"(def make(x, config, use_threads):
    sch = tvm.tir.Schedule(copy_of((64,), x.dtype))
    outer, inner = sch.split(sch.get_loops("Y")[0], [None, config.tile_size])
    if use_threads:
        sch.parallel(outer)
)",
       R"(x.dtype="float32", config.tile_size=8, use_threads=False)"},
      {"", R"(def make(kind):
    return copy_of((4,), kind)
)",
       R"(kind="float32")"},
      {"class Maker:\n", R"(    def __init__(self, n, dtype):
        self.n, self.dtype = n, dtype
    def make(self):
        sch = tvm.tir.Schedule(copy_of((self.n,), self.dtype))
        sch.split(sch.get_loops("Y")[0], [None, 4])
)",
       R"(dtype="float32")"},
      {"import json\n", R"(rows, tile = json.load(open("sizes.json"))
sch = tvm.tir.Schedule(copy_of((64,), "int8"))
sch.split(sch.get_loops("Y")[0], [None, tile])
)",
       "rows=..., tile=8"},
      {"import flags\n", R"(options = flags.parse()
sch = tvm.tir.Schedule(copy_of((64,), "int8"))
sch.split(sch.get_loops("Y")[0], [None, options.tile])
)",
       "options.tile=8"},
  };
  for (const auto& [before, after, values] : cases) {
    const std::string comment = offered(concat(kImports, kCopy, before, after));
    EXPECT_EQ(comment, "# heddle: assume " + values);
    for (const Entry& entry : check(concat(kImports, kCopy, before, comment, "\n", after)).entries) {
      EXPECT_EQ(entry.status, Status::Complete) << after;
    }
  }
}

TEST(Library, TheHintPointsAtTheParameter) {
  const std::string text = R"(
def tile(sch, config):
    sch = tvm.tir.Schedule(scale)
    sch.split(sch.get_loops("shift")[0], config.factors)  # expect: not-analyzed "config.factors" has no value
)";
  const Diagnostic hint = check_schedule(text).diagnostics.at(0);
  EXPECT_EQ(Source("", concat(kImports, kScale, text)).text(hint.notes.at(0).origin), "config");
  EXPECT_THAT(hint.help, HasSubstr("above \"tile\""));
}

TEST(Library, TheHelpKnowsWhichKindOfScheduleIsWanted) {
  check_schedule(R"(
def stages(s, C):
    s[s.cache_write(C, "local")].compute_inline()  # expect: not-analyzed tvm.te.create_schedule(C.op)
def blocks(sch):
    sch.compute_inline("double")  # expect: not-analyzed tvm.tir.Schedule(mod)
)");
}

TEST(Library, AssumptionsTakeSchedulesAndEarlierNames) {
  const Replay replay = check_schedule(R"(
# heddle: assume sch=tvm.tir.Schedule(scale), loop=sch.get_loops("shift")[0]
def tile(sch, loop):
    sch.split(loop, [3, 2])  # expect: split-factors
# heddle: assume n=missing + 1  # expect: invalid-assumption NameError
def make(n):
    tvm.tir.Schedule(scale).compute_inline("double")
width = int(input())  # heddle: assume width=4, depth=1  # expect: invalid-assumption does not assign "depth"
assert width == 4
)");
  EXPECT_THAT(statuses(replay), ElementsAre("<module> complete", "make complete", "tile raises"));
  EXPECT_EQ(replay.entries[0].assertions.held, 1);
}

TEST(Library, GuessedArgumentsCauseNoError) {
  check_schedule(R"(
def with_nothing(func=None):
    tvm.tir.Schedule(func).compute_inline("double")  # expect: not-analyzed what was guessed for func
def outer(n):
    def inner():
        sch = tvm.tir.Schedule(scale)
        if n > 4:
            sch.compute_inline("double")  # expect: not-analyzed "n" has no value
    return inner
class Steps:
    def __init__(self):
        self.sch = tvm.tir.Schedule(scale)
        self.name = "none"
    def first(self):
        self.name = "shift"
        self.sch.cache_read("shift", 0, "local")  # expect: not-analyzed "self.sch" has no value
    def second(self):
        tvm.tir.Schedule(scale).compute_inline(self.name)  # expect: not-analyzed "self.name" has no value
)");
}

TEST(Library, AMethodUsesItsClass) {
  check_schedule(R"(
class Rule:
    FACTORS = [3, 2]
    def tile(self, sch):
        sch.split(sch.get_loops("shift")[0], self.FACTORS)  # expect: split-factors
    def apply(self):
        self.tile(tvm.tir.Schedule(scale))
)");
}

TEST(Library, OnlyASearchThatRunsLeavesAnEntryPartial) {
  const Replay replay = check_schedule(R"(
from tvm import meta_schedule as ms
def test_describes():
    sch = tvm.tir.Schedule(scale)
    sch.compute_inline("double")
    ms.database.TuningRecord(sch.trace, ms.database.Workload(scale))
def test_searches():
    ms.TuneContext(mod=scale).generate_design_space()  # expect: not-analyzed print(sch.trace)
def test_changes():
    ms.postproc.RewriteLayout().apply(tvm.tir.Schedule(scale))  # expect: not-analyzed MetaSchedule
)");
  EXPECT_THAT(statuses(replay), ElementsAre("<module> complete", "test_describes complete", "test_searches partial",
                                            "test_changes partial"));
}

TEST(Library, ASearchOnItsOwnStopsNoSchedule) {
  const Replay replay = check_schedule(R"(
from tvm import meta_schedule as ms
from tvm.meta_schedule.testing import te_workload
def inline(sch):
    sch.compute_inline("double")
def test_tunes_a_design_space():
    space = ms.space_generator.ScheduleFn(inline)
    database = ms.tune_tir(scale, "llvm", "logs", 8, space=space)  # expect: not-analyzed print(sch.trace)
    tvm.build(ms.tir_integration.compile_tir(database, scale, "llvm").mod)
def test_only_reads():
    context = ms.TuneContext(scale, space_generator=inline, search_strategy=ms.search_strategy.ReplayTrace())
    (sch,) = context.generate_design_space()
    context.search_strategy.pre_tuning(8, 8, [sch])
    ms.space_generator.PostOrderApply(postprocs=[ms.postproc.VerifyGPUCode()]).postprocs[0].apply(sch)
    sch.fuse(*sch.get_loops("shift"))
def test_applies_a_trace():
    sch = tvm.tir.Schedule(scale)
    ms.search_strategy.ReplayTrace().best.trace.apply_to_schedule(sch)  # expect: not-analyzed MetaSchedule
def test_schedules_what_a_search_made():
    sch = tvm.tir.Schedule(scale)
    inline(sch)
    found = tvm.tir.Schedule(ms.tir_integration.compile_tir(None, scale, "llvm").mod)  # expect: not-analyzed Meta
    inline(found)
def test_workload():
    sch = tvm.tir.Schedule(tvm.te.create_prim_func(te_workload.matmul_relu(3, 5, 7, "int8", "int32")))
    assert [sch.get(loop).extent for loop in sch.get_loops("C")] == [3, 5, 7]
)");
  EXPECT_THAT(statuses(replay), ElementsAre("<module> complete", "test_tunes_a_design_space complete",
                                            "test_only_reads complete", "test_applies_a_trace partial",
                                            "test_schedules_what_a_search_made partial", "test_workload complete"));
  // What the search finds is not checked, and keeps the entry from being proved.
  ASSERT_EQ(replay.entries[1].subjects.size(), 2);
  EXPECT_FALSE(replay.entries[1].subjects[0].partial);
  EXPECT_TRUE(replay.entries[1].subjects[1].partial);
  EXPECT_EQ(replay.entries[2].steps, 2);
  EXPECT_EQ(replay.entries[5].assertions.held, 1);
}

TEST(Library, RelaxFunctionsStandBesidePrimFuncs) {
  const Replay replay = check(concat(kImports, R"(
from tvm.script import relax as R
@tvm.script.ir_module
class Model:
    @T.prim_func
    def fill(Y: T.Buffer((8,), "int32")):
        for i in range(8):
            with T.block("Y"):
                v = T.axis.spatial(8, i)
                Y[v] = v
    @R.function
    def main(x: R.Tensor((8,), "int32")):
        return x
sch = tvm.tir.Schedule(Model)
sch.unroll(sch.get_loops(sch.get_block("Y", func_name="fill"))[0])
assert "main" in sch.mod
sch.mod["main"].show()
def test_whole():
    tvm.ir.assert_structural_equal(Model, Model)  # expect: not-analyzed Relax
def test_build():
    tvm.compile(sch.mod, "cuda")  # expect: not-analyzed Relax
)"));
  EXPECT_THAT(statuses(replay), ElementsAre("<module> complete", "test_whole partial", "test_build partial"));
  EXPECT_EQ(replay.entries[0].steps, 1);
}

TEST(Library, ANameTellsFunctionsApartOnlyInLaterReleases) {
  const std::string text = concat(kImports, R"(
@T.prim_func
def one(Y: T.Buffer((1,), "int32")):
    Y[0] = 1
@T.prim_func
def other(Y: T.Buffer((1,), "int32")):
    Y[0] = 1
tvm.ir.assert_structural_equal(one, other))");
  const std::string marked = text + "  # expect: assertion-failed global_symbol\n";
  EXPECT_EQ(check(marked).diagnostics.at(0).severity, Severity::Warning);
  EXPECT_EQ(check(marked, 19).diagnostics.at(0).severity, Severity::Error);
  check(text + "\n", 13);
}

TEST(Library, AVectorOfSeveralRowsIsNoOverrun) {
  check(concat(kImports, R"(
@T.prim_func  # expect: not-analyzed several rows
def pack(X: T.Buffer((2, 4), "int8"), Y: T.Buffer((8,), "int8")):
    Y[0:8] = X.vload([0, 0], "int8x8")
)"));
}

TEST(Library, ARuleInspectsItsFunction) {
  const Replay replay = check(concat(kImports, R"(
from tvm import tir
@T.prim_func
def total(X: T.Buffer((1, 6, 4), "float16"), Y: T.Buffer((1,), "float16")):
    for a, b, c in T.grid(1, 6, 4):
        with T.block("Y"):
            i, j, k = T.axis.remap("SRR", [a, b, c])
            with T.init():
                Y[i] = T.float16(0)
            Y[i] = Y[i] + X[i, j, k]
sch = tir.Schedule(total)
blocks, loops, iters, reduces = tvm.get_global_func("tir.schedule.NormalizePrimFunc")(sch)
assert [int(each.dom.extent) for each in iters[0]] == [1, 6, 4] and reduces == [True]
block = sch.get(blocks[0])
assert isinstance(block, tir.Block) and isinstance(block.body, tir.BufferStore)
assert isinstance(block.body.value, tir.Add) and isinstance(block.body.value.b, tir.BufferLoad)
assert block.body.value.a.buffer in {each.buffer for each in block.writes}
assert tvm.DataType(block.body.buffer.dtype).bits == 16
seen = []
tir.stmt_functor.post_order_visit(block.body.value.b, lambda node: seen.append(isinstance(node, tir.Var)))
assert seen == [False, True, True, False]
assert tir.analysis.undefined_vars(block.body.value.b.indices[1])[0].same_as(iters[0][1].var)
assert sch.get(loops[0][0]).kind == tir.ForKind.SERIAL
assert [name.name_hint for name in sch.mod.functions] == ["main"]
assert tir.schedule.analysis.is_output_block(sch, blocks[0]) and not tir.schedule.analysis.has_block(sch, "X")
assert tvm.target.Target("cuda").attrs.get("max_num_threads") == 1024
assert tvm.target.Target({"kind": "cuda", "max_num_threads": 512}).max_num_threads == 512
assert "mine" in tvm.target.Target("cuda -keys=mine").keys
)"));
  EXPECT_THAT(statuses(replay), ElementsAre("<module> complete"));
  EXPECT_EQ(replay.entries[0].assertions.held, 11);
}

}  // namespace
}  // namespace heddle::tvm
