/// Makes a test of each script under tests/scripts and examples.
///
/// A script must give exactly the errors, warnings and `unproved` hints that its `# expect: SEVERITY[RULE]` comments
/// mark, and the other hints that they mark. Unless it expects an error or `not-analyzed`, it must be analyzed
/// completely. Scripts under `run/` and the examples are also simulated, and compared with their unscheduled programs.
///
///     # heddle: tvm-version 0.19
///     # heddle: set n=70, m=3

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <regex>
#include <set>
#include <sstream>

#include <gmock/gmock.h>

#include "analysis/base/text.h"
#include "analysis/driver/analyze.h"
#include "analysis/rules/catalog.h"
#include "codegen/run.h"

namespace heddle {
namespace {

namespace fs = std::filesystem;

/// The first two groups of each match.
std::vector<std::pair<std::string, std::string>> find_all(std::string_view text, const char* pattern) {
  std::vector<std::pair<std::string, std::string>> found;
  const std::regex regex(pattern);
  for (std::cregex_iterator match(text.begin(), text.end(), regex); match != std::cregex_iterator(); ++match) {
    found.emplace_back((*match)[1], (*match)[2]);
  }
  return found;
}

Source read(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return {path.string(), text.str()};
}

class Script : public testing::Test {
 public:
  Script(const fs::path& path, bool simulate) : source_(read(path)), simulate_(simulate) {}

  void TestBody() override {
    driver::Options options;
    codegen::RunOptions run;
    std::set<std::string> expected;
    for (uint32_t number = 1; number <= source_.line_count(); ++number) {
      const std::string_view line = source_.line(number);
      if (const size_t mark = line.find("# expect:"); mark != std::string_view::npos) {
        for (const auto& [severity, rule] : find_all(line.substr(mark), R"((\w+)\[([a-z-]+)\])")) {
          expected.insert(concat(number, ": ", severity, "[", rule, "]"));
        }
      }
      if (line.starts_with("# heddle: tvm-version ")) options.release = parse_release(line.substr(line.rfind(' ') + 1));
      if (line.starts_with("# heddle: set ")) {
        for (const auto& value : find_all(line, R"((\w+)=([^, ]+))")) run.values.push_back(value);
      }
    }

    const driver::Analysis analysis = driver::analyze(source_, options);
    compare(analysis.diagnostics, expected);
    const auto stops = [](const std::string& mark) {
      return mark.find("error[") != std::string::npos || mark.ends_with("[not-analyzed]");
    };
    if (std::none_of(expected.begin(), expected.end(), stops)) expect_complete(analysis);
    if (simulate_) expect_right_results(analysis, run);
  }

 private:
  void compare(const Diagnostics& diagnostics, const std::set<std::string>& expected) {
    std::set<std::string> found;
    for (const Diagnostic& diagnostic : diagnostics) {
      const std::string mark = concat(source_.position(diagnostic.origin.begin).line, ": ",
                                      name_of(diagnostic.severity), "[", diagnostic.rule, "]");
      if (diagnostic.severity != Severity::Hint || diagnostic.rule == "unproved" || expected.contains(mark))
        found.insert(mark);
      report_ += concat(source_.path(), ":", mark, " ", diagnostic.message, "\n");
      EXPECT_THAT(rules::catalog(),
                  testing::Contains(testing::Field(&rules::RuleInfo::name, diagnostic.rule)).Times(1));
    }
    EXPECT_THAT(found, testing::ContainerEq(expected)) << report_;
  }

  void expect_complete(const driver::Analysis& analysis) const {
    EXPECT_FALSE(analysis.entries.empty());
    for (const driver::Entry& entry : analysis.entries) {
      EXPECT_EQ(entry.replay.status, tvm::Status::Complete) << entry.replay.name << "\n" << report_;
      EXPECT_EQ(entry.replay.assertions.undecided, 0) << entry.replay.name << "\n" << report_;
    }
  }

  void expect_right_results(const driver::Analysis& analysis, const codegen::RunOptions& run) const {
    int simulated = 0;
    for (const driver::Entry& entry : analysis.entries) {
      for (const driver::Checked& function : entry.functions) {
        ASSERT_TRUE(function.lowered.program) << function.name << "\n" << report_;
        codegen::RunOptions own = run;
        std::erase_if(own.values, [&](const auto& value) {
          const std::vector<ir::Var>& scalars = function.lowered.program->scalars;
          return std::none_of(scalars.begin(), scalars.end(),
                              [&](const ir::Var& v) { return v.name() == value.first; });
        });
        const codegen::RunResult result = codegen::run(function.unscheduled, *function.lowered.program, own);
        EXPECT_EQ(result.status, codegen::RunResult::Status::Matches)
            << entry.replay.name << ", " << function.name << ": " << result.message
            << (result.mismatch ? to_string(*result.mismatch) : "")
            << join(result.diagnostics, "\n", [](const Diagnostic& fault) { return fault.message; });
        ++simulated;
      }
    }
    EXPECT_GT(simulated, 0);
  }

  Source source_;
  bool simulate_;
  std::string report_;
};

void register_scripts(const fs::path& folder) {
  std::set<fs::path> paths;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(folder)) {
    if (file.path().extension() == ".py") paths.insert(file.path());
  }
  for (const fs::path& path : paths) {
    const std::string suite = path.parent_path().filename().string();
    const bool is_call = suite.starts_with("call_from_");
    // Beside the kernel of such an example stand the programs that call it.
    if (is_call && read(path).text().find("import tvm") == std::string::npos) continue;
    const bool simulate = suite == "run" || suite == "examples" || is_call;
    testing::RegisterTest(suite.c_str(), path.stem().c_str(), nullptr, nullptr, path.c_str(), 1,
                          [=]() -> testing::Test* { return new Script(path, simulate); });
  }
}

}  // namespace
}  // namespace heddle

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  heddle::register_scripts(HEDDLE_SOURCE_DIR "/tests/scripts");
  heddle::register_scripts(HEDDLE_SOURCE_DIR "/examples");
  return RUN_ALL_TESTS();
}
