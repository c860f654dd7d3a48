#include <gmock/gmock.h>

#include "analysis/base/text.h"
#include "server/config.h"
#include "server/script.h"
#include "tests/server/support.h"

namespace heddle::server {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kOneProved = "1 schedule proved, 0 faulty, 0 only partly checked\n";

/// `kScale` without its schedule.
std::string program() { return kScale.substr(0, kScale.find("sch = ")); }

/// Its split is on line 3.
constexpr const char* kTile = R"(def tile(sch, block, width):
    i = sch.get_loops(sch.get_block(block))[-1]
    return sch.split(i, [None, width])
)";

class Importing : public InFolder {
 protected:
  /// Checks a script that splits by the `WIDTH` which `lines` give it.
  std::string with_width(const std::string& path, const std::string& lines) const {
    write(path, concat(lines, "\n", kScale, "sch.split(sch.get_loops(sch.get_block('double'))[0], [None, WIDTH])\n",
                       "assert WIDTH == 8\n"));
    return heddle("check --hints --ignore tail-guard " + path).out;
  }
};

TEST_F(Importing, FindsSiblingsAndPackages) {
  write("app/sizes.py", "WIDTH = 8\n_HIDDEN = 1\n");
  write("app/listed.py", "__all__ = ['WIDTH']\nWIDTH = 8\nother = 0\n");
  write("app/pkg/__init__.py", "from .deep.leaf import WIDTH\n");
  write("app/pkg/base.py", "HALF = 4\n");
  write("app/pkg/deep/__init__.py", "");
  write("app/pkg/deep/leaf.py", "from .. import base\nWIDTH = 2 * base.HALF\n");
  write("app/loose/part.py", "WIDTH = 8\n");
  for (const char* lines : {
           "from sizes import WIDTH",
           "import sizes as s; WIDTH = s.WIDTH",
           "_HIDDEN = 2\nfrom sizes import *\nassert _HIDDEN == 2",
           "other = 1\nfrom listed import *\nassert other == 1",
           "from pkg import WIDTH",
           "import pkg.deep.leaf; WIDTH = pkg.deep.leaf.WIDTH",
           "import loose.part; WIDTH = loose.part.WIDTH",
           "from loose import part; WIDTH = part.WIDTH",
           "from .sizes import WIDTH",
           "import importlib; WIDTH = importlib.import_module('pkg.' + 'deep.leaf').WIDTH",
           "from importlib import import_module; WIDTH = 2 * import_module('.base', package='pkg').HALF",
           "try:\n    from sizes import WIDTH\nexcept ImportError:\n    raise",
       }) {
    EXPECT_THAT(with_width("app/main.py", lines), EndsWith(kOneProved)) << lines;
  }
  EXPECT_THAT(with_width("app/pkg/deep/user.py", "from pkg.base import HALF; WIDTH = 2 * HALF"), EndsWith(kOneProved));
  EXPECT_THAT(with_width("app/main.py", "from absent import WIDTH"), HasSubstr("1 only partly checked"));
}

TEST_F(Importing, FollowsEditsOfTheSearchPathAndTheConfiguredRoots) {
  write("lib/sizes.py", "WIDTH = 8\n");
  for (const char* edit : {
           "sys.path.append(os.path.join(os.path.dirname(__file__), '..', 'lib'))",
           "sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + '/lib')",
           "sys.path.append(str(Path(__file__).resolve().parent.parent / 'lib'))",
           "sys.path.extend([Path(__file__).parents[1].joinpath('lib').as_posix()])",
           "sys.path.append(sys.path[0] + '/../lib')",
           "sys.path = ['../lib'] + sys.path",
           "sys.path[:0] = ['../lib']",
           "sys.path.append('lib')",
           "sys.path.append(os.path.dirname(os.getcwd()) + '/lib')",
           "sys.path.append(str(Path.cwd().parent / 'lib'))",
           "sys.path.append(os.path.dirname(sys.argv[0]) + '/../lib')",
           "sys.path += [os.path.join(os.pardir, 'lib')]",
           "if '../lib' not in sys.path:\n    sys.path.append('../lib')",
       }) {
    const std::string lines = concat("import os, sys\nfrom pathlib import Path\n", edit, "\nfrom sizes import WIDTH");
    EXPECT_THAT(with_width("app/main.py", lines), EndsWith(kOneProved)) << edit;
  }
  EXPECT_THAT(with_width("app/main.py", "from sizes import WIDTH"), Not(EndsWith(kOneProved)));
  write("heddle.toml", "src = ['lib']\n");
  EXPECT_THAT(with_width("app/main.py", "from sizes import WIDTH"), EndsWith(kOneProved));
  write("app/sizes.py", "WIDTH = 4\n");
  EXPECT_THAT(with_width("app/main.py", "from sizes import WIDTH"), HasSubstr("assertion-failed"));
  EXPECT_THAT(with_width("app/main.py", "import sys; sys.path.insert(0, '../lib')\nfrom sizes import WIDTH"),
              EndsWith(kOneProved));
}

