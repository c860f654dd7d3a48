#include "analysis/base/text.h"
#include "tests/analysis/script/tvm/script.h"

namespace heddle::tvm {
namespace {

using testing::ElementsAre;

constexpr std::string_view kToday = R"(
import tvm
from tvm.script import tirx as T
@T.prim_func(s_tir=True)
def fill(A: T.Buffer((8,), "int32")):
    for i in range(8):
        with T.sblock("fill"):
            v = T.axis.spatial(8, i)
            A[v] = v
sch = tvm.s_tir.Schedule(fill)
sch.unroll(sch.get_loops(sch.get_sblock("fill"))[0])
)";

TEST(Spellings, NarrowTheReleases) {
  EXPECT_EQ(check_schedule("").releases, Releases::between(9, 23));
  EXPECT_EQ(check_schedule("tvm.lower(scale)").releases, Releases::between(9, 19));
  EXPECT_EQ(check_schedule("tvm.compile(scale)").releases, Releases::between(20, 23));
  EXPECT_EQ(check(std::string(kToday)).releases, Releases::since(25));
  EXPECT_EQ(check_schedule("", 12).releases, Releases::only(12));
}

TEST(Spellings, AnyImportStyleWorks) {
  const Replay replay = check_schedule(R"(
import tvm.tir.schedule.schedule as deep
from tvm import tir as ir
from tvm.tir import Schedule as S
for make in [deep.Schedule, ir.Schedule, S, ir.schedule.Schedule]:
    make(scale).compute_inline("double")
)");
  EXPECT_EQ(replay.entries[0].steps, 4);
}

TEST(Spellings, TheSetReleaseSaysWhatToWrite) {
  const Replay replay = check(R"(
import tvm
from tvm.script import tir as T  # expect: not-in-release write tvm.script.tirx
@T.prim_func
def fill(A: T.Buffer((8,), "int32")):
    for i in range(8):
        with T.block("fill"):  # expect: not-in-release write T.sblock
            A[i] = 0
sch = tvm.tir.Schedule(fill)  # expect: not-in-release write tvm.s_tir
sch.get_block("fill")  # expect: not-in-release get_sblock
tvm.build(sch.mod, target="cuda -arch=sm_80")  # expect: not-in-release write a dict
)",
                              24);
  EXPECT_THAT(statuses(replay), ElementsAre("<module> raises"));
}

TEST(Spellings, AScriptMayProbeForThem) {
  const std::string script = R"(
import tvm
try:
    from tvm.script import tirx as T
    new = True
except ImportError:
    from tvm.script import tir as T
    new = False
assert new == hasattr(tvm, "s_tir")
)";
  EXPECT_EQ(check(script, 19).entries[0].assertions.held, 1);
  EXPECT_EQ(check(script, 26).entries[0].assertions.held, 1);
}

TEST(Spellings, ContradictionsAreWarningsWithoutASetting) {
  const Replay replay = check(concat(kToday, "sch.get_block('fill')  # expect: not-in-release get_sblock\n"));
  EXPECT_THAT(statuses(replay), ElementsAre("<module> complete"));
  EXPECT_FALSE(has_error(replay.diagnostics));
}

TEST(Spellings, TheReleaseDecidesTheMeaning) {
  const auto is_named = [](const Replay& replay) {
    return replay.entries[0].subjects.at(0).history.initial.functions[0].attrs.contains("global_symbol");
  };
  EXPECT_TRUE(is_named(check_schedule("")));
  EXPECT_FALSE(is_named(check_schedule("", 12)));
  const Replay replay = check_schedule("tvm.build(scale, 'cuda')");
  EXPECT_EQ(replay.releases, Releases::between(20, 23));
  EXPECT_EQ(replay.entries[0].subjects.at(0).build->target, "cuda");
  EXPECT_EQ(check_schedule("tvm.build(scale, 'cuda')", 19).entries[0].subjects.at(0).build->target, "llvm");
}

TEST(Spellings, ALaterOneDecidesAnEarlierFinding) {
  const std::string halve = R"(
@T.prim_func
def halve(A: T.Buffer(1, "int32")):
    A[0] = A[0] / 2  # expect: type-mismatch
)";
  const Diagnostic doubtful = check_schedule(halve).diagnostics.at(0);
  EXPECT_EQ(doubtful.severity, Severity::Warning);
  EXPECT_THAT(doubtful.message, testing::HasSubstr("TVM 0.11 to 0.23 refuses"));
  EXPECT_EQ(check_schedule(halve + "tvm.compile(scale)").diagnostics.at(0).severity, Severity::Error);
}

TEST(Spellings, TargetsInEveryForm) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"tvm.build(scale)", "llvm "},
      {"tvm.build(scale, [], 'cuda')", "cuda "},
      {"tvm.build(scale, target='cuda -keys=gpu -arch=sm_86')", "cuda sm_86"},
      {"tvm.compile(scale, {'kind': 'cuda', 'arch': 'sm_90'})", "cuda sm_90"},
      {"tvm.tir.build(scale, target=tvm.target.Target('nvidia/nvidia-a100'))", "cuda sm_80"},
      {"tvm.build(scale, target=tvm.target.cuda(arch='sm_75'))", "cuda sm_75"},
      {"with tvm.target.Target('cuda'):\n  tvm.build(scale)", "cuda "},
      {"import sys\ntvm.build(scale, target=sys.stdin.read())", " "},
  };
  for (const auto& [script, expected] : cases) {
    const BuildCall build = check_schedule(script).entries[0].subjects.at(0).build.value();
    EXPECT_EQ(concat(build.target, " ", build.arch), expected) << script;
  }
}

}  // namespace
}  // namespace heddle::tvm
