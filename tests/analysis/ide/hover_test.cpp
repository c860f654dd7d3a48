// Hovers, inlay hints, views, access maps and lenses.

#include "analysis/ide/hover.h"

#include <fstream>
#include <sstream>

#include <gmock/gmock.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/ConvertUTF.h>

#include "analysis/base/text.h"
#include "analysis/ide/access_map.h"
#include "analysis/ide/inlay.h"
#include "analysis/ide/lenses.h"
#include "analysis/ide/lookup.h"
#include "analysis/ide/views.h"
#include "tests/analysis/ide/marked.h"

namespace heddle::ide {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const std::string kFunction = R"(import tvm
from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def double(A: T.Buffer((100, 64), "float32"), B: T.Buffer((100, 64), "float32")):
    for i, j in T.grid(100, 64):
        with T.sblock("B"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * 2.0
)";

const std::string kDouble = kFunction + R"(sch = tvm.s_tir.Schedule(double)
block = sch.get_sblock("B")
rows, columns = sch.get_loops(block)
)";

const std::string kTiled = kDouble + R"(tile, row = sch.split(rows, factors=[None, 32])
sch.bind(tile, "blockIdx.x")
sch.bind(row, "threadIdx.x")
copy = sch.cache_read("B", 0, "shared")
sch.compute_at(copy, tile)
whole = sch.fuse(*sch.get_loops(copy)[-2:])
_, lane = sch.split(whole, [None, 32])
sch.bind(lane, "threadIdx.x")
tvm.compile(sch.mod, target="cuda")
)";

const std::string kHelper = kDouble + R"(def cut(loop, width):
    outer, inner = sch.split(loop, [None, width])
    sch.unroll(inner)
for loop, width in [(rows, 4), (columns, 8)]:
    cut(loop, width)

)";

const std::string kStaged = R"(import tvm
from tvm.script import tirx as T
@T.prim_func(s_tir=True)
def spread(A: T.Buffer((8,), "float32"), B: T.Buffer((8, 32), "float32")):
    Half = T.sblock_alloc_buffer((8,), "float32")
    for i in T.thread_binding(8, "blockIdx.x"):
        with T.sblock("half"):
            vi = T.axis.spatial(8, i)
            Half[vi] = A[vi] / 2.0
        for j in T.thread_binding(32, "threadIdx.x"):
            with T.sblock("B"):
                vi, vj = T.axis.remap("SS", [i, j])
                B[vi, vj] = Half[vi]
tvm.s_tir.Schedule(spread).set_scope("half", 0, "shared")
)";

const std::string kSums = R"(import tvm
from tvm import te
n = te.var("n")
A = te.placeholder((n, 64), name="A")
k = te.reduce_axis((0, 64), name="k")
S = te.compute((n,), lambda i: te.sum(A[i, k], axis=k), name="S")
s = te.create_schedule(S.op)
AA = s.cache_read(A, "shared", [S])
tx = te.thread_axis("threadIdx.x")
tile, row = s[S].split(S.op.axis[0], factor=32)
s[S].bind(tile, te.thread_axis("blockIdx.x"))
s[S].bind(row, tx)
ko, ki = s[S].split(k, nparts=2)
y, x = s[AA].op.axis
s[AA].compute_at(s[S], ko)
s[AA].bind(x, tx)
tvm.build(s, [A, S], "cuda", name="sums")
)";

std::string replaced(std::string text, const std::string& old, const std::string& now) {
  for (size_t found = 0; (found = text.find(old, found)) != std::string::npos; found += now.size()) {
    text.replace(found, old.size(), now);
  }
  return text;
}

struct HoverCase {
  std::string name;
  std::string script;
  std::vector<std::string> has;  ///< Empty if there is no hover.
  std::vector<std::string> lacks;
};

std::ostream& operator<<(std::ostream& out, const HoverCase& each) { return out << each.name; }