TEST_F(Importing, DoubtsWhatAnUnknownFolderMayHide) {
  write("sizes.py", "WIDTH = 0\n");
  write("kit/__init__.py", "WIDTH = 0\n");
  for (const char* lines : {
           "sys.path.insert(0, os.environ['LIB'])\nfrom sizes import WIDTH",
           "sys.path[:0] = [os.environ['LIB'] + '/python']\nimport kit\nWIDTH = kit.WIDTH",
           "sys.path = [os.environ['LIB']] + sys.path\nfrom sizes import *",
       }) {
    EXPECT_THAT(with_width("main.py", concat("import os, sys\n", lines)),
                testing::AllOf(HasSubstr("may come from an unknown folder"), HasSubstr("0 errors")))
        << lines;
  }
}

TEST_F(Importing, ReadsWhatMayBeHiddenIfNoErrorFollows) {
  write("sizes.py", "WIDTH = 8\n");
  EXPECT_THAT(with_width("main.py", "import os, sys\nsys.path.insert(0, os.environ['LIB'])\nfrom sizes import WIDTH"),
              testing::AllOf(HasSubstr("is not searched"), EndsWith(kOneProved)));
}

TEST_F(Importing, TrustsWhatAnUnknownFolderCannotHide) {
  write("app/__init__.py", "");
  write("app/sizes.py", "WIDTH = 8\n");
  write("kit/__init__.py", "");
  write("kit/part.py", "WIDTH = 8\n");
  for (const char* lines : {
           "sys.path.append(os.environ['LIB'])\nfrom sizes import WIDTH",
           "sys.path.insert(1, os.environ['LIB'])\nfrom sizes import WIDTH",
           "import kit\nsys.path.insert(0, os.environ['LIB'])\nfrom kit.part import WIDTH",
           "sys.path.insert(0, os.environ['LIB'])\nfrom .sizes import WIDTH",
           "sys.path.insert(0, os.environ['LIB'])\nfrom app.sizes import WIDTH",
           "sys.path.insert(0, os.environ['LIB'])\nsys.path.insert(0, '../kit')\nfrom part import WIDTH",
           "lib = os.environ['LIB']  # heddle: assume lib='/opt'\nsys.path.insert(0, lib)\nfrom sizes import WIDTH",
       }) {
    EXPECT_THAT(with_width("app/main.py", concat("import os, sys\n", lines)), EndsWith(kOneProved)) << lines;
  }
}

TEST_F(Importing, RunsEachModuleOnceAlsoInACircle) {
  write("pkg/__init__.py", "");
  write("pkg/count.py", "runs = []\n");
  write("pkg/a.py", "from . import count\ncount.runs.append(4)\nfrom . import b\nimport pkg.main\n");
  write("pkg/b.py", "import pkg.a\nfrom pkg.count import runs\nruns.append(4)\n");
  EXPECT_THAT(with_width("pkg/main.py", "import pkg.a, b\nfrom .count import runs\nWIDTH = sum(runs)"),
              EndsWith(kOneProved));
}

TEST_F(Importing, ReportsNoErrorForWhereItEntersACircleOfStars) {
  write("pkg/__init__.py", "from .small import *\nfrom .large import *\n");
  write("pkg/base.py", "N = 8\n");
  write("pkg/small.py", "import tvm\nfrom .base import N\nTILE = N\n");
  write("pkg/large.py", "from .small import *\nLARGE = TILE * 2\n");
  EXPECT_EQ(heddle("check").status, 0);
}

TEST_F(Importing, SaysWhatIsDoneToAScheduleThatItCannotFind) {
  for (const char* call : {"s[B].split(i, factor=4)", "s.bind(i, 'threadIdx.x')", "s[B].unroll(i)",
                           "Pool().map(lambda n: tvm.build(n), [1])"}) {
    write("a.py", concat("import tvm\nfrom absent import s, B, i, Pool\n", call, "\n"));
    EXPECT_THAT(heddle("check --hints").out, HasSubstr("hint[not-analyzed]")) << call;
  }
  write("a.py", "import tvm\nfrom absent import s, i\ns.split(','); s.bind(i); s.map(lambda n: n)\n");
  EXPECT_THAT(heddle("check --hints").out, Not(HasSubstr("hint[")));
}

