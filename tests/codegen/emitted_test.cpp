// The emitted text of whole scripts: NVRTC compiles it, and on the host it gives the unscheduled function's numbers.

#include <filesystem>
#include <fstream>
#include <regex>
#include <set>
#include <sstream>

#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include "analysis/base/text.h"
#include "analysis/driver/analyze.h"
#include "tests/codegen/host.h"

namespace heddle::codegen::test {
namespace {

namespace fs = std::filesystem;

struct Case {
  std::string name;
  Pair pair;
  RunOptions options;
};
using Cases = std::vector<Case>;

enum class Size : uint8_t { AsWritten, Small };

/// What the script builds without an error and has CUDA for, with the sizes that its comments set.
Cases cases_in(const fs::path& path, Size size = Size::Small) {
  std::ostringstream file;
  file << std::ifstream(path).rdbuf();
  const std::string text =
      size == Size::Small ? std::regex_replace(file.str(), std::regex("= [^#\n]*# tested at "), "= ") : file.str();
  driver::Options options{.for_cuda = true};
  std::smatch match;
  if (std::regex_search(text, match, std::regex("# heddle: tvm-version (.*)")))
    options.release = parse_release(match.str(1));
  const Source source(path.string(), text);
  const driver::Analysis analysis = driver::analyze(source, options);
  Cases cases;
  for (const driver::Entry& entry : analysis.entries) {
    for (const driver::Checked& function : entry.functions) {
      const std::optional<lower::Program>& program = function.lowered.program;
      if (!program || entry.subject_proofs[function.subject] == driver::Proof::Refuted) continue;
      if (std::any_of(program->kernels.begin(), program->kernels.end(),
                      [](const auto& kernel) { return !kernel.bound; }))
        continue;
      Case found{concat(path.filename().string(), ", ", entry.replay.name), {function.unscheduled, *program}};
      for (const ir::Var& var : program->scalars) {
        if (std::regex_search(text, match,
                              std::regex(concat("(?:# heddle: set|--set).* ", var.name(), "=([^,;\\s]+)"))))
          found.options.values.emplace_back(var.name(), match[1]);
      }
      cases.push_back(std::move(found));
    }
  }
  return cases;
}

std::set<fs::path> scripts_in(const fs::path& folder) {
  std::set<fs::path> paths;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().extension() == ".py") paths.insert(file.path());
  }
  return paths;
}

Cases cases_of(const std::set<fs::path>& paths) {
  Cases cases;
  for (const fs::path& path : paths) {
    for (Case& found : cases_in(path)) cases.push_back(std::move(found));
  }
  return cases;
}

void expect_right(const Case& each, Launcher launcher) {
  SCOPED_TRACE(each.name);
  RunOptions options = each.options;
  options.launcher = std::move(launcher);
  const RunResult result = each.pair.run(options);
  if (result.status == RunResult::Status::Uncompared) {
    // A hand-written kernel with barriers has no unscheduled form.
    options.outputs = result.written;
    EXPECT_FALSE(options.outputs.empty());
    return expect_as_simulated(each.pair, options, options.launcher);
  }
  EXPECT_EQ(result.status, RunResult::Status::Matches)
      << result.message << (result.mismatch ? to_string(*result.mismatch) : "")
      << join(result.diagnostics, "\n", [](const Diagnostic& fault) { return fault.message; });
}

/// A kernel that tests its pointers is run on both kinds.
void expect_right_on_host(const Cases& cases, const std::function<void(std::string&)>& edit = {}) {
  std::vector<const lower::Program*> programs;
  for (const Case& each : cases) programs.push_back(&each.pair.program);
  const Host host(programs, edit);
  for (size_t i = 0; i < cases.size(); ++i) {
    expect_right(cases[i], host.launcher(i));
    if (emit_cuda(cases[i].pair.program).text.find("(size_t)") != std::string::npos)
      expect_right(cases[i], host.launcher(i, Pointers::BarelyAligned));
  }
}

/// As one translation unit, so that NVRTC reads its headers once.
void expect_nvrtc_compiles(const Cases& cases, const std::vector<std::string>& archs) {
  lower::Program all{.name = "all", .noalias = true};
  for (const Case& each : cases) {
    const lower::Program& program = each.pair.program;
    all.arguments.insert(all.arguments.end(), program.arguments.begin(), program.arguments.end());
    all.scalars.insert(all.scalars.end(), program.scalars.begin(), program.scalars.end());
    all.workspace.insert(all.workspace.end(), program.workspace.begin(), program.workspace.end());
    all.kernels.insert(all.kernels.end(), program.kernels.begin(), program.kernels.end());
  }
  const Build built = build(all, {.archs = archs});
  if (built.status == Build::Status::NoCompiler) GTEST_SKIP() << built.message;
  EXPECT_EQ(built.status, Build::Status::Built)
      << built.message << join(built.diagnostics, "\n", [](const Diagnostic& fault) { return fault.message; });
}