const std::vector<HoverCase> kHovers = {
    {"Loop",
     at(kTiled, "tile, $row"),
     {"**loop** `i_1` · extent 32 · serial", "`i` (100) split into `i_0` (4), `i_1` (32), which is 28 too many",
      "Later it is bound to `threadIdx.x`."}},
    {"LoopOfFuseAndSplit",
     at(kTiled, "bind($lane"),
     {"`ax0_ax1_fused` (2048) split", "`ax0` (32), `ax1` (64) fused", "compute_at made"}},
    {"BoundLoop", at(kTiled, "copy, $tile"), {"extent 4 · bound to `blockIdx.x`"}, {"Later"}},
    {"LoopThatIsGone", kTiled + "print($rows)", {"`i` · extent 100 · gone: it was split into"}},
    {"LoopInText", at(kTiled, "for $i,"), {"**loop** `i`", "Later it is split"}},
    {"Iterator", at(kTiled, "$vi, vj ="), {"**iterator** `vi` of `B` · extent 100 · spatial · bound to `i`"}},
    {"LookUp", at(kTiled, "get_$loops(block"), {"- **loop** `i` · extent 100 · serial\n- **loop** `j`"}},
    {"BlockByName",
     at(kTiled, "read(\"$B\""),
     {"**block** `B`", "for i_1 in threadIdx.x(32):", "if i_0 * 32 + i_1 < 100:", "vi = i_0 * 32 + i_1  # spatial(100)",
      "reads `A[vi, vj]`, within `100 × 64` in all", "a warp writes `B`: not coalesced, 32 sectors where 4 would do"}},
    {"AttachedBlock",
     at(kTiled, "loops($copy"),
     {"writes `A_shared[v0, v1]`, within `32 × 64` for each `i_0`"},
     {"block \"B\""}},
    {"BlockInText", at(kTiled, "T.sblock(\"$B"), {"**block** `B`", "for i in range(100):"}},
    {"InlinedBlock",
     kDouble + "copy = sch.cache_read(block, 0, 'local')\nsch.compute_inline(copy)\nprint($copy)",
     {"`A_local` · gone"}},
    {"Argument",
     at(kTiled, "double($A"),
     {"**argument** `A` · `float32[100, 64]` · `global` · 25,600 bytes", "coalesced, 4 sectors"}},
    {"AllocationThatIsMoved",
     at(kStaged, "$Half ="),
     {"`Half_shared` is `float32[1]` in `shared`", "the same address in each lane"}},
    {"IteratorInUse", at(kTiled, "= A[vi, $vj]"), {"**iterator** `vj`"}},
    {"Cache",
     at(kTiled, "sch.cache_$read"),
     {"+     block \"A_shared\": A_shared[v0, v1] = A[v0, v1]",
      "`float32[32, 64]` in `shared`, inside `i_0`: 8,192 bytes", "writes `A_shared`: no bank conflict",
      "reads `A_shared` in block `B`: 32-way bank conflict"}},
    {"Split",
     at(kTiled, "sch.$split(rows"),
     {"**split** · step 1 of 8\n\n```diff\n- for i in range(100):\n+ for i_0 in range(4):\n+   for i_1 in range(32):\n"
      "      for j in range(64):\n+       if i_0 * 32 + i_1 < 100:\n",
      "**Proved:**"}},
    {"Reorder",
     kDouble + "sch.$reorder(columns, rows)",
     {"- for i in range(100):\n-   for j in range(64):\n+ for j in range(64):\n+   for i in range(100):\n"}},
    {"SecondCacheBeginsAtItsLoops",
     kDouble + "sch.cache_read(block, 0, 'shared')\nsch.$cache_read('A_shared', 0, 'local')",
     {"```diff\n+ for ax0 in range(100):\n+   for ax1 in range(64):\n+     block \"A_local\""}},
    {"StepThatOnlyTheScriptShows",
     replaced(kSums, "tx = ", "s[AA].$set_scope('shared.dyn')\ntx = "),
     {"+ ", "scope=\"shared.dyn\""}},
    {"NoProofOfAFault",
     replaced(at(kTiled, "sch.$split(rows"), "[None, 32])\nsch.bind(lane", "[None, 2048])\nsch.bind(lane"),
     {"**Faulty:**", "elsewhere"},
     {"Proved"}},
    {"NoProofBeforeAFailure",
     at(kDouble + "sch.unroll(columns)\nsch.split(rows, [3, 3])\n", "sch.$unroll"),
     {"+   for j in unrolled(64):", "**Not proved:** a call on this schedule fails"}},
    {"NoProofBeforeAnUnknown",
     kDouble + "sch.$unroll(columns)\nimport other\nother.tune(sch)\n",
     {"**Not proved:** Heddle could not follow"}},
    {"LayoutIsTrusted", kDouble + "sch.$transform_layout(block, ('read', 0), lambda i, j: (j, i))", {"taken on trust"}},
    {"ProofOfItsOwnVisit",
     kFunction +
         "for width in [32, 2048]:\n  sch = tvm.s_tir.Schedule(double)\n  whole = sch.$fuse(*sch.get_loops('B'))\n"
         "  sch.bind(sch.split(whole, [None, width])[1], 'threadIdx.x')\n  tvm.compile(sch.mod, 'cuda')\n",
     {"no race.\n\n---\n\n*2 of 2*", "**Faulty:**"}},
    {"FailedCall", kDouble + "sch.$split(rows, [3, 3])", {"did not apply", "for i in range(100):"}, {"Proved"}},
    {"NothingAfterAFailure", kDouble + "sch.split(rows, [3, 3])\nsch.unroll($columns)"},
    {"Build",
     at(kTiled, "tvm.$compile"),
     {"`double` · for `sm_80`", "grid `4`, of at most", "32 threads, of at most 1,024",
      "8,192 bytes, of at most 49,152", "**Proved:**"}},
    {"BuildOverTheLimit",
     kDouble + "sch.bind(sch.fuse(rows, columns), 'threadIdx.x')\ntvm.$compile(sch.mod, 'cuda')",
     {"6,400 threads, **over the limit** of 1,024", "**Faulty:**"}},
    {"BuildForCpu", kDouble + "tvm.$compile(sch.mod, 'llvm')", {"for `llvm`"}, {"grid"}},
    {"EachVisit",
     at(kHelper, "outer, $inner"),
     {"*1 of 2*\n\n**loop** `i_1` · extent 4", "*2 of 2*\n\n**loop** `j_1` · extent 8"}},
    {"ManyVisits",
     kDouble + "for n in range(40):\n  sch.$annotate(rows, f'key{n}', n)",
     {"*16 of 16*", "after the first 16"}},
    {"Helper", at(kHelper, "    $cut(loop"), {"**split, unroll** · steps 3 to 4 of 4", "for j_1 in unrolled(8):"}},
    {"BeforeAHalfTypedLine",
     replaced(at(kTiled, "$copy ="), "whole =", "sch.split(row, [No\nwhole ="),
     {"As far as the schedule was followed:", "`float32[32, 64]` in `shared`"}},
    {"UnderAGuess",
     "import os\n" + kFunction +
         "if os.path.exists('x'):\n  sch = tvm.s_tir.Schedule(double)\n  sch.$unroll(sch.get_loops('B')[1])",
     {"unrolled(64)"}},

    {"Axis",
     at(kSums, "$ko, ki"),
     {"**reduce loop** `k.outer` · extent 2", "`k` (64) split into `k.outer` (2), `k.inner` (32)"}},
    {"AxisThatShrinks",
     at(kSums, "y, $x"),
     {"extent 64", "Later it has extent 32 from `k.outer * 32` and is bound to `threadIdx.x`"}},
    {"Stage",
     at(kSums, "s[$AA].bind"),
     {"**stage** `A.shared` · in `S at k.outer` · `shared`", "`ax1`: extent 32 from `k.outer * 32`"}},
    {"Tensor",
     at(kSums, "$AA ="),
     {"`float32[32, 32]` in `shared`, inside `k.outer`: 4,096 bytes", "32-way bank conflict"}},
    {"SymbolicTensor", at(kSums, "$A = te"), {"`float32[n, 64]`", "`n * 256 bytes`", "with sizes of 1024"}},
    {"TensorElement", at(kSums, "A[i, k]$"), {"**element** `A[i, k]`", "reads `A.shared` in block `S`"}},
    {"StageCall",
     at(kSums, "].$bind(row"),
     {"-   for i.inner in range(32):\n+   for i.inner in threadIdx.x(32):", "**Proved:**"}},
    {"SymbolicBuild", at(kSums, "tvm.$build"), {"`sums`", "grid `(n + 31) // 32`"}},

    {"NotTvm", "import numpy\nx = 3\nprint($x)"},
    {"Number", kDouble + "width = 4\nsch.split(rows, [None, $width])"},
    {"OtherCall", kTiled + "$print(3)"},
    {"Import", at(kTiled, "import $tvm")},
    {"Annotation", at(kTiled, "A: T.$Buffer")},
    {"Blank", kDouble + "sch.reorder(columns,  $  rows)"},

    {"NameStaysText",
     "NAME = '`a```\\n# <b>[x](y)'\n" + replaced(at(kDouble, "$block ="), "sblock(\"B\")", "sblock(NAME)"),
     {"**block** ```` `a```\\n# <b>[x](y) ````\n\n````python\n"},
     {"\n# <b>"}},
};

