#include <cmath>
#include <numeric>

#include <gmock/gmock.h>

#include "analysis/base/text.h"
#include "analysis/lower/externs.h"
#include "analysis/lower/speed_passes.h"
#include "codegen/cuda/names.h"
#include "tests/codegen/programs.h"

namespace heddle::codegen::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(Source, ReadsLikeHandwrittenCuda) {
  Pair pair = two_stages();
  pair.program.kernels.pop_back();
  EXPECT_THAT(emit_cuda(pair.program).text, Not(HasSubstr("__restrict__")));
  pair.program.noalias = true;
  EXPECT_THAT(emit_cuda(pair.program).text, HasSubstr(R"(
extern "C" __global__ void __launch_bounds__(32) first_kernel(
    const float* __restrict__ X,
    float* __restrict__ middle,
    int n) {
  const int block = blockIdx.x;
  const int thread = threadIdx.x;
  if (block * 32 + thread < n) {
    const float4 X_lanes = *(const float4*)&X[(block * 32 + thread) * 4];
    *(float4*)&middle[(block * 32 + thread) * 4] = make_float4()"));
}

TEST(Source, SpellsExpressions) {
  const Var i("i");
  const Buffer x = buffer("x", ir::kInt32, {8});
  const Expr a = at(x, i);
  const std::vector<std::pair<Expr, std::string>> cases = {
      {floor_div(i, 3) + floor_mod(i, 3), "(int)(i / 3u) + (int)(i % 3u)"},
      {floor_mod(floor_div(i, 3), 5), "(int)(i / 3u % 5u)"},
      {floor_div(a, 4) + floor_mod(a, 8), "(x[i] >> 2) + (x[i] & 7)"},
      {floor_div(i - 1, 3), "heddle_floor_div(i - 1, 3)"},
      {if_then_else(ge(i, 1), floor_div(i - 1, 3), 0), "i >= 1 ? (int)((i - 1) / 3u) : 0"},
      {a - (i - a) * (a * i), "x[i] - (i - x[i]) * (x[i] * i)"},
      {cast(ir::kInt64, a) * (a + 1) + 2, "(long long)x[i] * (x[i] + 1) + 2"},
      {INT32_MIN, "-2147483647 - 1"},
      {float_literal(0.1, ir::kFloat32), "0.1f"},
      {float_literal(-0.0, ir::kFloat64), "-0.0"},
      {float_literal(1e300, ir::kFloat32), "__int_as_float(0x7f800000)"},
      {float_literal(std::nan(""), ir::kFloat16), "(__half)__int_as_float(0x7fc00000)"},
  };
  for (const auto& [value, text] : cases) {
    const Buffer y = buffer("y", value.type(), {8});
    EXPECT_THAT(emit_cuda(threads({x, y}, i, 8, set(y, i, value)).program).text, HasSubstr("y[i] = " + text + ";"));
  }
}

TEST(Source, NamesASplitLoopThatIsTakenApart) {
  const Var outer("row_0"), inner("row_1"), k("k");
  const Buffer x = buffer("x", ir::kInt32, {64});
  const Buffer y = buffer("y", ir::kInt32, {64});
  const Expr row = outer * 8 + inner;
  const Stmt add = set(y, row, at(y, row) + at(x, floor_mod(row, 16) + k) * floor_div(row, 7));
  const Pair pair =
      threads({x, y}, outer, 8, ir::sequence({loop(inner, 8, loop(k, 2, add)), loop(inner, 8, loop(k, 3, add))}));
  const std::string text = emit_cuda(pair.program).text;
  for (const char* trips : {"2", "3"}) {
    EXPECT_THAT(text, HasSubstr(concat("k < ", trips, R"(; ++k) {
      const int row = row_0 * 8 + row_1;
      y[row] += x[(row & 15) + k] * (int)(row / 7u);)")));
  }
}

Stmt unrolled(const Var& var, int trips, Stmt body) {
  return ir::For{.var = var, .range = ir::range_to(trips), .kind = ir::LoopKind::Unrolled, .body = std::move(body)};
}

Array counting(int count) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), 1);
  return array(ir::kInt32, values);
}

TEST(Source, DividesAheadOfALoopAndAddressesByConstants) {
  const Var t("t"), k("k"), j("j");
  const Buffer x = buffer("x", ir::kInt32, {256});
  const Buffer y = buffer("y", ir::kInt32, {96});
  const Expr place = j * 8 + t;
  const Expr column = floor_mod(place, 7);
  const Expr padded = if_then_else(logical_and(logical_and(ge(column, 1), lt(k, 3)), lt(column, 6)),
                                   at(x, floor_div(place, 7) * 50 + k * 5 + column - 1), 0);
  const Pair pair = threads({x, y}, t, 8, loop(k, 4, unrolled(j, 3, set(y, k * 24 + place, padded))));
  EXPECT_THAT(emit_cuda(pair.program).text, HasSubstr(R"(
  for (int k = 0; k < 4; ++k) {
    int* y_at = &y[k * 24 + t];
    #pragma unroll
    for (int j = 0; j < 3; ++j) {
      y_at[j * 8] = inside[j] && k < 3 ? x[x_offset[j] + (k * 5 - 1)] : 0;)"));
  expect_same_on_host(pair, {.inputs = {{"x", counting(256)}}});
}

TEST(Source, TestsTheAlignmentThatOnlyAShortcutNeeds) {
  const Var t("t"), j("j");
  const Buffer x = buffer("x", ir::kInt32, {32});
  const Buffer y = buffer("y", ir::kInt32, {32});
  const Expr own = ramp(t * 4, 1, 4);
  const Stmt copy =
      lower::shortcut(ir::bool_literal(true), set(y, own, at(x, own)), loop(j, 4, set(y, t * 4 + j, at(x, t * 4 + j))));
  const Build built = build_source(threads({x, y}, t, 8, copy).program);
  EXPECT_THAT(built.files[0].bytes, HasSubstr("if ((size_t)x % 16 == 0 && (size_t)y % 16 == 0) {"));
  EXPECT_THAT(built.files[1].bytes, AllOf(HasSubstr("aligned to 4 bytes"), Not(HasSubstr("aligned to 16"))));
}

TEST(Header, AsksNothingOfTheSizesForAShortcut) {
  Pair pair = two_stages();
  const std::string plain = build_source(pair.program).files[1].bytes;
  lower::Kernel& kernel = pair.kernel();
  const Stmt first = set(kernel.buffers[1], kernel.grid[0].index * 4096, 0);
  kernel.body = lower::shortcut(lt(kernel.grid[0].index, 16), first, kernel.body);
  EXPECT_EQ(build_source(pair.program).files[1].bytes, plain);
}

TEST(Source, RefusesWhatItCannotWrite) {
  const Var i("i");
  const Buffer x = buffer("x", ir::kFloat32, {8});
  const Buffer small = buffer("small", {ir::TypeKind::Int, 4}, {8}, "local");
  for (const Stmt& body : {set(x, i, intrinsic("mystery", {at(x, i)})), set(x, i, intrinsic("popcount", {at(x, i)})),
                           Stmt(ir::Allocate{small, set(x, i, at(x, i)), kHere}), Stmt(ir::Barrier{"global", kHere})}) {
    const Pair pair = threads({x}, i, 8, body);
    for (const Diagnostics& found : {build_source(pair.program).diagnostics, pair.run().diagnostics}) {
      ASSERT_EQ(found.size(), 1);
      EXPECT_EQ(found[0].rule, "unsupported");
      EXPECT_EQ(found[0].origin, kHere);
    }
  }
}

TEST(Names, AreSafeAndDistinct) {
  cuda::Names names;
  std::vector<std::string> given;
  for (const char* name : {"A", "A", "A_2", "int", "int_", "α", "__x__", "2d", "", "EOF", "expf", "a.b", "\xff"}) {
    given.push_back(names.declare(name));
  }
  EXPECT_EQ(join(given, " "), "A A_2 A_2_2 int_ int_2 u03b1 x v2d v EOF_ expf_ a_b u00ff");
  EXPECT_EQ(artifact_name("../main"), "main");
  EXPECT_EQ(cuda::comment_text("*/\n\\"), R"(*\u{002f}\u{000a}\u{005c})");
}

/// Awkward names, and the statements that other tests have no use for.
Pair awkward() {
  const Var i("threadIdx");
  const Var j("float");
  const Var square("min");
  std::vector<Buffer> buffers;
  for (const char* name : {"class", "NULL", "矩阵", "stream", "linux", "int32_t", "heddle_add", "*/ #error\n"}) {
    buffers.push_back(buffer(name, ir::kInt32, {16}));
  }
  const Buffer count = buffer("int4", ir::kInt32, {1}, "local");
  const Expr own = ramp(i * 4, 1, 4);
  std::vector<Stmt> body = {set(count, 0, i), ir::While{lt(at(count, 0), 9), set(count, 0, at(count, 0) + 2)},
                            loop(j, at(count, 0), set(count, 0, at(count, 0) + let(square, j * j, minimum(square, 9)))),
                            ir::Assert{gt(at(count, 0), 0), "line\\\nbreak"},
                            set(buffers[0], own, at(count, 0) + ramp(i, 3, 4))};
  for (size_t k = 1; k < buffers.size(); ++k) {
    const Expr far = at(buffers[k - 1], ramp(i * 4 + select(lt(i, 2), 0, 400), 1, 4));
    body.push_back(set(buffers[k], own, if_then_else(lt(i, 2), far + 1, k)));
  }
  Pair pair = threads(buffers, i, 4, ir::Allocate{count, sequence(body)});
  pair.kernel().name = "exp";
  return pair;
}

TEST(Source, AwkwardNamesRunOnTheHost) { expect_same_on_host(awkward(), {}); }
TEST(Source, AwkwardNamesCompile) { expect_compiles(awkward().program); }

TEST(Source, BarriersAndWorkspaceRunOnTheHost) {
  std::vector<float> values(280);
  std::iota(values.begin(), values.end(), 0.5F);
  expect_same_on_host(two_stages(), {.inputs = {{"X", array(ir::kFloat32, values)}}});
}

TEST(Source, MovesEightHalvesAtOnce) {
  const Var i("i");
  const Buffer x = buffer("x", ir::kFloat16, {64});
  const Expr own = ramp(i * 8, 1, 8);
  std::string ptx;
  expect_compiles(threads({x}, i, 8, set(x, own, at(x, own) * at(x, own))).program, &ptx);
  if (IsSkipped()) return;
  EXPECT_THAT(ptx, AllOf(HasSubstr("ld.global.v4."), HasSubstr("st.global.v4.")));
}

constexpr std::array kCompilers = {HEDDLE_CC " -std=c99", HEDDLE_CXX " -x c++ -std=c++11"};
constexpr std::string_view kStrict = " -Wall -Wextra -Wpedantic -Wconversion -Werror -I. ";

TEST(Header, ChecksAndLaunches) {
  const Folder folder;
  folder.write("two_stages.h", build_source(two_stages().program).files[1].bytes);
  folder.shell("cp '" HEDDLE_SOURCE_DIR "'/tests/codegen/host/* .");
  for (const char* compiler : kCompilers) {
    EXPECT_EQ(folder.shell(concat(compiler, kStrict, "call_launcher.c && ./a.out")), R"(not loaded: -4
bad image: 200
unload other
other image: 500
attribute 8 of second_kernel = 512
load: 0
workspace: 1280
first_kernel<<<(3, 1, 1), (32, 1, 1), 0, s>>>(0x1000, 0x3000, 70)
second_kernel<<<(1, 3, 1), (32, 1, 1), 512, s>>>(0x2000, 0x3000, 70)
good: 0
empty: 0
negative: -1
overflow: -2
grid: -3
null: -4
misaligned: -5
misaligned workspace: -5
small workspace: -6
unload first_kernel second_kernel
)");
  }
}

std::optional<Nvrtc> nvrtc() {
  std::string ignored;
  return Nvrtc::load(CudaSearch::from_environment(), ignored);
}

TEST(Header, TwoCompileTogetherAgainstTheRealDriverApi) {
  if (!nvrtc()) GTEST_SKIP() << "no NVRTC";
  const Folder folder;
  folder.write("both.c",
               build_source(two_stages().program).files[1].bytes + build_source(awkward().program).files[1].bytes);
  const std::string includes =
      join(nvrtc()->include_folders(), "", [](const std::string& path) { return "-isystem '" + path + "' "; });
  for (const char* compiler : kCompilers)
    folder.shell(concat(compiler, kStrict, "-Wno-unused-function ", includes, "-c both.c"));
}

TEST(Build, WritesTheSourceWithoutNvrtc) {
  const Folder folder;
  folder.write("lib64/libnvrtc.so.12", "half a download");
  const Build built = build(two_stages().program, {{"sm_80"}, {{folder.path()}, false}});
  EXPECT_EQ(built.status, Build::Status::NoCompiler);
  EXPECT_THAT(built.message, AllOf(HasSubstr("lib64/libnvrtc.so.12"), HasSubstr("HEDDLE_CUDA_HOME")));
  EXPECT_EQ(join(built.files, " ", [](const File& file) { return file.name; }),
            "two_stages.cu two_stages.h two_stages.json");
  EXPECT_THAT(built.files[2].bytes, AllOf(HasSubstr("\"version\": 1,"), HasSubstr("\"targets\": [],")));
}

TEST(Build, IsTheSameEachTime) {
  if (!nvrtc()) GTEST_SKIP() << "no NVRTC";
  const auto files = [] {
    return join(build(two_stages().program, {{"sm_80", "sm_90a", "sm_80"}}).files, "",
                [](const File& file) { return file.name + file.bytes; });
  };
  EXPECT_THAT(files(), AllOf(HasSubstr("\"cubin\": \"two_stages.sm_90a.cubin\""), HasSubstr(".target sm_80")));
  EXPECT_TRUE(files() == files());
}

TEST(Build, BlamesTheExternCallThatDoesNotCompile) {
  if (!nvrtc()) GTEST_SKIP() << "no NVRTC";
  const Var i("i");
  const Buffer x = buffer("x", ir::kFloat32, {8});
  const Expr source =
      ir::string_literal("__device__ float far(float);\n__device__ float two(float a, float) { return a; }");
  const auto call = [](const std::string& name, const Expr& argument, Origin origin) {
    return ir::call("call_extern", ir::kFloat32, std::array{ir::string_literal(name), argument}, origin);
  };
  constexpr Origin kThere{30, 40};
  const std::vector<std::pair<std::string, std::string>> problems = {
      {"mystery", "is undefined"}, {"far", "declared, but not defined"}, {"two", "too few arguments"}};
  for (const auto& [name, problem] : problems) {
    Pair pair = threads({x}, i, 8, set(x, i, call("expf", call(name, call("logf", at(x, i), kHere), kThere), kHere)));
    pair.kernel().body = ir::Attr{std::string(lower::kImportC), source, pair.kernel().body};
    const Build built = build(pair.program, {{"sm_80"}});
    ASSERT_EQ(built.diagnostics.size(), 1) << built.message;
    EXPECT_EQ(built.status, Build::Status::Unsupported);
    EXPECT_EQ(built.diagnostics[0].origin, kThere);
    EXPECT_THAT(built.diagnostics[0].message, AllOf(HasSubstr(quote(name)), HasSubstr(problem)));
  }
}

TEST(Build, SaysWhyNvrtcFailed) {
  const std::optional<Nvrtc> compiler = nvrtc();
  if (!compiler) GTEST_SKIP() << "no NVRTC";
  const Build built = build(two_stages().program, {{"sm_80", "sm_20"}});
  EXPECT_EQ(built.status, Build::Status::Failed);
  EXPECT_TRUE(built.files.empty());
  EXPECT_THAT(built.message, HasSubstr("cannot build for sm_20, only for sm_"));
  EXPECT_THAT(refusal([&] { compiler->compile("\nnonsense", "f.cu", "sm_80"); }), HasSubstr("f.cu(2): error"));
  EXPECT_THAT(refusal([&] { compiler->compile("#include <absent.h>", "f.cu", "sm_80"); }),
              HasSubstr("headers are missing"));
}

}  // namespace
}  // namespace heddle::codegen::test
