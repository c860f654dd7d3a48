#include "analysis/base/text.h"
#include "analysis/ir/compare.h"
#include "analysis/ir/print.h"
#include "tests/analysis/script/tvm/script.h"

namespace heddle::tvm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ir::Function only_function(const Replay& replay) {
  return replay.entries.at(0).subjects.at(0).history.initial.functions.at(0);
}

/// The lines as the body of a function with a few buffers.
std::string function_with(std::string_view body, std::string_view mark = "") {
  std::string text = concat(kImports, "@T.prim_func", mark,
                            "\ndef f(A: T.Buffer((8, 8)), H: T.Buffer[8, 'float16'], N: T.Buffer(8, 'int32'), "
                            "p: T.handle, n: T.int32):\n    ");
  for (const char character : body) text += character == '\n' ? "\n    " : to_string(character);
  return text + "\n";
}

struct Reading {
  std::string_view body;
  std::string_view printed;  ///< A part of the printed function.
};

class ReadsBack : public testing::TestWithParam<Reading> {};

TEST_P(ReadsBack, InOldAndNewSpellings) {
  const ir::Function function = only_function(check(function_with(GetParam().body)));
  EXPECT_THAT(ir::to_script(function, 19), HasSubstr(std::string(GetParam().printed)));
  for (const Release release : {12, 19, 24, kNewestRelease}) {
    const std::string text = ir::script_imports(release) + ir::to_script(function, release);
    ir::Function again = only_function(check(text, release));
    if (release < 14) again.attrs = function.attrs;
    EXPECT_EQ(ir::difference(function, again), std::nullopt) << text;
  }
}

// clang-format off
INSTANTIATE_TEST_SUITE_P(Reader, ReadsBack, testing::Values(
    Reading{"'''Words.'''\nA[0, 1] = 2", "A[0, 1] = T.float32(2"},
    Reading{"H[0] += A[0, 0]", "H[0] = T.Cast(\"float16\", T.Cast(\"float32\", H[0]) + A[0, 0])"},
    Reading{"A[0, 0:4] = A[1, 4:]", "A[0, T.Ramp(0, 1, 4)] = A[1, T.Ramp(4, 1, 4)]"},
    Reading{"N[0] = T.floordiv(n, 2) + n % 3 - T.truncdiv(n, 5)", "n // 2 + n % 3 - T.truncdiv(n, 5)"},
    Reading{"N[0] = T.ceildiv(n, 4)", "(n + 3) // 4"},
    Reading{"N[0] = n if 0 < n < 4 or not n == 9 else 1", "T.if_then_else(0 < n and n < 4 or "},
    Reading{"A[0, 0] = T.max(T.exp(A[0, 1], dtype='float32'), T.min_value('float32'))", "T.max(T.exp(A[0, 1]), "},
    Reading{"A[0, 0] = T.float32('-inf')", "\"-inf\""},
    Reading{"N[0] = T.q_multiply_shift(N[1], 1500000000, 31, -2)", "T.q_multiply_shift(N[1], 1500000000, 31, -2)"},
    Reading{"N[0] = T.reinterpret('int32', A[0, 0])", "T.reinterpret(\"int32\", A[0, 0])"},
    Reading{"N[0] = T.call_extern('int32', 'f', A.data, H.access_ptr('w'))", "T.call_extern(\"f\", A.data, "},
    Reading{"x = n * 2\ny = T.meta_var(x + 1)\nN[x] = y", "N[x] = x + 1"},
    Reading{"if n > 0:\n  N[0] = 1\nelif False:\n  N[0] = 2\nelse:\n  N[0] = 3", "N[0] = 3"},
    Reading{"while N[0] < n:\n  N[0] += 1", "while N[0] < n:"},
    Reading{"assert n > 0, 'positive'\nN[0] = n", "assert n > 0, \"positive\""},
    Reading{"for i in T.unroll(2, 6, annotations={'k': [1, 'a']}):\n  N[i] = i", "T.unroll(2, 6"},
    Reading{"for i in T.thread_binding(T.int64(8), 'blockIdx.x'):\n  N[i] = 0", "thread=\"blockIdx.x\""},
    Reading{"t = T.env_thread('threadIdx.x')\nT.launch_thread(t, 8)\nN[t] = t\nT.tvm_storage_sync('shared')",
            "T.tvm_storage_sync(\"shared\")"},
    Reading{"with T.attr(0, 'pragma_x', 1):\n  N[0] = 0", "T.attr(0, \"pragma_x\", 1)"},
    Reading{"m = T.int64()\nB = T.match_buffer(p, (m, 2), 'int8')\nB[m - 1, 0] = 0", "B[m - T.int64(1), 0]"},
    Reading{"m, k = T.var('int32'), T.int32()\nB = T.match_buffer(p, [m, k])\nB[0, 0] = 0", "(m, k)"},
    Reading{"with T.block('b'):\n  R = T.match_buffer(N[2:6])\n  R[0] = 1", "(4,), \"int32\""},
    Reading{"B = T.match_buffer(p, 4, elem_offset=0, offset_factor=1)\nB[0] = 0", "B[0] = "},
    Reading{"raw = T.allocate([4], 'int32', 'local')\nB = T.Buffer((2, 2), 'int32', data=raw)\nB[1, 1] = 0",
            "raw[3] = 0"},
    Reading{"F = T.decl_buffer((64,), data=A.data)\nF[n] = 0", "A[n // 8, n % 8] = "},
    Reading{"for i, k in T.grid(8, 8):\n  with T.block('sum'):\n    v, r = T.axis.remap('SR', [i, k])\n"
            "    T.where(i < n)\n    T.block_attr({'a': 1})\n    with T.init():\n      N[v] = 0\n    N[v] += A[v, r]",
            "T.reads(A[v, r])"},
    Reading{"for i in range(8):\n  with T.block():\n    v = T.axis.S((0, 8), i)\n    T.reads([A[v, 0:8]])\n"
            "    R = T.match_buffer(A[v, :], (8,), offset_factor=1)\n    H[v] = R[0]",
            "T.writes(H[v])"}));