class Hovers : public testing::TestWithParam<HoverCase> {};

TEST_P(Hovers, Say) {
  ASSERT_THAT(GetParam().script, HasSubstr("$"));
  const Opened opened(GetParam().script);
  const std::string markdown = hover(opened.file, opened.cursor).value_or(Hover()).markdown;
  EXPECT_EQ(markdown.empty(), GetParam().has.empty()) << markdown;
  for (const std::string& text : GetParam().has) EXPECT_THAT(markdown, HasSubstr(text));
  for (const std::string& text : GetParam().lacks) EXPECT_THAT(markdown, Not(HasSubstr(text)));
}

INSTANTIATE_TEST_SUITE_P(, Hovers, testing::ValuesIn(kHovers), [](const auto& test) { return test.param.name; });

/// The script with its hints in angle brackets.
std::string hinted(const std::string& script) {
  const Opened opened(script);
  const std::vector<InlayHint> hints = inlay_hints(opened.file, 0, script.size());
  std::string text = script;
  for (auto hint = hints.rbegin(); hint != hints.rend(); ++hint)
    text.insert(hint->offset, concat("<", hint->label, ">"));
  return text;
}

TEST(InlayHints, StandWhereTheyBelong) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases = {
      {kTiled,
       {"for i, j in", "rows<: 100>, columns<: 64> =",
        "tile<: 4>, row<: 32> = sch.split(rows, factors=[None<= 4>, 32])", "\"shared\")<[32, 64], 8,192 bytes>",
        "whole<: 2048> =", "[None<= 64>, 32]", "\"cuda\")<grid 4, block 32, 8,192 bytes shared>"}},
      {kHelper, {"outer<: 25 | 8>, inner<: 4 | 8> = sch.split(loop, [None<= 25 | 8>, width])"}},
      {kDouble + "parts = sch.split(columns, [*[2, 4], None])",
       {"parts<: [2, 4, 8]> = sch.split(columns, [*[2, 4], None<= 8>])"}},
      {kSums, {"tile<: (n + 31) // 32>, row<: 32>", "y<: 32>, x<: 32>", "[S])<[32, 32], 4,096 bytes>"}},
      {replaced(kTiled, "whole =", "sch.bind(\nwhole ="),
       {"tile<: 4>", "\"shared\")<[32, 64], 8,192 bytes>", "\"cuda\")\n"}},
  };
  for (const auto& [script, wanted] : cases) {
    const std::string text = hinted(script);
    for (const std::string& part : wanted) EXPECT_THAT(text, HasSubstr(part));
  }
}

