// Code actions, completion, signature help and navigation.

#include <gmock/gmock.h>

#include "analysis/base/text.h"
#include "analysis/driver/advice.h"
#include "analysis/ide/actions.h"
#include "analysis/ide/completion.h"
#include "analysis/ide/navigation.h"
#include "analysis/ide/primitives.h"
#include "analysis/ide/signature.h"
#include "analysis/script/tvm/schedule.h"
#include "tests/analysis/ide/marked.h"

namespace heddle::ide {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Words = std::vector<std::string>;

const std::string kTir = R"(import tvm
from tvm.script import tir as T

@T.prim_func
def turn(A: T.Buffer((96, 64), "float32"), B: T.Buffer((64, 96), "float32")):
    for i, j in T.grid(96, 64):
        with T.block("turned"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vj, vi] = A[vi, vj]

sch = tvm.tir.Schedule(turn)
block = sch.get_block("turned")
rows, columns = sch.get_loops(block)
)";

const std::string kTe = R"(import tvm
from tvm import te

X = te.placeholder((96, 20), name="X")
k = te.reduce_axis((0, 20), name="k")
Y = te.compute((96, 20), lambda r, c: X[r, c] + 1, name="Y")
Z = te.compute((96,), lambda r: te.sum(Y[r, k], axis=k), name="Z")
s = te.create_schedule(Z.op)
lanes = te.thread_axis("threadIdx.x")
)";

const std::string kTeSplit = kTe + "outer, inner = s[Z].split(Z.op.axis[0], factor=32)\n";

const std::string kFill = R"(import tvm
from tvm.script import tir as T

@T.prim_func
def clear(C: T.Buffer((32, 32), "float32")):
    F = T.alloc_buffer((16, 16), "float32", scope="wmma.accumulator")
    for i, j in T.grid(16, 16):
        with T.block("zero"):
            vi, vj = T.axis.remap("SS", [i, j])
            F[vi, vj] = T.float32(0)

sch = tvm.tir.Schedule(clear)
i, j = sch.get_loops("zero")
)";

struct Case {
  std::string script;
  Words expected;
};

void expect_each(Words (*feature)(const Opened&), const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    ASSERT_THAT(each.script, HasSubstr("$"));
    const size_t line = each.script.rfind('\n', each.script.find('$')) + 1;
    EXPECT_EQ(feature(Opened(each.script)), each.expected) << each.script.substr(line, 90);
  }
}

// Code actions.

/// For each action, the first line that it changes or adds.
Words fixed_lines(const Opened& opened) {
  Words lines;
  for (const Action& action : actions(opened.file, opened.cursor, opened.cursor)) {
    const Source fixed("a.py", driver::apply_fix(opened.source.text(), action.fix));
    lines.emplace_back(fixed.line(fixed.position(action.fix.edits[0].origin.begin + 1).line));
  }
  return lines;
}

TEST(Actions, WriteTheRightName) {
  expect_each(
      fixed_lines,
      {
          {kTir + "sch.get_block('tu$rnde')\n", {"sch.get_block('turned')"}},
          {kTir + "sch.get_loops(\"w$hat\")\n", {"sch.get_loops(\"turned\")"}},
          {kTir + "sch.unrol$(rows)\n", {"sch.unroll(rows)"}},
          {kTir + "where = 'shard'\nsch.cache_read$(block, 0, where)\n", {"where = 'shared'"}},
          {kTir + "sch.bind(rows, 'threadidx.$x')\nsch.fuse(rows, columns)\n", {"sch.bind(rows, 'threadIdx.x')"}},
          {kTir + "sch.get_s$block('turned')\n", {"sch.get_block('turned')"}},
          {kFill + "sch.tensorize(i, 'wmma_fil$_16x16x16_f32')\n", {"sch.tensorize(i, 'wmma_fill_16x16x16_f32')"}},
          {kTe + "s[Y].compute_inl$in()\n", {"s[Y].compute_inline()"}},
          {kTe + "s[Y].set_scope('lo$cl')\n", {"s[Y].set_scope('local')"}},
          {kTe + "x = te.thread_axis('blockidx.x')\ns[Z].bi$nd(Z.op.axis[0], x)\n",
           {"x = te.thread_axis('blockIdx.x')"}},
      });
}

