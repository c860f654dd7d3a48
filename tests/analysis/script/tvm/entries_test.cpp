#include "analysis/base/text.h"
#include "tests/analysis/script/tvm/script.h"

namespace heddle::tvm {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Entries, AreTheModuleTheTestsAndUncalledMakers) {
  const Replay replay = check_schedule(R"(
def start():
    return tvm.tir.Schedule(scale)
def tiled(factor=4):
    sch = start()
    sch.split(sch.get_loops("shift")[1], [None, factor])
def unrelated(pattern):
    import re
    return re.compile(pattern)[missing]
def called():
    tvm.build(scale)
def test_nothing():
    pass
if __name__ == "__main__":
    called()
)");
  EXPECT_THAT(statuses(replay), ElementsAre("<module> complete", "test_nothing complete", "tiled complete"));
  EXPECT_EQ(replay.entries[2].steps, 1);
}

TEST(Entries, TheModuleGetsOtherArgumentsOnlyIfItsDefaultsMakeNoSchedule) {
  const auto steps = [](const std::string& options, const std::string& test, const std::string& calls) {
    const std::string text = concat("import argparse\np = argparse.ArgumentParser()\n", options, "\nif ", test,
                                    ":\n  sch = tvm.tir.Schedule(scale)\n  i, j = sch.get_loops('shift')\n  ", calls);
    return check_schedule(text).entries[0].steps;
  };
  const std::string go = "p.add_argument('--go', action='store_true')\n";
  const std::string parse = "a = p.parse_args()";
  const std::string other = parse + "  # expect: one-configuration ";
  EXPECT_EQ(steps(go + other + "--go", "a.go", "sch.reorder(j, i)"), 1);
  EXPECT_EQ(steps("s = p.add_subparsers(dest='do')\ns.add_parser('list')\ns.add_parser('tile')\n" + other + "tile",
                  "a.do == 'tile'", "sch.reorder(j, i)"),
            1);
  EXPECT_EQ(steps("p.add_argument('--n', type=int)\n" + go + other + "--go", "a.go",
                  "sch.split(j, [None, a.n])  # expect: not-analyzed no default"),
            0);
  EXPECT_EQ(steps(go + parse, "True", "if a.go: sch.reorder(j, i)"), 0);
  EXPECT_EQ(steps(go + parse, "a.go", "sch.reorder(j, i)\n  raise ValueError()"), 0);
  EXPECT_EQ(
      steps(
          "g = p.add_mutually_exclusive_group()\nfor x in '-x', '-y': g.add_argument(x, action='store_true')\n" + parse,
          "a.x and a.y", "sch.reorder(j, i)"),
      0);
}

TEST(Entries, ATestOfTvmItselfIsNotRefuted) {
  const Replay replay = check_schedule(R"(
from tvm.script import relax as R
def test_folding():
    made = tvm.tir.const(1, "int32").astype("float32")
    assert made.dtype == "int32"  # expect: not-analyzed about TVM itself
def test_extent():
    sch = tvm.tir.Schedule(scale)
    assert sch.get(sch.get_loops("shift")[1]).extent == 5  # expect: assertion-failed
def test_python():
    assert len([1]) == 2  # expect: assertion-failed
def test_identity():
    assert tvm.tir.Schedule is tvm.tir.Schedule and tvm.tir.Schedule is not tvm.build
@R.function
def graph():
    return tvm.build(tvm.tir.max(1))
)");
  EXPECT_THAT(statuses(replay), ElementsAre("<module> complete", "test_folding partial", "test_extent raises",
                                            "test_python raises", "test_identity complete"));
  EXPECT_EQ(replay.entries[4].assertions.held, 1);
}

TEST(Entries, AreFoundByNormalizedNames) {
  const Replay replay = check_schedule(
      "def \uFB01rst():\n  return tvm.tir.Schedule(scale)\n"
      "def second():\n  \uFB01rst().work_on('main')\n  tvm.build(scale)\n");
  EXPECT_THAT(statuses(replay), ElementsAre("<module> complete", "second complete"));
}

