// The rules on scripts, names and handles.

#include <array>

#include "analysis/rules/pages/pages.h"

namespace heddle::rules {
namespace {

using enum Severity;

// clang-format off
constexpr std::array kScriptPages = std::to_array<RuleInfo>({
    {"syntax-error", Error, "Python would not read the file",
     "Python itself would refuse the statement, or the bytes of the file. The other statements are still checked.",
     nullptr, R"py(
sch.split(i, factors=[None, 32]
)py"},
    {"python-error", Error, "Python would stop with an exception",
     "The exception is raised for sure, with values that Heddle knows, and nothing catches it.",
     &kPair, R"py(
sch.split(sch.get_loops(b)[2], factors=[None, 32])
)py"},
    {"assertion-failed", Error, "An assertion about a schedule is false",
     "Heddle evaluates `assert`, `pytest.raises` and TVM's helpers for structural equality, so a schedule's tests "
     "run without TVM. Assertions on data are not decided.",
     &kPair, R"py(
assert len(sch.get_loops(b)) == 3
)py"},
    {"not-in-release", Error, "The chosen release of TVM does not have that spelling",
     "TVM renamed much between its releases. This is an error if `tvm-version` names a release without the spelling, "
     "and a warning if no one release accepts the whole file, as here: `s_tir` came after TE schedules went.",
     nullptr, R"py(
from tvm import s_tir, te
te.create_schedule([])
)py"},
    {"unknown-method", Error, "A schedule has no member of that name",
     "TensorIR and TE schedules have different methods, and those of a TE schedule are mostly on its stages.",
     &kPair, R"py(
sch.vectorise(j)
)py"},
    {"invalid-argument", Error, "A call of TVM has an argument that it does not take",
     "TVM would raise for the argument's name, type or value. Often a block is passed where a loop is needed.",
     &kPair, R"py(
sch.unroll(b)
)py"},
    {"unpack-mismatch", Error, "The names do not match the number of values",
     "A split gives one loop for each factor, and `get_loops` gives the loops as they are after the calls so far.",
     &kPair, R"py(
outer, inner = sch.split(i, factors=[None, 4, 8])
)py"},
    {"invalid-tvmscript", Error, "TVMScript's parser would reject the statement",
     "The body of a `T.prim_func` is not run as Python, but read by TVM's parser, which takes only some forms in "
     "some places.",
     &kImports, R"py(
@T.prim_func
def main(A: T.Buffer((8,), "float32")):
    for i in [0, 4]:
        A[i] = T.float32(0)
)py"},
    {"undefined-name", Error, "A TVMScript function uses a name that nothing defines",
     "A name in TVMScript must be bound earlier in the function, or in the Python around it.",
     &kImports, R"py(
@T.prim_func
def main(A: T.Buffer((8,), "float32")):
    for i in range(8):
        A[j] = T.float32(0)
)py"},
    {"type-mismatch", Error, "A value does not have the type that its place needs",
     "TVM converts few values by itself. Use `T.cast`, or the intrinsic that stands for the operator.",
     &kImports, R"py(
@T.prim_func
def main(A: T.Buffer((8,), "float32")):
    A[0] = A[1] ** 2
)py"},
    {"invalid-assumption", Warning, "An assume comment cannot be evaluated, or names no parameter or variable",
     "`# heddle: assume M=1024, dtype=\"float16\"` above a function gives it arguments for when nothing calls it. It "
     "is written as the keywords of a call. Above an assignment, it gives the variable its value.",
     &kImports, R"py(
# heddle: assume size=128
def make(n):
    A = te.placeholder((n,), name="A")
    return te.create_prim_func([A, te.compute((n,), lambda i: A[i] + 1)])
)py"},
    {"file-too-large", Warning, "The file is over the size limit, and is not checked",
     "The limit is 8 MiB. List generated files under `exclude`."},
    {"internal-error", Warning, "Heddle itself failed, and left a part of the file unchecked",
     "It is a bug in Heddle, not in the script. The other entries and files are still checked, and the exit status is "
     "2. It cannot be suppressed."},
    {"unused-suppression", Warning, "An ignore comment names a rule that has no finding on its line",
     "The finding is gone or has moved, or the rule's name is misspelled: remove the name, or move the comment. While "
     "a part of the file is not analyzed, only wrong names are reported.",
     &kPair, R"py(
sch.unroll(j)  # heddle: ignore[data-race]
)py"},
    {"not-analyzed", Hint, "Something that Heddle cannot know or does not model stopped the check",
     "The hint names the unknown value or the construct. What depends on it is neither proved nor reported, and the "
     "entry is `partial`. A constant, or a `# heddle: assume` comment, often lets the check go on.",
     &kPair, R"py(
sch.split(i, factors=[None, int(input())])
)py"},
    {"unproved", Hint, "A question was neither proved nor refuted",
     "The schedule was replayed, but Heddle found neither a proof nor a counterexample: the answer depends on data or "
     "on outside code, or the prover used up its budget. The entry's `proof` is `unknown`. `heddle run --shadow` "
     "tests the property at given sizes.",
     &kImports, R"py(
@T.prim_func
def main(A: T.Buffer((64,), "float32"), Where: T.Buffer((64,), "int32"), B: T.Buffer((64,), "float32")):
    for i in T.parallel(64):
        B[Where[i]] = A[i]
)py"},
    {"one-configuration", Hint, "A sampling call, a template or a command line stands for many schedules, of which one was checked",
     "Sampling calls stand for many schedules. Pass `decision=` to choose the one that is checked; until then, the "
     "faults that may depend on the choice are warnings. An AutoTVM template is checked on its fallback, the first choice of each knob. A fault of that program is an error only if the script builds the fallback itself, outside `apply_history_best`. Where the defaults of a script's options make no schedule, it is checked with other arguments, and its faults are warnings.",
     &kPair, R"py(
sch.split(i, factors=sch.sample_perfect_tile(i, n=2))
)py"},
    {"invalid-sample", Error, "The arguments or the decision of a sampling call do not fit",
     "The decision of `sample_categorical` is a position in its list, and there is one probability for each "
     "candidate.",
     &kPair, R"py(
sch.sample_categorical([2, 4], [0.5, 0.5], decision=4)
)py"},
    {"unknown-function", Error, "The module has no function of that name",
     "A schedule of a single function calls it \"main\".",
     &kPair, R"py(
sch.work_on("scale")
)py"},
    {"unknown-block", Error, "No block has that name",
     "Inlining removes a block. The calls that make one name it after another: \"B_local\", \"B_init\", \"B_o\".",
     &kPair, R"py(
sch.compute_inline(b)
sch.get_block("B")
)py"},
    {"ambiguous-block", Error, "Several blocks have that name",
     "`get_block` needs a name that only one block has. Keep the handle that a call returns, or use `get_producers`.",
     &kPair, R"py(
sch.cache_read(c, 0, "local")
sch.cache_write(b, 0, "local")
sch.get_block("B_local")
)py"},
    {"unknown-buffer", Error, "The block has no such buffer among its reads or writes",
     "A buffer's index counts from 0 among the block's reads, or among its writes. Caches change what a block reads.",
     &kPair, R"py(
sch.cache_read(b, 1, "shared")
)py"},
    {"unknown-scope", Error, "TVM has no storage scope of that name",
     "The usual ones are \"global\", \"shared\", \"shared.dyn\", \"local\", \"warp\", \"wmma.matrix_a\", "
     "\"wmma.matrix_b\" and \"wmma.accumulator\".",
     &kPair, R"py(
sch.cache_read(b, 0, "share")
)py"},
    {"unknown-thread-axis", Error, "TVM has no thread axis of that name",
     "The axes are blockIdx, threadIdx and vthread, each with .x, .y or .z.",
     &kPair, R"py(
sch.bind(i, "threadidx.x")
)py"},
    {"stale-handle", Error, "An earlier call consumed the block or loop",
     "A split, a fuse or an inlining replaces what it is given. Use the handles that it returns, or look the loops "
     "up again.",
     &kPair, R"py(
sch.split(i, factors=[None, 32])
sch.bind(i, "blockIdx.x")
)py"},
    {"unknown-annotation", Error, "unannotate names an annotation that is not there",
     "The key must be on that very block or loop.",
     &kPair, R"py(
sch.unannotate(b, "pragma_unroll")
)py"},
    {"ignored-annotation", Warning, "annotate gives a second value for a key, and TVM keeps the first",
     "Call `unannotate` first to change a value.",
     &kPair, R"py(
sch.annotate(i, "pragma_auto_unroll_max_step", 16)
sch.annotate(i, "pragma_auto_unroll_max_step", 64)
)py"},
    {"ignored-argument", Warning, "TVM ignores an argument, and computes something else than is written",
     "TVM accepts the call and drops the argument without a word. Heddle makes the program that TVM makes.",
     &kImports, R"py(
A = te.placeholder((8, 8), name="A")
k = te.reduce_axis((0, 8), name="k")
B = te.compute((8,), lambda i: te.sum(A[i, k], axis=k, init=A[i, 0]), name="B")
te.create_prim_func([A, B])
)py"},
    {"tvm-refuses", Warning, "TVM refuses a step or a program that is legal",
     "The program keeps its meaning, but TVM raises, at the call or when it builds. Heddle goes on, and can build it; "
     "inside `try` or `pytest.raises` a refused step raises as it does in TVM.",
     &kImports, R"py(
A = te.placeholder((te.var("n"),), name="A")
B = te.compute(A.shape, lambda i: A[i] + 1, name="B")
sch = tvm.tir.Schedule(te.create_prim_func([A, B]))
outer, inner = sch.split(sch.get_loops("B")[0], factors=[None, 32])
sch.bind(outer, "vthread.x")
sch.bind(inner, "threadIdx.x")
)py"},
});
// clang-format on

}  // namespace

Pages script_rules() { return kScriptPages; }

}  // namespace heddle::rules