TEST(Actions, AreWithheldIfTheyBringAnError) {
  expect_each(fixed_lines, {
                               {kFill + "sch.tensorize(j, 'wmma_fil$_16x16x16_f32')\n", {}},
                               {kTir + "_, part = sch.sp$lit(rows, [None, 20])\nsch.split(part, [4, 5])\n",
                                {"_, part = sch.split(rows, [None, 16])", "_, part = sch.split(rows, [None, 12])",
                                 "_, part = sch.split(rows, [None, 8])"}},
                           });
}

TEST(Actions, ChooseFactors) {
  const auto first = [](const Opened& opened) {
    Words lines = fixed_lines(opened);
    lines.resize(1);
    return lines;
  };
  expect_each(
      first,
      {
          {kTir + "sch.sp$lit(rows, factors=[None, 30])\n", {"sch.split(rows, factors=[None, 32])"}},
          {kTir + "sch.sp$lit(rows, [None, 4, 7])\n", {"sch.split(rows, [None, 4, 8])"}},
          {kTir + "N, TILE = 1, 30\nsch.sp$lit(rows, [None, TILE])\n", {"N, TILE = 1, 32"}},
          {kTir + "sch.sp$lit(rows, [2, 32])\n", {"sch.split(rows, [None, 32])"}},
          {kTir + "_, tile = sch.split(rows, [None, 30])\nsch.bloc$kize(tile)\n",
           {"_, tile = sch.split(rows, [None, 32])"}},
          {kTir + "a, b = sch.split(rows, [None, 24])\nsch.bind(a, 'blockIdx.x')\nsch.bi$nd(b, 'threadIdx.x')\n",
           {"a, b = sch.split(rows, [None, 32])"}},
          {kTe + "s[Z].sp$lit(k, nparts=6)\n", {"s[Z].split(k, nparts=5)"}},
          {kTe + "s[Y].ti$le(Y.op.axis[0], Y.op.axis[1], 8, 9)\n", {"s[Y].tile(Y.op.axis[0], Y.op.axis[1], 8, 10)"}},
          {kTe + R"(outer, inner = s[Z].split(Z.op.axis[0], factor=24)
s[Z].bind(outer, te.thread_axis("blockIdx.x"))
s[Z].bind(inner, lanes)
s[Y].set_sc$ope("warp")
s[Y].compute_at(s[Z], outer)
s[Y].bind(Y.op.axis[0], lanes)
tvm.build(s, [X, Z], "cuda")
)",
           {"outer, inner = s[Z].split(Z.op.axis[0], factor=32)"}},
      });
}

TEST(Actions, KeepTheExtentsOfOneThreadAxisEqual) {
  const Opened opened(kTir + R"(tile, row = sch.split(rows, [6, 16])
sch.bind(tile, "blockIdx.x")
sch.bi$nd(row, "threadIdx.x")
copy = sch.cache_read(block, 0, "shared")
sch.compute_at(copy, tile)
_, lane = sch.split(sch.get_loops(copy)[-1], [None, 16])
sch.bind(lane, "threadIdx.x")
)");
  const std::vector<Action> found = actions(opened.file, opened.cursor, opened.cursor);
  ASSERT_THAT(found, Not(IsEmpty()));
  const std::string fixed = driver::apply_fix(opened.source.text(), found[0].fix);
  EXPECT_THAT(fixed, HasSubstr("sch.split(rows, [None, 32])"));
  EXPECT_THAT(fixed, HasSubstr("[-1], [None, 32])"));
}

TEST(Actions, PadAgainstBankConflicts) {
  const Opened opened(kTir + R"(tile, row = sch.split(rows, [None, 32])
sch.bind(tile, "blockIdx.x")
sch.bind(row, "threadIdx.x")
copy = sch.cache_read(block, 0, "shared")
sch.compute_at(copy, tile)
for whole in [sch.fuse(*sch.get_loops(copy)[-2:])]:
    sch.bind(sch.split(whole, [None, 32])[1], "threadIdx.x")  # Last.
tvm.build(sch.mod, target="cuda")
)");
  Diagnostics report = opened.analysis.diagnostics;
  add_fixes(opened.file, report);
  ASSERT_EQ(report.size(), 1);
  ASSERT_EQ(report[0].fixes.size(), 1);
  const Opened fixed(driver::apply_fix(opened.source.text(), report[0].fixes[0]));
  EXPECT_THAT(std::string(fixed.source.text()), HasSubstr("# Last.\nsch.storage_align("));
  EXPECT_THAT(fixed.analysis.diagnostics, IsEmpty());
}