std::set<fs::path> examples() {
  std::set<fs::path> paths = scripts_in(HEDDLE_SOURCE_DIR "/examples");
  paths.merge(scripts_in(HEDDLE_SOURCE_DIR "/examples/kernels"));
  return paths;
}

class Example : public testing::TestWithParam<fs::path> {};

TEST_P(Example, CompilesWithNvrtc) {
  const Cases cases = cases_in(GetParam(), Size::AsWritten);
  ASSERT_FALSE(cases.empty());
  expect_nvrtc_compiles(cases, {"sm_80", "sm_90"});
}

TEST_P(Example, IsRightOnTheHost) {
  const Cases cases = cases_in(GetParam());
  ASSERT_FALSE(cases.empty());
  expect_right_on_host(cases);
}

INSTANTIATE_TEST_SUITE_P(Emitted, Example, testing::ValuesIn(examples()),
                         [](const auto& info) { return info.param.stem().string(); });

TEST(Emitted, ReductionsCallsAndVectors) {
  const fs::path folder = HEDDLE_SOURCE_DIR "/tests/scripts/run";
  const Cases cases =
      cases_of({folder / "reductions_by_shuffle.py", folder / "extern_calls.py", folder / "vector_lanes.py"});
  ASSERT_GT(cases.size(), 40);
  expect_right_on_host(cases);
  expect_nvrtc_compiles(cases, {"sm_80"});
}

TEST(Emitted, PipelinesAndReuse) {
  const fs::path folder = HEDDLE_SOURCE_DIR "/tests/scripts/run";
  const Cases cases = cases_of({folder / "software_pipelines.py", folder / "shared_reuse.py"});
  ASSERT_GT(cases.size(), 10);
  expect_right_on_host(cases);
  expect_nvrtc_compiles(cases, {"sm_75", "sm_80"});
}

TEST(Emitted, CopiedLoops) {
  const fs::path folder = HEDDLE_SOURCE_DIR "/tests/scripts/run";
  const Cases cases = cases_of({folder / "staged_vectors.py", folder / "copied_loops.py"});
  ASSERT_GT(cases.size(), 5);
  expect_right_on_host(cases);
}

TEST(Emitted, NoPointerLiesBeforeASharedArray) {
  const Cases cases = cases_in(HEDDLE_SOURCE_DIR "/tests/scripts/run/copied_loops.py");
  const std::string text = emit_cuda(cases.back().pair.program).text;
  EXPECT_THAT(text, testing::HasSubstr("= &Row[t * 4];"));
  EXPECT_THAT(text, testing::Not(testing::ContainsRegex("= &Row[^;]*-")));
}

TEST(Emitted, SumsAreStoredInPairsWhereThePointerAllows) {
  const Build built = build_source(cases_in(HEDDLE_SOURCE_DIR "/examples/kernels/hgemm_mma.py").at(0).pair.program);
  EXPECT_THAT(built.files[0].bytes, testing::ContainsRegex("size_t.C % [48] == 0"));
  EXPECT_THAT(built.files[1].bytes, testing::Not(testing::HasSubstr("aligned to 8 bytes")));
}

/// `HEDDLE_FUZZ=20` takes twenty slices.
TEST(Emitted, GeneratedSchedules) {
  constexpr int kSlice = 100;
  const char* slices = std::getenv("HEDDLE_FUZZ");
  size_t programs = 0;
  for (int slice = 0; slice < (slices != nullptr ? std::stoi(slices) : 1); ++slice) {
    const Folder folder;
    folder.shell(concat("'" HEDDLE_SOURCE_DIR "/scripts/oracle' kernels --heddle none --write . --count ", kSlice,
                        " --first ", slice * kSlice));
    const Cases cases = cases_of(scripts_in(folder.path()));
    ASSERT_GT(cases.size(), kSlice / 5);
    expect_right_on_host(cases);
    expect_nvrtc_compiles(cases, {slice % 2 == 0 ? "sm_90" : "sm_80"});
    programs += cases.size();
  }
  std::cout << programs << " programs\n";
}

void expect_noticed(std::string_view part, std::string_view replacement, const std::string& failure) {
  const Cases cases = cases_in(HEDDLE_SOURCE_DIR "/examples/kernels/softmax.py");
  testing::TestPartResultArray results;
  {
    const testing::ScopedFakeTestPartResultReporter reporter(&results);
    expect_right_on_host(cases, [&](std::string& cuda) { cuda.replace(cuda.rfind(part), part.size(), replacement); });
  }
  ASSERT_GT(results.size(), 0);
  EXPECT_THAT(results.GetTestPartResult(0).message(), testing::HasSubstr(failure));
}

TEST(Emitted, TheHostNoticesFaults) {
  expect_noticed("__syncthreads();", "", "the unscheduled program gives");
  expect_noticed("__syncthreads();", "if (threadIdx.x > 0) __syncthreads();", "threads that do not come");
  expect_noticed("&Y[", "&Y[4 + ", "heap-buffer-overflow");
  expect_noticed("&Y[", "&Y[(i == 0) + ", "misaligned address");
}

}  // namespace
}  // namespace heddle::codegen::test