TEST_F(Importing, KeepsItsOwnModelOfKnownPackages) {
  for (const char* path : {"tvm/__init__.py", "tvm/script.py", "math.py", "numpy.py"}) write(path, "assert False\n");
  EXPECT_THAT(with_width("main.py", "import math, numpy; WIDTH = math.isqrt(64)"), EndsWith(kOneProved));
  EXPECT_THAT(with_width("tvm/inner.py", "from . import script; WIDTH = 8"), EndsWith(kOneProved));
}

TEST_F(Importing, FindsTheProjectsPackagesFromAnyOfItsFolders) {
  write("project/python/kit/__init__.py", "WIDTH = 8\n");
  write("project/study/sizes.py", "WIDTH = 8\n");
  write("project/stray.py", "WIDTH = 8\n");
  EXPECT_THAT(with_width("project/study/a/main.py", "from kit import WIDTH"), EndsWith(kOneProved));
  EXPECT_THAT(with_width("project/study/a/main.py", "from study.sizes import WIDTH"), EndsWith(kOneProved));
  EXPECT_THAT(with_width("project/study/a/main.py", "from stray import WIDTH"), HasSubstr("1 only partly checked"));
}

TEST_F(Importing, FillsALongTableOfAnImport) {
  write("tasks.py", "table = {}\nfor i in range(60000): table[i] = [i % 9]\nWIDTH = table[8][0]\n");
  EXPECT_THAT(with_width("main.py", "from tasks import WIDTH"), EndsWith(kOneProved));
}

TEST_F(Importing, CutsShortTheIdleLoopsOfACostlyImport) {
  std::string loops = "table = {}\n";
  for (int i = 0; i < 60; ++i) loops += "for i in range(10**6): table[i] = [i]\n";
  write("tasks.py", loops + "WIDTH = 8\n");
  EXPECT_THAT(with_width("main.py", "from tasks import WIDTH"), EndsWith(kOneProved));
}

TEST_F(Importing, ReportsNoErrorForANameThatAModuleMayHave) {
  write("filled.py", "import native\nnative.init_api('sizes', __name__)\n");
  write("patched.py", "import sys\nsetattr(sys.modules[__name__], 'WIDTH', 8)\n");
  write("empty.py", "");
  EXPECT_THAT(with_width("main.py", "from filled import *"), HasSubstr("0 errors"));
  EXPECT_THAT(with_width("main.py", "from patched import *"), HasSubstr("0 errors"));
  EXPECT_THAT(with_width("main.py", "from empty import *"), HasSubstr("NameError"));
}

TEST_F(Importing, SaysWherePythonWouldProbablyStop) {
  constexpr const char* kStops = "Python would probably stop";
  write("sizes.py", "WIDTH = 8\n");
  EXPECT_THAT(
      with_width("main.py", "from sizes import WIDTH, unused"),
      testing::AllOf(HasSubstr(R"("sizes" does not define "unused")"), HasSubstr(kStops), HasSubstr("0 errors")));
  EXPECT_THAT(with_width("main.py", "try: from sizes import WIDTH, unused\nexcept ImportError: pass"),
              Not(HasSubstr(kStops)));
  for (const char* text : {"from absent import *", "def __getattr__(name): return 8", "globals().update(WIDTH=8)",
                           "exec('WIDTH = 8')", "__path__ = ['..']", "from main import later\nWIDTH = 8"}) {
    write("sizes.py", text);
    EXPECT_THAT(with_width("main.py", "from sizes import WIDTH"),
                testing::AllOf(Not(HasSubstr(kStops)), HasSubstr("0 errors")))
        << text;
  }
}

TEST_F(Importing, LeavesAModulesOwnProgramsAndTestsToItsOwnCheck) {
  write("lib.py", kScale + R"(WIDTH = 8
tvm.build(sch.mod, target="cuda")
def test_fails():
    tvm.tir.Schedule(scale).get_block("none")
def uncalled():
    tvm.tir.Schedule(scale).get_block("none")
if __name__ == "__main__":
    uncalled()
)");
  EXPECT_THAT(with_width("main.py", "from lib import *"), EndsWith(concat("0 hints in 1 file\n", kOneProved)));
  EXPECT_EQ(heddle("check lib.py").status, 1);
}