TEST(Actions, FixAllTakesTheSafeOnes) {
  const Opened opened(kTir + R"(sch.split(columns, [None, 30])
sch.bind(rows, "blockidx.x")

@T.prim_func
def fill(A: T.Buffer((8,), "float32")):
    for i in range(8):
        if i < 8:
            A[i] = 0.0
)");
  const std::optional<Fix> fix = fix_all(opened.file, opened.analysis.diagnostics);
  ASSERT_TRUE(fix);
  const Opened fixed(driver::apply_fix(opened.source.text(), fix.value_or(Fix())));
  EXPECT_THAT(std::string(fixed.source.text()), HasSubstr("[None, 30])\nsch.bind(rows, \"blockIdx.x\")"));
  EXPECT_THAT(std::string(fixed.source.text()), HasSubstr("range(8):\n        A[i] = 0.0"));
  EXPECT_FALSE(fix_all(fixed.file, fixed.analysis.diagnostics));
}

// Completion.

Words all_labels(const Opened& opened) {
  Words found;
  for (const Completion& each : complete(opened.file, opened.cursor)) found.push_back(each.label);
  return found;
}

Words labels(const Opened& opened) {
  Words found = all_labels(opened);
  std::erase_if(found, [](const std::string& label) { return label.ends_with('='); });
  return found;
}

TEST(Completion, KnowsTheScheduleAtTheLine) {
  const std::string split = kTir + "top, low = sch.split(rows, [None, 8])\n";
  expect_each(labels,
              {
                  {kTir + "sch.get_block(\"$\nsch.cache_read(block, 0, 'local')\n", {"turned", "root"}},
                  {kTir + "sch.cache_read(block, 0, 'local')\nsch.get_block('A$')\n", {"A_local", "turned", "root"}},
                  {kTir + "sch.compute_inline($", {"block", "\"turned\""}},
                  {split + "sch.unroll($", {"low", "top", "columns"}},
                  {split + "sch.reorder(\n    top,\n    c$", {"low", "columns"}},
                  {split + "sch.compute_at(block, loop=$)", {"low", "top", "columns"}},
                  {kTir + "rows = columns = None\nall = sch.get_loops(block)\nsch.unroll($", {"all[0]", "all[1]"}},
                  {kTir + "other = tvm.tir.Schedule(turn)\nother.unroll($", {}},
                  {kTir + "sch.split(columns, [None, $", {"2", "4", "8", "16", "32", "64"}},
                  {kTir + "n = 16\na, b, c = sch.split(rows, factors=[None, n, $\nprint(a)\n", {"2", "3", "6"}},
                  {kTir + "sch.cache_read('turned', $", {"0"}},
                  {kTir + "def f(s, loop):\n    rows = 0\n    if loop:\n        s.unroll($\nf(sch, columns)\n",
                   {"loop", "columns"}},
                  {kTir + "print(1,\nsch.unroll($", {"columns", "rows"}},
                  {kFill + "sch.tensorize(i, \"$", {"wmma_fill_16x16x16_f32"}},
                  {kFill + "sch.tensorize(j, \"$", {}},
                  {kTeSplit + "s[Z].reorder($", {"inner", "outer", "k", "s[Z].op.reduce_axis[0]"}},
                  {kTeSplit + "s[Z].bind(inner, $", {"lanes"}},
                  {kTeSplit + "s[Y].compute_at($", {"s[Z]"}},
                  {kTeSplit + "s[Y].compute_at(s[Z], $", {"inner", "outer", "k", "s[Z].op.reduce_axis[0]"}},
                  {kTeSplit + "s[Z].split(inner, factor=$", {"2", "4", "8", "16", "32"}},
                  {kTe + "s.cache_read($", {"Z", "Y", "X"}},
              });
  EXPECT_THAT(labels(Opened(kTir + "sch.bind(rows, '$")), Contains("threadIdx.x"));
  EXPECT_THAT(labels(Opened(kTe + "te.thread_axis('$")), Contains("blockIdx.y"));
  EXPECT_THAT(labels(Opened(kTe + "s.cache_write(Z, $")), Contains("\"local\""));
  EXPECT_THAT(labels(Opened(at(kFill, "scope=\"wm$ma"))), Contains("shared.dyn"));
  EXPECT_THAT(all_labels(Opened(kTe + "s[Z].split(k, nparts=2, $")), ElementsAre("factor=", "disable_predication="));
}

