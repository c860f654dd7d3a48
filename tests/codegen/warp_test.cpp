// Shuffles and the tensor cores, from scripts to numbers: the emitted text runs on the host, and NVRTC compiles it.

#include <fstream>
#include <numeric>
#include <sstream>

#include <gmock/gmock.h>

#include "analysis/base/text.h"
#include "analysis/driver/analyze.h"
#include "codegen/effects.h"
#include "tests/codegen/programs.h"

namespace heddle::codegen::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::vector<Pair> pairs_in(const std::string& text) {
  const Source source("test.py", text);
  const driver::Analysis analysis = driver::analyze(source, {.release = 19});
  for (const Diagnostic& found : analysis.diagnostics) EXPECT_NE(found.severity, Severity::Error) << found.message;
  std::vector<Pair> pairs;
  for (const auto& entry : analysis.entries) {
    for (const driver::Checked& checked : entry.functions) {
      pairs.push_back({checked.unscheduled, checked.lowered.program.value()});
    }
  }
  return pairs;
}

std::vector<Pair> pairs_of(const std::string& script) {
  std::ostringstream text;
  text << std::ifstream(HEDDLE_SOURCE_DIR "/tests/scripts/run/" + script).rdbuf();
  return pairs_in(text.str());
}

/// With seeded inputs, and `n` at a size that no tile divides.
void expect_runs(const Pair& pair) {
  RunOptions seeding;
  if (!pair.program.scalars.empty()) seeding.values = {{"n", "43"}};
  const Effects effects = effects_of(pair.program);
  for (const lower::Argument& argument : pair.program.arguments) {
    if (!effects.of(argument.flat).written) seeding.outputs.push_back(argument.flat->name);
  }
  const RunResult seeded = pair.run(seeding);
  RunOptions options{.values = seeding.values};
  for (size_t i = 0; i < seeding.outputs.size(); ++i)
    options.inputs.emplace_back(seeding.outputs[i], seeded.outputs.at(i));
  expect_same_on_host(pair, options);
}

class WarpScript : public testing::TestWithParam<std::string> {};

TEST_P(WarpScript, RunsOnTheHost) {
  const std::vector<Pair> pairs = pairs_of(GetParam());
  ASSERT_FALSE(pairs.empty());
  for (const Pair& pair : pairs) expect_runs(pair);
}

TEST_P(WarpScript, Compiles) {
  for (const Pair& pair : pairs_of(GetParam())) {
    std::string ptx;
    expect_compiles(pair.program, &ptx);
    if (IsSkipped()) return;
    EXPECT_THAT(ptx, testing::ContainsRegex(GetParam() == "warp_memory.py" ? "\\.entry" : "mma\\.sync"));
  }
}

INSTANTIATE_TEST_SUITE_P(Warps, WarpScript,
                         testing::Values("warp_memory.py", "tensor_cores.py", "registers.py", "m16n8k8.py"));

/// Five rows of eight lanes, which part ways at a branch, in expressions and in a loop, and then shuffle by hand.
constexpr const char* kDivergent = R"(
import tvm
from tvm.script import tir as T

n = 13