// clang-format on

TEST(Reader, CapturesPythonValuesAndHelpers) {
  const Replay replay = check(concat(kImports, R"(
from tvm import te
rows = te.var("rows")
def relu(x):
    return T.max(x, 0)
def make(width, dtype, clamp):
    @T.prim_func
    def f(a: T.handle):
        A = T.match_buffer(a, [rows, *width], dtype)
        for i, *rest in T.grid(*A.shape):
            if clamp:
                A[i, rest[0]] = relu(A[i, 0])
    return f
make([4], "int16", True)
)"));
  EXPECT_THAT(ir::to_script(only_function(replay), 19), HasSubstr("T.max("));
  EXPECT_EQ(ir::sizes_of(only_function(replay)).at(0).name(), "rows");
}

TEST(Reader, AQuotedSizeIsTheDeclaredOne) {
  const Replay replay = check(concat(kImports, R"(
@T.prim_func
def f(A: T.Buffer(("n",), "int32"), B: T.Buffer(("n",), "int32")):
    n = T.int32()
    A[n - 1] = B[0]
)"));
  EXPECT_EQ(ir::sizes_of(only_function(replay)).size(), 1);
}

TEST(Reader, StatementsAndLoadsKnowTheirOrigins) {
  const std::string text = function_with("N[0] = N[1] + n");
  const ir::Function function = only_function(check(text));
  const Source source("", text);
  EXPECT_EQ(source.text(function.body.origin()), "N[0] = N[1] + n");
  EXPECT_EQ(source.text(function.body.as<ir::Store>()->value[0].origin()), "N[1]");
  EXPECT_EQ(source.text(function.body.as<ir::Store>()->value[1].origin()), "n");
}

TEST(Reader, MistakesAreLocatedErrors) {
  for (const std::string_view body : {
           "N[0] = missing  # expect: undefined-name missing",
           "for i in range(4):\n  N[i] = 0\nN[i] = 1  # expect: undefined-name",
           "N[0] = 0\nA[0] = 1  # expect: invalid-tvmscript \"A\" has 2 dimensions, but 1 index",
           "N[0] = A[0, 0, 0]  # expect: invalid-tvmscript but 3 indices",
           "N[0.5] = 0  # expect: type-mismatch an index must be an integer",
           "A[0, 0:4] = 1.0  # expect: type-mismatch cannot store float32",
           "p[0] = 1  # expect: invalid-tvmscript is not a buffer",
           "T.where(n > 0)  # expect: invalid-tvmscript outside any block",
           "for i in range(8 / 2):  # expect: type-mismatch \"//\" gives an integer\n  pass",
           "for i in [1, 2]:  # expect: invalid-tvmscript cannot loop\n  pass",
           "for i, j in T.grid(2, 2, 2):  # expect: unpack-mismatch 2 names for 3 values\n  pass",
           "for i in range(2):\n with T.block():\n  a, b = T.axis.remap('SS', [i])  # expect: invalid-tvmscript 1 loop",
           "with T.block():\n  a = T.axis.remap('S', [n])  # expect: invalid-tvmscript not the variable of a loop",
           "with T.block():\n  T.reads()\n  T.reads()  # expect: invalid-tvmscript already",
           "B = T.match_buffer(p)  # expect: invalid-argument needs a shape",
           "N[0] = n / 2  # expect: type-mismatch how to round",
       }) {
    SCOPED_TRACE(body);
    const Replay replay = check(function_with(body) + "tvm.build(tvm.tir.Schedule(f).mod)\n", 19);
    EXPECT_THAT(statuses(replay), ElementsAre("<module> raises"));
    EXPECT_TRUE(replay.entries[0].subjects.empty());
  }
}

TEST(Reader, WhatIsNotModelledIsSaidOnce) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"N[0] = T.vscale()", "T.vscale is not modelled"},
      {"for i in range(0, 8, 2):\n  N[i] = 0", "a loop with a step"},
      {"N[0] = T.Let(n, 1, n)", "this form of Let"},
      {"return n", "\"return\" in TVMScript"},
      {"m = T.int32()\nN[m] = 0", "\"m\" is used where nothing defines it"},
      {"B = T.Buffer((4,), 'int8', data=A.data)\nB[0] = 0", "an alias of \"A\""},
  };
  for (const auto& [body, reason] : cases) {
    const Replay replay = check(function_with(body, "  # expect: not-analyzed " + reason) + "tvm.build(f)\n");
    EXPECT_THAT(statuses(replay), ElementsAre("<module> partial")) << body;
  }
}