TEST(Completion, ReplacesTheWholeWord) {
  const Opened opened(kTir + "sch.bind(rows, 'blo$ck.y')\n");
  EXPECT_EQ(opened.source.text(complete(opened.file, opened.cursor).at(0).edit.origin), "block.y");
}

TEST(Completion, OffersTheMethodsOfTheRelease) {
  const Words old = labels(Opened(kTir + "sch.$"));
  EXPECT_THAT(old, Contains("get_block"));
  EXPECT_THAT(old, Not(Contains("get_sblock")));
  EXPECT_THAT(labels(Opened(kTe + "s[Z].$\nx = 1\n")), Contains("tile"));
  EXPECT_THAT(labels(Opened(kTe + "s.c$")), Contains("create_group"));
  EXPECT_THAT(labels(Opened(kTir + "sch.get_block('none')\nsch.$")), Contains("split"));
  EXPECT_THAT(labels(Opened(kTir + "def unused(it):\n    it.get_loops('a')\n    it.$\n")), Contains("split"));
  EXPECT_EQ(primitives(Owner::Schedule, 25).size(), tvm::schedule_methods().size());
}

TEST(Completion, IsSilentOnWhatIsNotTvms) {
  expect_each(all_labels, {
                              {"sch = object()\nsch.$", {}},
                              {kTir + "tvm.$", {}},
                              {kTir + "def f(sch):\n    sch.$\nf('text')\n", {}},
                              {kTir + "'a b'.split($", {}},
                              {kTir + "print(sch, $", {}},
                              {kTir + "sch.unroll(print($", {}},
                              {kTir + "# sch.$", {}},
                              {kTir + "x = 'sch.$", {}},
                              {kTir + "'''\nsch.$\n'''\n", {}},
                              {kTir + "sch.unroll(rows)$", {}},
                          });
}

// Signature help.

/// The label, and the active parameter.
Words signature(const Opened& opened) {
  const std::optional<Signature> help = signature_help(opened.file, opened.cursor);
  if (!help) return {};
  if (!help->active) return {help->label};
  const Signature::Parameter active = help->parameters[*help->active];
  return {help->label, help->label.substr(active.begin, active.end - active.begin)};
}

TEST(SignatureHelp, MarksTheActiveParameter) {
  const std::string split = "split(loop, factors, preserve_unit_iters=True, disable_predication=False)";
  expect_each(signature,
              {
                  {kTir + "sch.split($", {split, "loop"}},
                  {kTir + "sch.split(rows, [None, 4, $", {split, "factors"}},
                  {kTir + "sch.split(rows, disable_predication=$)", {split, "disable_predication=False"}},
                  {kTir + "sch.split(rows, other=$)", {split}},
                  {kTir + "sch.unroll(sch.fuse(rows, columns, $", {"fuse(*loops, preserve_unit_iters=True)", "*loops"}},
                  {kTir + "def f():\n    sch.bind(rows, 'a, b$\nf()\n", {"bind(loop, thread_axis)", "thread_axis"}},
                  {kTe + "s[Z].bind(k, $", {"bind(ivar, thread_ivar)", "thread_ivar"}},
                  {kTe + "s.cache_write($", {"cache_write(tensor, scope)", "tensor"}},
                  {kTir + "words = 'a b'\nwords.split($", {}},
              });
}

// Navigation.

Words texts(const Opened& opened, const std::vector<Origin>& origins) {
  Words found;
  for (const Origin origin : origins) {
    found.push_back(concat(opened.source.position(origin.begin).line, ":", opened.source.text(origin).substr(0, 17)));
  }
  return found;
}