TEST_F(Importing, ReportsAFaultAtTheCallThatLedToIt) {
  write("lib/steps.py", kTile);
  write("main.py", kScale + "from lib.steps import tile\ntile(sch, 'double', 8)\ntile(sch, 'doubel', 2)\n");
  const Outcome text = heddle("check main.py");
  EXPECT_EQ(text.status, 1);
  EXPECT_THAT(text.out, HasSubstr("--> main.py:19:1\n19 | tile(sch, 'doubel', 2)\n"));
  EXPECT_THAT(text.out, HasSubstr("note: it arises in imported code (lib/steps.py:2)\n"));
  const std::string json = heddle("check --output-format json main.py").out;
  EXPECT_THAT(json, HasSubstr(R"("path":"lib/steps.py","start":{"line":2,)"));
  EXPECT_THAT(json, HasSubstr(R"("edits":[{"replacement":"double","start":{"line":19,"column":12})"));
  EXPECT_THAT(heddle("show main.py:18").out, HasSubstr("after step 1 of 1, split (lib/steps.py:3)"));
}

TEST_F(Importing, BlamesTheRightOneOfTwoCallsOfAHelper) {
  write("steps.py", "def bind(sch, loop, axis):\n    sch.bind(loop, axis)\n");
  write("main.py", kScale + R"(from steps import bind
outer, inner = sch.split(sch.get_loops(sch.get_block("double"))[0], [None, 2048])
bind(sch, inner, "threadIdx.x")
bind(sch, outer, "blockIdx.x")
tvm.build(sch.mod, target="cuda")
)");
  EXPECT_THAT(heddle("check --output-format concise main.py").out, HasSubstr("main.py:19:1: error[launch-limit]"));
}

TEST_F(Importing, ChecksAndRunsAnImportedProgramWhereItIsUsed) {
  std::string overrun = program();
  overrun.replace(overrun.find("X[v]"), 4, "X[v + 1]");
  write("kernels.py", overrun);
  write("main.py", "from kernels import *\n\nsch = tvm.tir.Schedule(scale)\n");
  EXPECT_THAT(heddle("check --output-format concise main.py").out, HasSubstr("main.py:3:7: error[out-of-bounds]"));
  const Outcome replay = heddle("run --replay main.py");
  EXPECT_THAT(replay.out, HasSubstr("fault=out-of-bounds"));
  EXPECT_THAT(replay.err, Not(HasSubstr("--> kernels.py")));
  EXPECT_THAT(replay.err, HasSubstr("this is what happens when scale runs"));
}

TEST_F(Importing, GoesOnWithAScheduleInAFileThatNeverNamesTvm) {
  write("base.py", kScale);
  write("main.py", "from base import sch\n" + kBind);
  EXPECT_THAT(heddle("check main.py").out, EndsWith(kOneProved));
  EXPECT_EQ(heddle("run --device sim --set n=70 main.py").status, 0);
  write("other.py", "import base\nprint(1 / 0)\n");
  EXPECT_THAT(heddle("check other.py").out, HasSubstr("0 errors"));
}

TEST_F(Importing, SaysWhyAnImportIsNotFollowed) {
  for (int i = 0; i < 40; ++i) write(concat("m", i, ".py"), concat("from m", i + 1, " import *\n"));
  write("endless.py", "WIDTH = 4\ndef f():\n    f()\nf()\n");
  write("broken.py", "WIDTH = 8\nx = (\n");
  write("bytes.py", "WIDTH = 4  # \xff\n");
  for (const auto& [name, why] :
       {std::pair("m0", "imports nest more than 32 deep"), std::pair("endless", "importing \"endless\" passes a limit"),
        std::pair("broken", "\"broken.py\" has a syntax error"), std::pair("bytes", "\"bytes.py\" is not read")}) {
    const std::string report = with_width("main.py", concat("from ", name, " import *"));
    EXPECT_THAT(report, HasSubstr(why));
    EXPECT_THAT(report, HasSubstr("0 errors"));
  }
}

TEST_F(Importing, KnowsWhenItsResultIsOutOfDate) {
  write("sizes.py", "WIDTH = 8\n");
  write("main.py", "import sizes, absent\n" + kScale);
  const driver::Analysis analysis = Script::load("main.py").analyze(options_for("main.py", {}, {}));
  EXPECT_TRUE(analysis.imports.is_current(read_import));
  write("absent.py", "");
  EXPECT_FALSE(analysis.imports.is_current(read_import));
  std::filesystem::remove("absent.py");
  write("sizes.py", "WIDTH = 4\n");
  EXPECT_FALSE(analysis.imports.is_current(read_import));
}

}  // namespace
}  // namespace heddle::server