TEST(InlayHints, KeepToTheRange) {
  const Opened opened(at(kTiled, "$whole ="));
  const std::vector<InlayHint> hints = inlay_hints(opened.file, opened.cursor, line_at(opened.file, opened.cursor).end);
  ASSERT_EQ(hints.size(), 1);
  EXPECT_EQ(hints[0].label, ": 2048");
}

/// Of each view, the title and then the changed lines.
std::vector<std::string> viewed(const std::string& script, Form form = Form::Nest) {
  const Opened opened(script);
  std::vector<std::string> found;
  for (const View& view : views_at(opened.file, opened.cursor, form)) {
    found.push_back(view.title);
    const Source text("view", view.text);
    for (const uint32_t line : view.changed)
      found.push_back(llvm::StringRef(std::string(text.line(line + 1))).trim().str());
  }
  return found;
}

TEST(Views, FollowTheCursor) {
  EXPECT_THAT(viewed("$" + kTiled), ElementsAre("double: before any step"));
  EXPECT_THAT(viewed(at(kTiled, "$sch.bind(tile")),
              ElementsAre("double: after bind, step 2 of 8", "for i_0 in blockIdx.x(4):"));
  EXPECT_THAT(viewed(kDouble + "sch.bind(columns, 'threadIdx.x')$", Form::Script),
              ElementsAre("double: after bind, step 1 of 1",
                          "for i in range(100):", "for j in T.thread_binding(64, thread=\"threadIdx.x\"):"));
  EXPECT_THAT(viewed(at(kSums, "$s[S].bind(row")),
              ElementsAre("sums: after bind, step 4 of 7", "for i.inner in threadIdx.x(32):"));
  EXPECT_THAT(viewed(at(kHelper, "sch.$unroll")),
              ElementsAre("double: after unroll, step 2 of 4",
                          "for i_1 in unrolled(4):", "double: after unroll, step 4 of 4", "for j_1 in unrolled(8):"));
  EXPECT_THAT(viewed(kHelper + "$"),
              ElementsAre("double: after unroll, step 4 of 4", "for j_0 in range(8):", "for j_1 in unrolled(8):",
                          "block \"B\":  # vi = i_0 * 4 + i_1, vj = j_0 * 8 + j_1"));
  EXPECT_THAT(viewed(kDouble + "sch.unroll(rows)\nsch.split(col$"),
              ElementsAre("double: after unroll, step 1 of 1", "for i in unrolled(100):"));
  EXPECT_THAT(viewed("x = 1$"), IsEmpty());
}