@T.prim_func
def kernel(A: T.Buffer((n, 8), "int32"), B: T.Buffer((n, 8), "int32")):
    block = T.launch_thread("blockIdx.x", (n + 4) // 5)
    row = T.launch_thread("threadIdx.y", 5)
    Held = T.decl_buffer((8,), "int32", scope="warp")
    lane = T.launch_thread("threadIdx.x", 8)
    r = T.meta_var(block * 5 + row)
    if r < n:
        Held[lane] = A[r, lane]
        if lane % 2 == 0:
            B[r, lane] = Held[6 - lane]
        else:
            B[r, lane] = T.if_then_else(lane > 4, Held[7], Held[1] * 2) + T.Select(lane > 4, Held[1], Held[7] * 3)
        for k in range(8 - lane):
            B[r, lane] = B[r, lane] + Held[lane // 2] * (k + 1)
        mask = T.meta_var(T.uint32(255) << T.uint32(row % 4 * 8))
        B[r, lane] = B[r, lane] * T.tvm_warp_shuffle_down(mask, A[r, lane], 1, 8, 32)

@T.prim_func
def plain(A: T.Buffer((n, 8), "int32"), B: T.Buffer((n, 8), "int32")):
    for r, c in T.grid(n, 8):
        odd = T.if_then_else(c > 4, A[r, 7] + A[r, 1], A[r, 1] * 2 + A[r, 7] * 3)
        B[r, c] = T.if_then_else(c % 2 == 0, A[r, T.max(6 - c, 0)], odd) + A[r, c // 2] * ((8 - c) * (9 - c) // 2)
        B[r, c] = B[r, c] * A[r, T.min(c + 1, 7)]

tvm.build(kernel, target="cuda")
tvm.build(plain, target="llvm")
)";

TEST(Masks, FollowTheLanesThatPartWays) {
  const std::vector<Pair> pairs = pairs_in(kDivergent);
  ASSERT_EQ(pairs.size(), 2);
  EXPECT_THAT(emit_cuda(pairs[0].program).text, AllOf(HasSubstr("__ballot_sync"), Not(HasSubstr("__activemask"))));
  expect_runs({pairs[1].function, pairs[0].program});
  expect_compiles(pairs[0].program);
}

/// Runs `call` in one warp, on `local` buffers that hold each lane's row of the arguments, and expects D to be
/// `expected`. Shared has all of A, in rows of 16 bytes.
void expect_lanes(const std::string& call, const std::array<std::string, 3>& types, const std::vector<float>& a,
                  const std::vector<float>& b, const std::vector<float>& expected) {
  SCOPED_TRACE(call);
  const std::string text = concat("na, nb, nd = ", a.size() / 32, ", ", b.size() / 32, ", ", expected.size() / 32,
                                  "\nta, tb, td = '", join(types, "', '"), "'", R"(
import tvm
from tvm.script import tir as T

def row(count):
    return T.Buffer((32 * count,), "float32")

@T.prim_func
def plain(A: row(na), B: row(nb), Expected: row(nd), D: row(nd)):
    for i in range(32 * nd):
        D[i] = Expected[i]

@T.prim_func
def kernel(A: row(na), B: row(nb), Expected: row(nd), D: row(nd)):
    lane = T.launch_thread("threadIdx.x", 32)
    Shared = T.decl_buffer((32, na), ta, scope="shared")
    a = T.decl_buffer((na,), ta, scope="local")
    b = T.decl_buffer((nb,), tb, scope="local")
    d = T.decl_buffer((nd,), td, scope="local")
    for i in range(na):
        a[i] = T.cast(A[lane * na + i], ta)
        Shared[lane, i] = a[i]
    for i in range(nb):
        b[i] = T.cast(B[lane * nb + i], tb)
    for i in range(nd):
        d[i] = T.cast(0, td)
    )",
                                  call, R"(
    for i in range(nd):
        D[lane * nd + i] = T.cast(d[i], "float32")

tvm.build(kernel, target="cuda")
tvm.build(plain, target="llvm")
)");
  const std::vector<Pair> pairs = pairs_in(text);
  ASSERT_EQ(pairs.size(), 2);
  const size_t kernel = pairs[0].function.name == "kernel" ? 0 : 1;
  const Pair pair{pairs[1 - kernel].function, pairs[kernel].program};
  const auto floats = [](const std::vector<float>& values) { return array(ir::kFloat32, values); };
  expect_same_on_host(pair, {.inputs = {{"A", floats(a)}, {"B", floats(b)}, {"Expected", floats(expected)}}});
  expect_compiles(pair.program);
}

using Position = std::array<int, 2>;

/// The row and column of each lane's element i, in the terms of the PTX manual's "Matrix Fragments for mma.m16n8k*".
struct Layout {
  int depth = 0;
  std::array<std::string, 3> types;
  Position (*a)(int group, int thread, int i);
  Position (*b)(int group, int thread, int i);
};

const std::array kLayouts = std::to_array<Layout>({
    {8,
     {"float16", "float16", "float16"},
     [](int group, int thread, int i) {
       return Position{i < 2 ? group : group + 8, thread * 2 + (i & 1)};
     },
     [](int group, int thread, int i) {
       return Position{thread * 2 + i, group};
     }},
    {16,
     {"bfloat16", "bfloat16", "float32"},
     [](int group, int thread, int i) {
       return Position{i < 2 || (4 <= i && i < 6) ? group : group + 8, thread * 2 + (i & 1) + (i < 4 ? 0 : 8)};
     },
     [](int group, int thread, int i) {
       return Position{thread * 2 + (i & 1) + (i < 2 ? 0 : 8), group};
     }},
    {16,
     {"int8", "uint8", "int32"},
     [](int group, int thread, int i) {
       return Position{i < 4 ? group : group + 8, thread * 4 + (i & 3)};
     },
     [](int group, int thread, int i) {
       return Position{thread * 4 + i, group};
     }},
    {32,
     {"int8", "int8", "int32"},
     [](int group, int thread, int i) {
       return Position{i < 4 || (8 <= i && i < 12) ? group : group + 8, thread * 4 + (i & 3) + (i < 8 ? 0 : 16)};
     },
     [](int group, int thread, int i) {
       return Position{thread * 4 + (i & 3) + (i < 4 ? 0 : 16), group};
     }},
});

/// What the lanes hold of a matrix, `count` elements each.
template <class Place, class Value>
std::vector<float> dealt(int count, Place place, Value value) {
  std::vector<float> held;
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < count; ++i) {
      const Position at = place(lane >> 2, lane % 4, i);
      held.push_back(static_cast<float>(value(at[0], at[1])));
    }
  }
  return held;
}

