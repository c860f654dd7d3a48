// The hints on speed, and the notes of blame. A remedy is tested by writing it into the script.

#include "analysis/driver/advice.h"

#include <algorithm>

#include <gmock/gmock.h>

#include "analysis/base/text.h"
#include "codegen/run.h"

namespace heddle::driver {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::SizeIs;

class Script {
 public:
  explicit Script(const std::string& text)
      : source_("a.py", "import tvm\nfrom tvm import te\n" + text), analysis_(analyze(source_, {.release = 19})) {}

  Diagnostics all(std::string_view rule) const {
    Diagnostics found = analysis_.diagnostics;
    std::erase_if(found, [&](const Diagnostic& diagnostic) { return diagnostic.rule != rule; });
    return found;
  }

  std::vector<std::string> messages(std::string_view rule) const {
    EXPECT_FALSE(has_error(analysis_.diagnostics)) << report();
    EXPECT_THAT(all("not-analyzed"), IsEmpty()) << report();
    std::vector<std::string> result;
    for (const Diagnostic& diagnostic : all(rule)) result.push_back(diagnostic.message);
    return result;
  }

  std::string_view text(Origin origin) const { return source_.text(origin); }

  /// The text of the rule's first finding, and then each note with its own.
  std::vector<std::string> places(std::string_view rule) const {
    const Diagnostic diagnostic = all(rule).at(0);
    std::vector<std::string> result{std::string(source_.text(diagnostic.origin))};
    for (const Note& note : diagnostic.notes) result.push_back(concat(source_.text(note.origin), ": ", note.message));
    return result;
  }

  Script fixed(std::string_view rule) const { return Script(apply_fix(source_.text(), all(rule).at(0).fixes.at(0))); }

  /// With the call that the first bank conflict's help quotes.
  Script padded() const {
    const std::string help = all("bank-conflict").at(0).help;
    const size_t quote = help.find('`');
    std::string text(source_.text());
    return Script(text.insert(text.rfind("tvm.build"), help.substr(quote + 1, help.size() - quote - 2) + "\n"));
  }

  void expect_to_run(int width, int height) const {
    const Checked& function = analysis_.entries.at(0).functions.at(0);
    ASSERT_TRUE(function.lowered.program) << report();
    const lower::Kernel& kernel = function.lowered.program->kernels.at(0);
    EXPECT_EQ(kernel.block[0].extent.as_int(), width);
    EXPECT_EQ(kernel.block[1].extent.as_int(), height);
    EXPECT_EQ(codegen::run(function.unscheduled, *function.lowered.program, {}).status,
              codegen::RunResult::Status::Matches);
  }

 private:
  std::string report() const {
    return concat(source_.text(), join(analysis_.diagnostics, "\n", [](const Diagnostic& d) { return d.message; }));
  }

  Source source_;
  Analysis analysis_;
};

/// `B[i, j] = element`, with `i` and `j` its loops in `sch`.
std::string blocks(std::string_view element, std::string_view steps, std::string_view shape = "(256, 256)",
                   std::string_view dtype = "float32") {
  return concat("A = te.placeholder([2 * e for e in ", shape, "], '", dtype, "', name='A')\n", "B = te.compute(", shape,
                ", lambda i, j: ", element, ", name='B')\n",
                "sch = tvm.tir.Schedule(te.create_prim_func([A, B]))\ni, j = sch.get_loops('B')\n", steps,
                "tvm.build(sch.mod, target='cuda')\n");
}

/// The same in TE, with the schedule `s`.
std::string stages(std::string_view element, std::string_view steps, std::string_view shape = "(64, 64)") {
  return concat("A = te.placeholder(", shape, ", name='A')\nB = te.compute(", shape, ", lambda i, j: ", element,
                ", name='B')\ns = te.create_schedule(B.op)\ni, j = B.op.axis\n",
                "bx, tx, ty = (te.thread_axis(tag) for tag in ['blockIdx.x', 'threadIdx.x', 'threadIdx.y'])\n", steps,
                "tvm.build(s, [A, B], 'cuda')\n");
}

constexpr std::string_view kByRows = R"(sch.bind(i, "blockIdx.x")
sch.bind(sch.split(j, [None, 32])[1], "threadIdx.x")
)";