TEST(Views, GiveTheCompactNest) {
  const Opened opened(at(kTiled, "$sch.bind(row"));
  EXPECT_EQ(views_at(opened.file, opened.cursor, Form::Nest).at(0).text, R"(for i_0 in blockIdx.x(4):
  for i_1 in threadIdx.x(32):
    for j in range(64):
      if i_0 * 32 + i_1 < 100:
        block "B":  # vi = i_0 * 32 + i_1, vj = j
          B[vi, vj] = A[vi, vj] * 2.0
)");
}

std::vector<std::string> mapped(const std::string& script) {
  const Opened opened(script);
  std::vector<std::string> found;
  for (const AccessMap& map : access_maps(opened.file, opened.cursor))
    found.push_back((map.writes ? "write " : "read ") + map.buffer);
  return found;
}

TEST(AccessMaps, AreOfWhatIsUnderTheCursor) {
  EXPECT_THAT(mapped(at(kTiled, "= A[$vi")), ElementsAre("read A_shared"));
  EXPECT_THAT(mapped(at(kTiled, "$B[vi")), ElementsAre("write B"));
  EXPECT_THAT(mapped(at(kTiled, "cache_$read")), ElementsAre("read A", "write A_shared", "read A_shared"));
  EXPECT_THAT(mapped(at(kTiled, "$sch.compute_at")), ElementsAre("read A", "write A_shared"));
  EXPECT_THAT(mapped(at(kTiled, "$block =")), ElementsAre("read A_shared", "write B"));
  EXPECT_THAT(mapped(at(kSums, "$AA =")), ElementsAre("write A.shared", "read A.shared"));
  EXPECT_THAT(mapped(at(kTiled, "$import tvm")), IsEmpty());
}

