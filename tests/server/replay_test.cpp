#include <gmock/gmock.h>

#include "analysis/base/text.h"
#include "tests/server/support.h"

namespace heddle::server {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class Replay : public InFolder {
 protected:
  /// Writes a function of `X` and `Y`, each of `shape`, whose statements start on line 9.
  static void define(const std::string& shape, const std::string& body, const std::string& target = "llvm") {
    write("a.py",
          concat("import tvm\nfrom tvm.script import tir as T\n\n@T.prim_func\ndef f(x: T.handle, y: T.handle):\n",
                 "    n = T.int32()\n    X = T.match_buffer(x, ", shape, ")\n    Y = T.match_buffer(y, ", shape, ")",
                 body, "\ntvm.build(f, target=\"", target, "\")\n"));
  }

  Outcome shadow(const std::string& shape, const std::string& body, const std::string& target = "llvm") const {
    define(shape, body, target);
    return heddle("run a.py --shadow");
  }
};

MATCHER_P(Shows, rule, "") {
  *result_listener << arg.out << arg.err;
  return arg.status == 1 && arg.out.ends_with(concat(" result=fault fault=", rule, "\n"));
}

MATCHER(IsClean, "") {
  *result_listener << arg.out << arg.err;
  return arg.status == 0 && arg.out.ends_with(" result=clean\n");
}

TEST_F(Replay, RunsAtTheWitnessUnlessSizesAreSet) {
  define("(n,)", R"(
    for i in range(T.min(n, 5)):
        Y[i] = X[i]
    if n == 12:
        Y[0] = X[n])");
  const Outcome shown = heddle("run a.py --replay");
  EXPECT_EQ(shown.status, 1);
  EXPECT_THAT(shown.out,
              AllOf(HasSubstr("f with n = 12: the out-of-bounds of a.py:12 showed"),
                    EndsWith("\nreplay: kernel=f expected=out-of-bounds result=fault fault=out-of-bounds\n")));
  const Outcome other = heddle("run a.py --replay --set n=3");
  EXPECT_THAT(other, IsClean());
  EXPECT_THAT(other.out, HasSubstr("did not show"));
}

TEST_F(Replay, WritesOutTheLoopsOfTheHost) {
  define("(n, 8)", R"(
    for step in range(100):
        for t in T.thread_binding(8, thread="threadIdx.x"):
            if step == 70:
                Y[0, t // 2] = X[0, t]
            else:
                X[0, t] = Y[0, 7 - t])",
         "cuda");
  EXPECT_THAT(heddle("run a.py --replay"), Shows("data-race"));
}

TEST_F(Replay, KeepsApartTheLaunchesThatShareNoMemory) {
  write("a.py", R"(import tvm
from tvm import te
X = te.placeholder((3, 8), name="X")
Y = te.compute((3, 8), lambda r, c: X[r, c] + 1, name="Y")
s = te.create_schedule(Y.op)
tile = s.cache_read(X, "shared", [Y])
s[tile].compute_at(s[Y], Y.op.axis[0])
for stage in (tile, Y):
    s[stage].bind(stage.op.axis[1], te.thread_axis("threadIdx.x"))
tvm.build(s, [X, Y], "cuda")
)");
  EXPECT_THAT(heddle("run a.py --replay"), Shows("uninitialized-read"));
}

TEST_F(Replay, KeepsAMessageOnOneLineWhateverABufferIsCalled) {
  write("a.py", R"(import tvm
from tvm import te
X = te.placeholder((4,), name="one\ntwo")
Y = te.compute((4,), lambda i: X[i + 1], name="Y")
tvm.lower(te.create_schedule(Y.op), [X, Y])
)");
  EXPECT_THAT(heddle("check a.py --output-format json").out, testing::Not(HasSubstr("one\\ntwo")));
  EXPECT_THAT(heddle("run a.py --replay"), Shows("out-of-bounds"));
}

TEST_F(Replay, TriesDataLargeEnoughToBeClipped) {
  write("a.py", R"(import tvm
from tvm import te
X = te.placeholder((4, 4), name="X")
k = te.reduce_axis((0, 4), name="k")
Sum = te.compute((4,), lambda i: te.sum(X[i, k], axis=k), name="Sum")
Y = te.compute((4,), lambda i: te.min(te.max(Sum[i], -5.0), 5.0), name="Y")
sch = tvm.tir.Schedule(te.create_prim_func([X, Y]))
sch.fuse_reduction_epilogue("Sum", "Y")
)");
  EXPECT_THAT(heddle("run a.py --replay"), Shows("changes-result"));
}

TEST_F(Replay, ShowsAnErrorThoughAnotherScheduleIsNotFollowed) {
  write("a.py", R"(import tvm, zoo
from tvm import te
X = te.placeholder((8,), name="X")
Y = te.compute((8,), lambda i: X[i + 1], name="Y")
zoo.tune(te.create_schedule(Y.op))
tvm.build(te.create_schedule(Y.op), [X, Y])
)");
  EXPECT_THAT(heddle("run a.py --replay"), Shows("out-of-bounds"));
}

TEST_F(Replay, HoldsSharedMemoryOfSymbolicSizeToItsLimit) {
  write("a.py", R"(import tvm
from tvm import te
X = te.placeholder((te.var("n"),), name="X")
Y = te.compute(X.shape, lambda i: X[i] + 1, name="Y")
sch = tvm.tir.Schedule(te.create_prim_func([X, Y]))
(i,) = sch.get_loops("Y")
sch.bind(i, "vthread.x")
sch.compute_at(sch.cache_read("Y", 0, "shared"), i)
)");
  EXPECT_THAT(heddle("run a.py --replay").out, HasSubstr("expected=shared-limit result=fault fault=shared-limit"));
}

TEST_F(Replay, StartsEachThreadFromAFalseIdentity) {
  write("a.py", R"(import tvm
from tvm import te
X = te.placeholder((8,), name="X")
k = te.reduce_axis((0, 8), name="k")
total = te.comm_reducer(lambda a, b: a + b, lambda t: tvm.tir.const(1, t))
Y = te.compute((1,), lambda i: total(X[k], axis=k), name="Y")
s = te.create_schedule(Y.op)
s[Y].bind(k, te.thread_axis("threadIdx.x"))
tvm.build(s, [X, Y], "cuda")
)");
  EXPECT_THAT(heddle("run a.py --replay"), Shows("changes-result"));
}

TEST_F(Replay, SaysWhyAFailedBuildLeavesNothingToRun) {
  define("(32, 16)", R"(
    for t in T.thread_binding(32, thread="threadIdx.x"):
        for lane in T.vectorized(16):
            Y[t, lane] = X[t, lane])",
         "cuda");
  const Outcome done = heddle("run a.py --replay");
  EXPECT_EQ(done.status, 1);
  EXPECT_THAT(done.err, HasSubstr("the vector-width is no fault at run time: TVM cannot write that vector"));
}