TEST(Entries, AssumptionsAndAttributesHaveNormalizedNames) {
  check_schedule(
      "# heddle: assume \u00B5=4\ndef f(\u00B5):\n  s = tvm.tir.Schedule(scale)\n"
      "  s.split(s.get_loops('shift')[0], [2, \u00B5])\n"
      "class K:\n  def __init__(self): self.\u00B5 = 0\n  def tune(self): self.\u00B5 = 4\n  def go(self):\n"
      "    s = tvm.tir.Schedule(scale)\n"
      "    s.split(s.get_loops('shift')[0], [None, self.\u00B5])  # expect: not-analyzed has no value\n");
}

TEST(Entries, ATestRunsOncePerParameterSet) {
  const Replay replay = check_schedule(R"(
block = tvm.testing.parameter(by_dict={"first": "double", "second": "shift"})
@pytest.fixture
def sch():
    return tvm.tir.Schedule(scale)
@pytest.mark.parametrize("factor, extent", [(4, 3), (6, 2)])
def test_split(sch, block, factor, extent):
    outer, _ = sch.split(sch.get_loops(block)[1], [None, factor])
    assert sch.get(outer).extent == extent
@pytest.mark.xfail
def test_later():  # expect: not-analyzed marked
    assert False
)");
  EXPECT_THAT(statuses(replay),
              ElementsAre("<module> complete", "test_split[first-4-3] complete", "test_split[first-6-2] complete",
                          "test_split[second-4-3] complete", "test_split[second-6-2] complete", "test_later partial"));
  EXPECT_EQ(replay.entries[4].assertions.held, 1);
}