TEST(Reader, AMistakeInAMacroNamesItsCall) {
  const Replay replay = check(concat(kImports, R"(
@T.macro
def clear(target):
    target[()] = 0  # expect: invalid-tvmscript has 1 dimension
@T.prim_func
def f(A: T.Buffer((4,), "int32")):
    clear(A)
)"));
  EXPECT_THAT(replay.diagnostics.at(0).notes,
              ElementsAre(testing::Field(&Note::message, "\"clear\" is expanded here")));
}

TEST(Reader, AMacroThatCallsItselfIsALimit) {
  const Replay replay = check(concat(kImports, R"(
@T.macro(hygienic=False)
def again():
    again()
@T.prim_func  # expect: not-analyzed macros nested
def f():
    again()
)"));
  EXPECT_THAT(statuses(replay), ElementsAre("<module> partial"));
}

TEST(Reader, PrintedImportsCountAndLoopVariablesStayOutsideBlocks) {
  check(R"(# from tvm.script import tir as T
@T.prim_func
def f(A: T.Buffer((4,), "int32")):
    for i in range(4):
        with T.block("fill"):  # expect: tvm-refuses the loop variable "i"
            v = T.axis.spatial(4, i)
            A[v] = i
)");
}

TEST(Reader, DeepNestingIsALimit) {
  std::string body;
  for (int i = 0; i < 2000; ++i) body += "n = n + N[0]\n";
  const Replay replay = check(function_with(body + "N[0] = n", "  # expect: not-analyzed nested more than"));
  EXPECT_THAT(statuses(replay), ElementsAre("<module> partial"));
}

TEST(Reader, ModulesHoldTheirFunctions) {
  const Replay replay = check_schedule(R"(
@tvm.script.ir_module
class Pair:
    @T.prim_func
    def first(A: T.Buffer(1, "int32")):
        A[0] = 1
    @T.prim_func
    def second(A: T.Buffer(1, "int32")):
        A[0] = 2
tvm.build(Pair["second"].with_attr("global_symbol", "two"))
tvm.build(tvm.IRModule({"a": scale, "b": Pair["second"]}))
tvm.build(tvm.IRModule.from_expr(scale))
Pair["third"]  # expect: unknown-function it has "first", "second"
)");
  std::vector<std::string> names;
  for (const Subject& subject : replay.entries[0].subjects) {
    names.push_back(join(subject.history.initial.functions, " ", [](const ir::Function& f) { return f.name; }));
  }
  EXPECT_THAT(names, ElementsAre("second", "a b", "scale", "first"));
}

}  // namespace
}  // namespace heddle::tvm