TEST(Coalescing, CountsSectors) {
  const auto hints = [](std::string_view element) {
    return Script(blocks(element, kByRows)).messages("uncoalesced-access");
  };
  EXPECT_THAT(hints("A[j, i]"), ElementsAre(AllOf(HasSubstr("read of \"A\" touches 32 "), HasSubstr("where 4 "))));
  EXPECT_THAT(hints("A[i, 2 * j]"), ElementsAre(HasSubstr("touches 8 ")));
  EXPECT_THAT(hints("tvm.tir.if_then_else(i > 0, A[j, i - 1], 0.0)"), ElementsAre(HasSubstr("touches 32 ")));
  for (const char* fine : {"A[i, j]", "A[i, j + 1]", "A[i, 255 - j]", "A[i, 0]", "A[j // 16, i]", "A[i, j ^ 5]"}) {
    EXPECT_THAT(hints(fine), IsEmpty()) << fine;
  }
}

TEST(Coalescing, TakesASymbolicSizeToBeLarge) {
  const std::string steps = R"(n = te.var("n")
A = te.placeholder((n, n), name="A")
sch = tvm.tir.Schedule(te.create_prim_func([A, te.compute((n, n), lambda i, j: A[j, i], name="B")]))
i, j = sch.get_loops("B")
)";
  EXPECT_THAT(Script(concat(steps, kByRows)).messages("uncoalesced-access"), ElementsAre(HasSubstr("touches 32 ")));
}

TEST(Coalescing, AVectorMakesAThreadsRunWhole) {
  const auto hints = [](int lanes, std::string_view primitive) {
    const std::string steps = concat("sch.bind(i, 'blockIdx.x')\n_, t, v = sch.split(j, [None, 32, ", lanes,
                                     "])\nsch.bind(t, 'threadIdx.x')\nsch.", primitive, "(v)\n");
    return Script(blocks("A[i, j]", steps, "(8, 700)")).messages("uncoalesced-access");
  };
  EXPECT_THAT(hints(4, "unroll"), ElementsAre(HasSubstr("touches 16 "), HasSubstr("touches 16 ")));
  EXPECT_THAT(hints(4, "vectorize"), IsEmpty());
  EXPECT_THAT(hints(8, "vectorize"), IsEmpty());
}