TEST(Navigation, FindsWhatMadeIt) {
  const std::string made = kTir + "sch.cache_read(block, 0, 'local')\na, b = sch.split(rows, [None, 8])\n";
  expect_each(
      [](const Opened& opened) { return texts(opened, definitions(opened.file, opened.cursor)); },
      {
          {at(kTir, "get_block(\"tur$ned"), {"7:T.block(\"turned\")"}},
          {at(kTir, "get_loops(blo$ck"), {"7:T.block(\"turned\")"}},
          {at(kTir, "row$s"), {"6:i"}},
          {at(kTir, "sch.get_lo$ops"), {}},
          {made + "sch.compute_inline('A_lo$cal')\n", {"14:sch.cache_read(bl"}},
          {made + "sch.unroll($b)\n", {"15:sch.split(rows, ["}},
          {kTir + "sch.cache_read(block, '$A', 'local')\n", {"5:A"}},
          {kTe + "sch = tvm.tir.Schedule(te.create_prim_func([X, Z]))\nsch.get_block('$Y')\n", {"6:te.compute((96, 2"}},
          {kTeSplit + "s[Z].unroll(in$ner)\n", {"10:s[Z].split(Z.op.a"}},
      });
}

TEST(Navigation, FindsReferences) {
  expect_each([](const Opened& opened) { return texts(opened, references(opened.file, opened.cursor, true)); },
              {
                  {at(kTir, "T.block(\"tur$ned") + "sch.get_loops('turned')\nprint('turned')\n",
                   {"7:\"turned\"", "12:block", "12:\"turned\"", "13:block", "14:'turned'"}},
                  {at(kTir, "= $A[") + "sch.cache_read(block, 'A', 'local')\n", {"5:A", "9:A", "14:'A'"}},
                  {at(kTe, "$Y =") + "s[Y].compute_inline()\n", {"6:Y", "6:\"Y\"", "7:Y", "10:Y"}},
              });
}

std::string outline(const std::vector<Symbol>& found) {
  return join(found, ", ", [](const Symbol& symbol) {
    return symbol.name + (symbol.children.empty() ? "" : concat("(", outline(symbol.children), ")"));
  });
}

TEST(Navigation, ListsOnlyTvmsSymbols) {
  const std::string helper = "def stage(s):\n    s.cache_read('turned', 0, 'local')\n";
  EXPECT_EQ(outline(symbols(Opened(helper + kTir + "stage(sch)\n").file)), "turn(turned), sch(A_local)");
  EXPECT_EQ(outline(symbols(Opened(kTeSplit).file)), "Y, Z, s");
  EXPECT_EQ(outline(symbols(Opened(helper).file)), "");
}

// Any input.

void expect_sound(const Opened& opened, uint32_t offset) {
  const size_t size = opened.source.text().size();
  for (const Completion& each : complete(opened.file, offset)) {
    EXPECT_TRUE(each.edit.origin.begin <= offset && offset <= each.edit.origin.end && each.edit.origin.end <= size);
  }
  if (const std::optional<Signature> help = signature_help(opened.file, offset)) {
    for (const Signature::Parameter& parameter : help->parameters) EXPECT_LE(parameter.end, help->label.size());
  }
  for (const Origin origin : references(opened.file, offset, true)) EXPECT_LE(origin.end, size);
}

TEST(Assistance, TakesEveryOffsetAndEveryPrefix) {
  const std::string tir =
      "def f(b):  # \xF0\x9F\xA7\xB5\r\n\tsch.split(sch.get_loops(b)[0], \\\r\n factors=(None, 8))\r\n"
      "f(block); sch.cache_read(f'{\"turned\"}', 0, \"local\"))]).split(*a, **{1: .5";
  const std::string te = "for t in [Y]: s[t].compute_at(s[Z], s[Z].split(k, 4)[0])\ns.rfactor(Z, k)\n";
  for (const auto& [head, tail] : {std::pair(kTir, tir), std::pair(kTe, te)}) {
    const std::string text = head + tail;
    const Opened whole(text);
    for (uint32_t offset = 0; offset <= text.size(); ++offset) {
      if (offset < text.size() && (text[offset] & 0xC0) == 0x80) continue;
      expect_sound(whole, offset);
      if (offset < head.size() && offset % 16 != 0) continue;
      const Opened prefix(text.substr(0, offset));
      expect_sound(prefix, offset);
      for (const Symbol& symbol : symbols(prefix.file)) EXPECT_LE(symbol.origin.end, offset);
    }
  }
}

}  // namespace
}  // namespace heddle::ide
