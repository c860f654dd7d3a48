#include "tests/analysis/script/tvm/script.h"

#include <array>
#include <set>

#include "analysis/base/text.h"

namespace heddle::tvm {

Replay check(const std::string& text, std::optional<Release> release) {
  static constexpr std::string_view kMark = "# expect: ";
  const Source source("script.py", text);
  arith::Prover prover;
  Replay result = replay(source, {release}, prover);
  std::set<uint32_t> met;
  for (const Diagnostic& diagnostic : result.diagnostics) {
    const uint32_t number = source.position(diagnostic.origin.begin).line;
    const std::string_view line = source.line(number);
    const std::string said = concat(diagnostic.message, "; ", diagnostic.help);
    const size_t mark = line.find(concat(kMark, diagnostic.rule));
    if (mark == std::string_view::npos || !met.insert(number).second) {
      ADD_FAILURE() << "unexpected " << diagnostic.rule << ": " << said << "\n  at: " << line;
      continue;
    }
    const size_t fragment = std::min(mark + kMark.size() + diagnostic.rule.size() + 1, line.size());
    EXPECT_THAT(said, testing::HasSubstr(std::string(line.substr(fragment))));
  }
  for (uint32_t number = 1; number <= source.line_count(); ++number) {
    const std::string_view line = source.line(number);
    EXPECT_TRUE(met.contains(number) || line.find(kMark) == std::string_view::npos) << "nothing at: " << line;
  }
  return result;
}

Replay check_schedule(std::string_view text, std::optional<Release> release) {
  return check(concat(kImports, kScale, text), release);
}

std::vector<std::string> statuses(const Replay& replay) {
  static constexpr std::array<std::string_view, 3> kNames = {"complete", "partial", "raises"};
  std::vector<std::string> result;
  result.reserve(replay.entries.size());
  for (const Entry& entry : replay.entries) {
    result.push_back(concat(entry.name, " ", kNames.at(static_cast<size_t>(entry.status))));
  }
  return result;
}

}  // namespace heddle::tvm