TEST(Layouts, OfMmaAreTheManuals) {
  const auto a = [](int row, int column) { return (row * 37 + column * column * 11 + row * column) % 23 - 11; };
  const auto b = [](int row, int column) { return (row * row * 5 + column * 7 + row * column) % 17; };
  const auto sum_place = [](int group, int thread, int i) {
    return Position{i < 2 ? group : group + 8, thread * 2 + (i & 1)};
  };
  for (const Layout& layout : kLayouts) {
    const auto sum = [&](int row, int column) {
      int total = 0;
      for (int k = 0; k < layout.depth; ++k) total += a(row, k) * b(k, column);
      return total;
    };
    expect_lanes(concat("T.ptx_mma(td, 'm16n8k", layout.depth,
                        "', 'row', 'col', ta, tb, td, a.data, 0, b.data, 0, d.data, 0, False)"),
                 layout.types, dealt(layout.depth / 2, layout.a, a), dealt(layout.depth / 4, layout.b, b),
                 dealt(4, sum_place, sum));
  }
}

/// Lanes 8m to 8m + 7 name the rows of matrix m, which goes to register m. Four consecutive lanes get a row, or with
/// `.trans` a column, two elements each.
TEST(Layouts, OfLdmatrixAreTheManuals) {
  std::vector<float> numbers(256);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  const auto named_by = [](int lane, int column) { return (lane * 5 + 3) % 32 * 8 + column; };
  for (const auto& kind : {std::pair{1, false}, {2, true}, {4, false}, {4, true}}) {
    const auto place = [&](int group, int thread, int i) {
      const int along = thread * 2 + (i & 1);
      return kind.second ? Position{i / 2 * 8 + along, group} : Position{i / 2 * 8 + group, along};
    };
    expect_lanes(concat("T.ptx_ldmatrix(ta, ", kind.second ? "True, " : "False, ", kind.first,
                        ", '.b16', d.data, 0, Shared.data, (lane * 5 + 3) % 32 * 8)"),
                 {"float16", "float16", "float16"}, numbers, numbers, dealt(2 * kind.first, place, named_by));
  }
}

}  // namespace
}  // namespace heddle::codegen::test