TEST_F(Replay, CountsAnOverrunInEachDimension) {
  const Outcome done = shadow("(4, 4)", R"(
    for i, j in T.grid(3, 4):
        Y[i, j] = X[i, j + 1])");
  EXPECT_THAT(done, Shows("out-of-bounds"));
  EXPECT_THAT(done.err, HasSubstr("index 4 is outside dimension 1 of \"X\""));
  EXPECT_THAT(heddle("run a.py").err, AllOf(HasSubstr("nothing was run"), HasSubstr("--replay")));
}

TEST_F(Replay, FindsRacesInEveryKindOfLoop) {
  for (const std::string loop : {"T.parallel(4)", "T.vectorized(4)", "T.thread_binding(4, thread=\"vthread.x\")",
                                 "T.thread_binding(4, thread=\"threadIdx.x\")"}) {
    const auto with = [&](const std::string& store) {
      return shadow("(4, 4)", concat("\n    for i in ", loop, ":\n        for j in range(4):\n            ", store));
    };
    const Outcome raced = with("Y[2, j] = Y[2, j] + X[i, j]");
    EXPECT_THAT(raced, Shows("data-race")) << loop;
    EXPECT_THAT(raced.err, AllOf(HasSubstr("Y[2, 0] is read at "), HasSubstr("Y[2, 0] is written at "))) << loop;
    EXPECT_THAT(with("Y[i, j] = Y[i, j] + X[i, j]"), IsClean()) << loop;
    EXPECT_THAT(with("Y[2, j] = X[1, j]"), IsClean()) << loop;
  }
}

TEST_F(Replay, ShowsWhatTheGpuWouldRefuse) {
  const auto copy = [&](const std::string& axis) {
    return shadow("(128,)", concat("\n    for i in T.thread_binding(128, thread=\"", axis, "\"):\n        Y[i] = X[i]"),
                  "cuda");
  };
  EXPECT_THAT(copy("threadIdx.z"), Shows("launch-limit"));
  EXPECT_THAT(copy("threadIdx.y"), IsClean());
  EXPECT_THAT(shadow("(4,)", "\n    Y[0] = X[0]", "cuda"), Shows("unbound-kernel"));
}

TEST_F(Replay, GoesOnWhereLoweringStops) {
  EXPECT_THAT(shadow("(8,)", R"(
    for b in T.thread_binding(1, thread="blockIdx.x"):
        for i in T.thread_binding(8, thread="threadIdx.x"):
            Y[i] = X[i]
        for i in T.thread_binding(6, thread="threadIdx.x"):
            Y[i] = X[i])",
                     "cuda"),
              Shows("thread-extent-mismatch"));
  EXPECT_THAT(shadow("(8,)", R"(
    for i in T.thread_binding(8, thread="threadIdx.x"):
        if i < 5:
            T.tvm_storage_sync("shared")
            Y[i] = X[i])",
                     "cuda"),
              Shows("divergent-barrier"));
}