TEST(AccessMaps, GiveEachLaneItsThreadAndBank) {
  const Opened opened(at(kDouble, "= A[$vi") + R"(tile, row = sch.split(rows, [None, 5])
thread, lanes = sch.split(columns, [4, 16])
sch.bind(tile, "blockIdx.x")
sch.bind(row, "threadIdx.y")
sch.bind(thread, "threadIdx.x")
sch.compute_at(sch.cache_read(block, 0, "shared"), tile)
sch.vectorize(sch.split(lanes, [None, 2])[1])
)");
  const std::vector<AccessMap> maps = access_maps(opened.file, opened.cursor);
  ASSERT_EQ(maps.size(), 1);
  ASSERT_EQ(maps[0].lanes.size(), 20);
  EXPECT_TRUE(maps[0].is_shared);
  const Lane wanted{.lane = 7, .thread = {3, 1, 0}, .active = true, .elements = {112, 113}, .byte = 448, .unit = 16};
  EXPECT_TRUE(maps[0].lanes[7] == wanted);
}

TEST(Lenses, StandAtBuildsOrElseAtSchedules) {
  const auto lensed = [](const std::string& script) {
    const Opened opened(script);
    std::vector<std::string> found;
    for (const Lens& lens : lenses(opened.file)) {
      found.push_back(concat(opened.source.text(lens.origin).substr(0, 11), ": ", join(lens.kernels, ", "), "; ",
                             programs_at(opened.file, lens.shown).back().title));
    }
    return found;
  };
  EXPECT_THAT(lensed(kTiled), ElementsAre("tvm.compile: double; double: after bind, step 8 of 8"));
  EXPECT_THAT(lensed(kSums), ElementsAre("tvm.build(s: sums; sums: after bind, step 7 of 7"));
  EXPECT_THAT(lensed(kHelper), ElementsAre("tvm.s_tir.S: ; double: after unroll, step 4 of 4"));
  EXPECT_THAT(lensed("x = 1"), IsEmpty());
}

/// Asks for everything at every `stride`th offset from `first` on, and past the end. Returns the number of hovers.
int sweep(const std::string& script, uint32_t first, uint32_t stride) {
  const Opened opened(script);
  const auto size = static_cast<uint32_t>(opened.source.text().size());
  int hovers = 0;
  for (uint32_t offset = first; offset <= size + stride; offset += stride) {
    if (const std::optional<Hover> found = hover(opened.file, offset)) {
      ++hovers;
      EXPECT_TRUE(covers(found->origin, offset));
      std::wstring decoded;
      EXPECT_TRUE(llvm::ConvertUTF8toWide(found->markdown, decoded)) << found->markdown;
    }
    for (const View& view : views_at(opened.file, offset, offset % 8 == 0 ? Form::Script : Form::Nest)) {
      EXPECT_THAT(view.changed, testing::Each(testing::Lt(std::count(view.text.begin(), view.text.end(), '\n'))));
    }
    for (const AccessMap& map : access_maps(opened.file, offset)) EXPECT_THAT(map.lanes, Not(IsEmpty()));
  }
  for (const InlayHint& hint : inlay_hints(opened.file, 0, UINT32_MAX)) EXPECT_LE(hint.offset, size);
  for (const Lens& lens : lenses(opened.file)) EXPECT_LE(lens.shown, size);
  return hovers;
}

TEST(Sweep, EveryOffset) {
  std::stringstream example;
  example << std::ifstream(HEDDLE_SOURCE_DIR "/examples/matmul.py").rdbuf();
  const std::string long_name = replaced(kSums, "name=\"A\"", "name='é😀' * 100");
  for (const std::string& script : {example.str(), kHelper, long_name}) EXPECT_GT(sweep(script, 0, 1), 100);
}

TEST(Sweep, EveryPrefix) {
  for (const std::string& script : {kTiled, kSums}) {
    int hovers = 0;
    for (uint32_t size = 0; size < script.size(); ++size) hovers += sweep(script.substr(0, size), size % 97, 97);
    EXPECT_GT(hovers, 100);
  }
}

}  // namespace
}  // namespace heddle::ide