TEST(Entries, ATestCaseIsSetUpAndItsAssertionsCount) {
  const Replay replay = check_schedule(R"(
import unittest
class Splits(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.factors = [4]
    def setUp(self):
        super().setUp()
        self.sch = tvm.tir.Schedule(scale)
    def split(self, factor):
        return self.sch.split(self.sch.get_loops("shift")[1], [None, factor])
    def test_b(self):
        self.assertEqual(self.factors, [4, 2])
        self.assertIsNone(None, "message")
        self.assertLess(2, 1)  # expect: assertion-failed it is given 2 and 1
    def testA(self):
        with self.subTest(factor=4):
            self.assertEqual(self.sch.get(self.split(self.factors[0])[0]).extent, 3)
        self.assertAlmostEqual(1, self.factors)
        self.factors.append(2)
        self.assertIn(2, self.factors)
    def test_c(self):
        with self.assertRaisesRegex(tvm.TVMError, "any", msg="message"):
            self.split(0)
        self.assertRaises(tvm.TVMError, self.split, factor=0)
        with self.assertRaises(tvm.TVMError):  # expect: assertion-failed nothing here raises
            self.split(2)
    @unittest.expectedFailure
    def test_d(self):  # expect: not-analyzed marked
        self.fail()
    @unittest.skipUnless(False, "why")
    def test_e(self):  # expect: not-analyzed marked
        self.fail()
    def test_f(self):
        self.skipTest("why")
        self.fail()
)");
  EXPECT_THAT(statuses(replay), ElementsAre("<module> complete", "testA complete", "test_b raises", "test_c raises",
                                            "test_d partial", "test_e partial", "test_f complete"));
  for (const size_t entry : {1, 2, 3}) EXPECT_EQ(replay.entries[entry].assertions.held, 2) << entry;
}

TEST(Entries, ATestCaseIsTornDown) {
  const Replay replay = check_schedule(R"(
import unittest
held = []
class First(unittest.TestCase):
    @classmethod
    def setUpClass(cls): held.append("class")
    @classmethod
    def tearDownClass(cls): held.pop()
    def setUp(self): held.append("test")
    def tearDown(self): held.pop()
    def test_a(self): self.skipTest("not now")
    def test_b(self): self.assertEqual(held, ["class", "test"])
class Second(unittest.TestCase):
    def test_c(self): self.assertEqual(held, [])
class Run(unittest.TestCase):
    size = 0
    def run(self, result=None):
        self.size = 4
        return super().run(result)
    def test_d(self): self.assertEqual(self.size, 4)
)");
  EXPECT_EQ(std::count_if(replay.entries.begin(), replay.entries.end(),
                          [](const Entry& entry) { return entry.assertions.held == 1; }),
            2);
}

TEST(Entries, ATestCaseThatMayRunOtherwiseCausesNoError) {
  check_schedule(R"(
import unittest
from unittest import mock
class Base(unittest.TestCase):
    size = None
    def test_size(self):
        self.assertEqual(self.size, 4)
class Derived(Base):
    size = 4
    @mock.patch("__main__.Derived.size", 8)
    def test_patched(self):
        self.assertEqual(self.size, 8)
    def test_guarded(self):
        if mock.anything():
            return
        self.fail()
class Mixed(mock.Unknown, unittest.TestCase):
    size = None
    def test_size(self):
        self.assertEqual(self.size, 4)
class Fixed(unittest.TestCase):
    size = None
    @pytest.fixture(autouse=True)
    def prepare(self):
        self.size = 4
    def test_size(self):
        self.assertEqual(self.size, 4)
)");
}

TEST(Entries, ArgumentsAreAssumedOrDefaultOrSymbolic) {
  const Replay replay = check(concat(kImports, R"(
# heddle: assume cols=2 * 8, dtype="int8", depth=1  # expect: invalid-assumption no parameter "depth"
def make(rows, cols, dtype="float32", planes=3):
    @T.prim_func
    def f(A: T.Buffer((planes, rows, cols), dtype)):
        A[0, 0, 0] = 1
)"));
  const ir::Buffer buffer = replay.entries.at(1).subjects.at(0).history.initial.functions[0].params[0].buffer;
  EXPECT_EQ(concat(join(buffer->shape, " "), " ", buffer->type), "3 rows 16 int8");
}

TEST(Entries, AParameterTakenForASizeCausesNoError) {
  const Replay replay = check_schedule(R"(
def by_name(name):
    tvm.tir.Schedule(scale).compute_inline(name)  # expect: not-analyzed heddle: assume name=
def by_factor(factor):
    sch = tvm.tir.Schedule(scale)
    sch.split(sch.get_loops("shift")[0], [2, factor])  # expect: not-analyzed "factor" has no value
)");
  EXPECT_THAT(statuses(replay), ElementsAre("<module> complete", "by_name partial", "by_factor partial"));
}

TEST(Entries, AssertionsAreCounted) {
  const Replay replay = check_schedule(R"(
import numpy
def test_same():
    a, b = tvm.tir.Schedule(scale), tvm.tir.Schedule(scale)
    a.compute_inline("double")
    b.reverse_compute_inline("shift")
    tvm.ir.assert_structural_equal(a.mod, b.mod)
    assert not tvm.ir.structural_equal(a.mod["main"], scale)
    assert numpy.allclose(1, 2)
    assert "for" in a.mod.script()
def test_different():
    sch = tvm.tir.Schedule(scale)
    sch.compute_inline("double")
    tvm.ir.assert_structural_equal(sch.mod["main"], scale)  # expect: assertion-failed the programs differ
def test_false():
    assert len(tvm.tir.Schedule(scale).get_loops("shift")) == 3, "three"  # expect: assertion-failed three
def test_no_error():
    sch = tvm.tir.Schedule(scale)
    with pytest.raises(tvm.tir.ScheduleError):  # expect: assertion-failed nothing here raises ScheduleError
        sch.compute_inline("double")
def test_unseen_error():
    with pytest.raises(tvm.TVMError):
        tvm.build(scale, target="cuda")
)");
  std::vector<std::string> counts;
  for (const Entry& entry : replay.entries) {
    counts.push_back(concat(entry.assertions.held, entry.assertions.failed, entry.assertions.undecided));
  }
  EXPECT_THAT(counts, ElementsAre("000", "201", "010", "010", "010", "001"));
  EXPECT_THAT(replay.entries.back().subjects, IsEmpty());
}

TEST(Entries, AFalseEqualityShowsTheLinesThatDifferInMoreThanNames) {
  const Replay replay = check_schedule(R"(
def other(first, second):
    @T.prim_func
    def scale(P: T.Buffer((8, 12), "float32"), R: T.Buffer((8, 12), "float32")):
        Q = T.alloc_buffer((8, 12), "float32")
        for i, j in T.grid(8, 12):
            with T.block("twice"):
                u, v = T.axis.remap("SS", [i, j])
                Q[u, v] = P[u, v] * first
        for i, j in T.grid(8, 12):
            with T.block("more"):
                u, v = T.axis.remap("SS", [i, j])
                R[u, v] = [P, Q][second][u, v] + 1.0
    return scale
tvm.ir.assert_structural_equal(scale, other(3.0, 1))  # expect: assertion-failed
tvm.ir.assert_structural_equal(scale, other(2.0, 0))  # expect: assertion-failed
assert tvm.ir.structural_hash(scale) == tvm.ir.structural_hash(other(2.0, 1))
assert tvm.ir.structural_hash(scale) != tvm.ir.structural_hash(other(3.0, 1))
)");
  const auto note = [](const char* start) { return testing::Field(&Note::message, testing::StartsWith(start)); };
  ASSERT_EQ(replay.diagnostics.size(), 2U);
  EXPECT_THAT(replay.diagnostics[0].notes, ElementsAre(note("the first"), note("- Y[r, c] = X[r, c] * T.float32(2"),
                                                       note("+ Q[u, v] = P[u, v] * T.float32(3")));
  EXPECT_THAT(replay.diagnostics[1].notes, testing::Contains(note("+ R[u, v] = P[u, v]")));
  EXPECT_EQ(replay.entries[0].assertions.held, 2);
}

TEST(Entries, WhatTvmChecksBesideSchedulesMayRaise) {
  const Replay replay = check_schedule("with pytest.raises(ValueError):\n    tvm.target.Target('nonsense')\n");
  EXPECT_EQ(replay.entries[0].assertions.undecided, 1);
}

TEST(Entries, TheVersionIsKnownAsFarAsItIsSet) {
  const std::string text = R"(import tvm
v = tvm.__version__
assert tuple(map(int, v.split(".")[:2])) == (0, 19)
assert v.startswith(("0.2", "0.19")) and not v.startswith("0.1.")
assert "0.18.0" < v < "0.20" and v != "0.19"
assert v == "0.19.dev0"
assert v.startswith("0.19.1")
assert "dev" in v
assert v.split(".")[2] == "1"
)";
  EXPECT_EQ(check(text, 19).entries[0].assertions.held, 3);
  EXPECT_EQ(check(text).entries[0].assertions.held, 0);
}

TEST(Entries, PythonErrorsCountOnlyBesideTvm) {
  EXPECT_THAT(statuses(check("import tvm\n[1][2]  # expect: python-error IndexError\n")),
              ElementsAre("<module> raises"));
  EXPECT_THAT(statuses(check("import tvm, sys\nsys.exit(1)\n")), ElementsAre("<module> complete"));
  EXPECT_THAT(check("[1][2]  # not tvm\nx = = 1  # expect: syntax-error\n").entries, IsEmpty());
}

TEST(Entries, AModuleThatStopsCausesNoCascade) {
  const Replay replay = check(R"(
import tvm
def test_size():
    assert SIZE == 4
1 // 0  # expect: python-error ZeroDivisionError
SIZE = 4
)");
  EXPECT_FALSE(replay.entries.at(1).has_errors);
}

TEST(Entries, ALimitLeavesTheEntryPartial) {
  arith::Prover prover;
  const Source source("", concat(kImports, kScale, "while True:\n  tvm.tir.Schedule(scale)\n"));
  const Replay result = replay(source, {}, prover);
  EXPECT_THAT(statuses(result), ElementsAre("<module> partial"));
  ASSERT_EQ(result.diagnostics.size(), 1);
  EXPECT_THAT(result.diagnostics[0].message, testing::HasSubstr("schedules"));
}

}  // namespace
}  // namespace heddle::tvm

#include <algorithm>