TEST_F(Replay, ShowsWhatLanesCannotHandEachOther) {
  const auto rotate = [&](int lanes, int readers) {
    return shadow("(32,)",
                  concat(R"(
    for t in T.thread_binding()",
                         lanes, R"(, thread="threadIdx.x"):
        with T.block("row"):
            W = T.alloc_buffer((32,), scope="warp")
            W[t] = X[t]
            if t < )",
                         readers, R"(:
                Y[t] = W[(t + 1) % 8])"),
                  "cuda");
  };
  EXPECT_THAT(rotate(16, 8), IsClean());
  EXPECT_THAT(rotate(16, 4), Shows("warp-access"));
  EXPECT_THAT(rotate(24, 8), Shows("warp-extent"));
}

TEST_F(Replay, ShowsRegistersThatALaneCannotReach) {
  const auto exchange = [&](const std::string& stored, const std::string& loaded) {
    return shadow("(64,)",
                  concat(R"(
    W = T.decl_buffer((64,), scope="warp")
    t = T.launch_thread("threadIdx.x", 32)
    for i in range(2):
        W[i * 32 + )",
                         stored, "] = X[i * 32 + t]\n    Y[t] = W[", loaded, "]"),
                  "cuda");
  };
  EXPECT_THAT(exchange("t", "63 - t"), IsClean());
  EXPECT_THAT(exchange("(t + 1) % 32", "t"), Shows("warp-access"));
  EXPECT_THAT(exchange("t", "t * 2"), Shows("warp-access"));
}

TEST_F(Replay, LetsVectorLanesReadBeforeTheyStore) {
  const auto shift = [&](const std::string& store) {
    return shadow("(5,)", "\n    for v in T.vectorized(4):\n        " + store);
  };
  EXPECT_THAT(shift("Y[v] = Y[v + 1]"), IsClean());
  EXPECT_THAT(shift("Y[v + 1] = Y[v]"), Shows("data-race"));
}

TEST_F(Replay, EvaluatesBothSidesOfASelect) {
  const auto shift = [&](const std::string& choice) {
    return shadow("(4,)", concat("\n    for i in range(4):\n        Y[i] = T.", choice, "(i > 0, X[i - 1], X[0])"));
  };
  EXPECT_THAT(shift("if_then_else"), IsClean());
  EXPECT_THAT(shift("Select"), Shows("out-of-bounds"));
}

TEST_F(Replay, RunsSharedMemoryOfSymbolicSizeThatNoKernelCanKeep) {
  define("(n,)", R"(
    S = T.decl_buffer((n,), scope="shared")
    for b in T.thread_binding(n, thread="blockIdx.x"):
        S[b] = X[b]
    for b in T.thread_binding(n, thread="blockIdx.x"):
        Y[b] = S[n - 1 - b])",
         "cuda");
  EXPECT_THAT(heddle("run a.py --replay"), Shows("uninitialized-read"));
}

TEST_F(Replay, TriesOtherDataForAFaultBehindABranch) {
  for (const std::string test : {"X[0] > X[1]", "X[0] <= X[1]"}) {
    define("(2,)", concat("\n    L = T.decl_buffer((1,))\n    if ", test, ":\n        L[0] = X[0]\n    Y[0] = L[0]"));
    EXPECT_THAT(heddle("run a.py --replay"), Shows("uninitialized-read")) << test;
  }
}

TEST_F(Replay, SamplesWhatIsTooLargeToRun) {
  const auto large = [&](const std::string& store, const std::string& rows = "T.int64(1048576)") {
    define(concat("(", rows, ", 1024, 1024)"), R"(
    for b in T.thread_binding(1048576, thread="blockIdx.x"):
        for t in T.thread_binding(1024, thread="threadIdx.x"):
            for k in range(1024):
                )" + store,
           "cuda");
    return heddle("run a.py --shadow");
  };
  EXPECT_THAT(large("Y[b, t, k] = X[b + 1, t, k]"), Shows("out-of-bounds"));
  EXPECT_THAT(large("Y[b, t, k] = X[b, t, k]", "1048576"), Shows("index-overflow"));
  EXPECT_THAT(large("Y[b, 0, k] = X[b, t, k]"), Shows("data-race"));
}

TEST_F(Replay, WatchesAPlainRunForWhatCheckCannotKnow) {
  define("(64,)", R"(
    for i in T.parallel(64):
        Y[T.Cast("int32", X[i] > T.float32(0))] = X[i])");
  EXPECT_EQ(heddle("check a.py").status, 0);
  const Outcome done = heddle("run a.py");
  EXPECT_EQ(done.status, 1);
  EXPECT_THAT(done.out, HasSubstr("shadow memory found data-race"));
}

TEST_F(Replay, SaysWhatItCouldNotDo) {
  const Outcome opaque = shadow("(4,)", "\n    Y[0] = T.call_extern(\"float32\", \"mystery\", X[0])");
  EXPECT_EQ(opaque.status, 2);
  EXPECT_THAT(opaque.out, AllOf(HasSubstr("mystery"), EndsWith("shadow: kernel=f result=undecided\n")));
  write("a.py", kScale + "sch.get_block(\"nothing\")\n");
  const Outcome refused = heddle("run a.py --replay");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.out, Not(HasSubstr("result=")));
}

}  // namespace
}  // namespace heddle::server