/// Tiles of 32 by 32 through shared memory, fetched `lanes` at a time.
std::string through_shared(int lanes) {
  return concat(R"(i0, i1 = sch.split(i, [None, 32])
j0, j1 = sch.split(j, [None, 32])
sch.reorder(i0, j0, i1, j1)
tile = sch.cache_read("B", 0, "shared")
sch.compute_at(tile, j0)
sch.bind(sch.fuse(i0, j0), "blockIdx.x")
sch.bind(j1, "threadIdx.x")
_, t, v = sch.split(sch.fuse(*sch.get_loops(tile)[-2:]), [None, 32, )",
                lanes, "])\nsch.bind(t, 'threadIdx.x')\nsch.vectorize(v)\n");
}

TEST(Banks, ThePaddingThatIsOfferedRemovesTheConflict) {
  for (const auto& [dtype, degree] : {std::pair{"float32", "32-way"}, {"float16", "16-way"}, {"float64", "16-way"}}) {
    const Script script(blocks("A[j, i]", through_shared(1), "(64, 64)", dtype));
    ASSERT_THAT(script.messages("bank-conflict"), ElementsAre(HasSubstr(degree))) << dtype;
    EXPECT_THAT(script.all("bank-conflict")[0].help, HasSubstr("removes that"));
    EXPECT_THAT(script.padded().messages("bank-conflict"), IsEmpty()) << dtype;
    script.padded().expect_to_run(32, 1);
  }
}

TEST(Banks, APaddingKeepsVectorsAligned) {
  const Script script(blocks("A[j, i]", through_shared(4), "(64, 64)"));
  ASSERT_THAT(script.messages("bank-conflict"), ElementsAre(HasSubstr("read of \"A_shared\" has a 32-way")));
  EXPECT_THAT(script.all("bank-conflict")[0].help, AllOf(HasSubstr("at worst a 4-way"), HasSubstr("offset=4")));
  EXPECT_THAT(script.padded().messages("bank-conflict"), ElementsAre(HasSubstr("4-way")));
}

TEST(Banks, RunsAndBroadcastsAreFree) {
  for (const char* element : {"A[i, j]", "A[i, j] + A[i, j // 32 * 32]"}) {
    EXPECT_THAT(Script(blocks(element, through_shared(4), "(64, 64)")).messages("bank-conflict"), IsEmpty());
  }
}

TEST(Banks, ThePaddingIsSpelledForStages) {
  const Script script(stages("A[j, i]", R"(Tile = s.cache_read(A, "shared", [B])
i0, j0, i1, j1 = s[B].tile(i, j, 32, 32)
block = s[B].fuse(i0, j0)
s[B].bind(block, bx)
s[B].bind(j1, tx)
s[Tile].compute_at(s[B], block)
s[Tile].bind(Tile.op.axis[1], tx)
)"));
  ASSERT_THAT(script.messages("bank-conflict"), ElementsAre(HasSubstr("32-way")));
  EXPECT_THAT(script.all("bank-conflict")[0].help, HasSubstr("s[Tile].storage_align(s[Tile].op.axis[0], 32, 1)"));
  EXPECT_THAT(script.padded().messages("bank-conflict"), IsEmpty());
}

std::string in_blocks_of(int height, int width) {
  return concat("i0, i1 = sch.split(i, [None, ", height, "])\nj0, j1 = sch.split(j, [None, ", width, R"(])
sch.reorder(i0, j0, i1, j1)
sch.bind(i0, "blockIdx.y")
sch.bind(j0, "blockIdx.x")
sch.bind(i1, "threadIdx.y")  # rows
sch.bind(j1, "threadIdx.x")
)");
}

TEST(PartialWarp, CountsTheIdleLanes) {
  const Script script(blocks("A[i, j]", in_blocks_of(3, 12)));
  EXPECT_THAT(script.messages("partial-warp"),
              ElementsAre("a block of 36 threads (12 x 3 x 1) leaves 28 of its 64 lanes idle"));
  EXPECT_EQ(script.places("partial-warp")[0], R"(sch.bind(j1, "threadIdx.x"))");
  EXPECT_THAT(script.all("partial-warp")[0].fixes, IsEmpty());
  EXPECT_THAT(Script(blocks("A[i, j]", in_blocks_of(16, 16))).messages("partial-warp"), IsEmpty());
}

TEST(PartialWarp, TheFixEditsTheBindingsOfEveryBlock) {
  const std::string steps = in_blocks_of(5, 8) + R"(def fetch(block):
    sch.compute_at(block, j0)
    _, y, x = sch.split(sch.fuse(*sch.get_loops(block)[-2:]), [None, 5, 8])
    sch.bind(x, "threadIdx.x")
    sch.bind(y, "threadIdx.y")
fetch(sch.cache_read("B", 0, "shared"))
)";
  const Script fixed = Script(blocks("A[i + 1, j] + A[i, j + 1]", steps, "(23, 19)")).fixed("partial-warp");
  EXPECT_THAT(fixed.messages("partial-warp"), IsEmpty());
  fixed.expect_to_run(32, 2);
}

TEST(PartialWarp, TheFixWidensWarpMemory) {
  for (const int rows : {3, 4}) {
    const std::string steps =
        concat("Held = s.cache_read(A, 'warp', [B])\nblock, row = s[B].split(i, factor=", rows, R"()
s[B].bind(block, bx)
s[B].bind(row, ty)
s[B].bind(j, tx)
s[Held].compute_at(s[B], row)
s[Held].bind(Held.op.axis[1], tx)
)");
    const Script fixed = Script(stages("A[i, 15 - j]", steps, "(12, 16)")).fixed("partial-warp");
    EXPECT_THAT(fixed.messages("partial-warp"), IsEmpty());
    fixed.expect_to_run(32, 2);
  }
}

TEST(PartialWarp, NoFixIsOfferedThatWouldBreakTheScript) {
  std::string steps = in_blocks_of(3, 16);
  steps.insert(steps.find("sch.bind"), "sch.reorder(i1, j0)\n");
  const Script script(blocks("A[i, j]", steps));
  ASSERT_THAT(script.messages("partial-warp"), ElementsAre(HasSubstr("16 of its 64")));
  EXPECT_THAT(script.all("partial-warp")[0].fixes, IsEmpty());
}

TEST(Blame, NotesTheCallsThatMadeScopedAndPlacedABuffer) {
  const Script script(blocks("A[i, j]", R"(i0, _ = sch.split(i, [None, 64])
tile = sch.cache_read("B", 0, "global")
sch.compute_at(tile, i0)
sch.set_scope(tile, 0, "shared")
sch.bind(i0, "blockIdx.x")
sch.unroll(j)
)"));
  EXPECT_EQ(script.places("shared-limit")[0], R"(sch.set_scope(tile, 0, "shared"))");
  EXPECT_THAT(script.places("shared-limit"),
              IsSupersetOf({HasSubstr(R"(sch.cache_read("B", 0, "global"): this cache_read made)"),
                            HasSubstr("sch.compute_at(tile, i0): this compute_at placed"), HasSubstr("built here")}));
}

TEST(Blame, NotesTheCallsThatMadeAndBoundALoop) {
  const Script script(stages("A[i, j]", R"(block, row = s[B].split(i, factor=32)
s[B].bind(row, ty)
s[B].bind(j, tx)
s[B].bind(block, bx)
)"));
  EXPECT_EQ(script.places("launch-limit")[0], "s[B].bind(j, tx)");
  EXPECT_THAT(script.places("launch-limit"), IsSupersetOf({HasSubstr("split(i, factor=32): this split made the loop"),
                                                           HasSubstr("s[B].bind(row, ty): this bind put")}));
}

TEST(Blame, FindsTheCallHoweverManyFollow) {
  for (int later = 0; later < 12; ++later) {
    const std::string steps = concat("sch.unroll(i)\nsch.bind(j, 'threadIdx.z')\nfor k in range(", later,
                                     "):\n    sch.annotate(i, f'key{k}', k)\n");
    EXPECT_EQ(Script(blocks("A[i, j]", steps)).places("launch-limit")[0], "sch.bind(j, 'threadIdx.z')");
  }
}

/// For each of the errors in a chain whose every stage overruns, whether it is at the call that brought it in.
std::vector<bool> blamed_in_chain(int stages) {
  const Script script(concat(R"(first = last = te.placeholder((40,), name="first")
names = [f"stage{number}" for number in range()",
                             stages, R"()]
for name in names:
    last = te.compute((40,), lambda i: last[i] + 1.0, name=name)
sch = tvm.tir.Schedule(te.create_prim_func([first, last]))
for name in names:
    sch.split(sch.get_loops(name)[0], [None, 16], disable_predication=True)
)"));
  std::vector<bool> blamed;
  for (const Diagnostic& error : script.all("out-of-bounds")) {
    blamed.push_back(script.text(error.origin).starts_with("sch.split"));
    const auto admits_it = [](const Note& note) { return note.message.starts_with("a schedule call brought this in"); };
    EXPECT_NE(blamed.back(), std::any_of(error.notes.begin(), error.notes.end(), admits_it));
    EXPECT_EQ(error.severity, Severity::Error);
  }
  return blamed;
}

TEST(Blame, FindsTheCallForEachOfSeveralFaults) { EXPECT_THAT(blamed_in_chain(12), AllOf(SizeIs(24), Each(true))); }

TEST(Blame, KeepsTheErrorsThatAreTooManyToFollow) {
  const std::vector<bool> blamed = blamed_in_chain(100);
  EXPECT_THAT(blamed, AllOf(SizeIs(200), Contains(false)));
  EXPECT_GE(std::count(blamed.begin(), blamed.end(), true), 8);
}

}  // namespace
}  // namespace heddle::driver
