#include <algorithm>
#include <array>
#include <random>
#include <set>

#include <gtest/gtest.h>

#include "tests/analysis/script/syntax/support.h"

namespace heddle::syntax {
namespace {

/// Each statement starts a line, and none takes two.
constexpr std::string_view kSample = R"py(import tvm
from tvm.script import tir as T
sizes = {"m": 128, "n": [4, (8, 16)]}
def scale(a: T.handle, factor=2.0):
    """Scales a buffer."""
    A = T.match_buffer(a, (128,), "float32")
    for i in T.serial(128):
        with T.block(f"scale_{factor:.1f}"):
            v = T.axis.spatial(128, i)
            A[v] = A[v] * T.float32(factor)
        done = i
    return A
class Tuner(Base):
    def apply(self, sch):
        """Splits, then binds."""
        outer, inner = sch.split(sch.get_loops("scale")[0], factors=[None, 32])
        if self.gpu and inner is not None:
            sch.bind(inner, "threadIdx.x")
        return [x for x in (outer, inner) if x]
    limit = 1024
print(Tuner().apply(tvm.tir.Schedule(scale)))
)py";

/// Adds the lines on which a statement of `body` starts that did parse.
void collect_lines(const Source& source, const Body& body, std::set<uint32_t>& lines) {
  for (const Stmt* statement : body) {
    if (statement->kind != StmtKind::Error) lines.insert(source.position(statement->origin.begin).line);
    if (const auto* node = statement->as<FunctionDef>()) collect_lines(source, node->body, lines);
    if (const auto* node = statement->as<ClassDef>()) collect_lines(source, node->body, lines);
    if (const auto* node = statement->as<For>()) collect_lines(source, node->body, lines);
    if (const auto* node = statement->as<With>()) collect_lines(source, node->body, lines);
    if (const auto* node = statement->as<If>()) collect_lines(source, node->body, lines);
  }
}

/// Checks that in `text`, which is the sample with line `broken` changed, only that line's statement may be lost.
/// Gives whether it had an error.
bool expect_contained(const std::string& text, uint32_t broken) {
  static const Source kOriginal("", std::string(kSample));
  const Source source("", text);
  const Parsed parsed = parse(source);
  EXPECT_LE(parsed.diagnostics.size(), 1U) << text << errors_in(text);
  std::set<uint32_t> kept;
  collect_lines(source, parsed.module.body, kept);
  const auto indent = [&](uint32_t line) { return kOriginal.line(line).find_first_not_of(' '); };
  uint32_t end = broken + 1;
  while (end < kOriginal.line_count() && indent(end) > indent(broken)) ++end;
  for (uint32_t line = 1; line < source.line_count(); ++line) {
    if (line >= broken && line < end) continue;
    EXPECT_TRUE(kept.contains(line)) << "line " << line << " is lost in\n" << text;
  }
  return !parsed.diagnostics.empty();
}

TEST(Recovery, ABrokenStatementSparesTheOthers) {
  constexpr std::array kInsertions = {"(",    "[", "{",   ")",  "]", "\"",   "'",  "\"\"\"",
                                      "f\"{", ".", " = ", ",,", "$", " if ", " x "};
  const Source sample("", std::string(kSample));
  std::mt19937 random(1);
  int errors = 0;
  for (uint32_t line = 1; line < sample.line_count(); ++line) {
    const uint32_t start = sample.offset({line, 1});
    const size_t first = start + sample.line(line).find_first_not_of(' ') + 1;
    const size_t end = start + sample.line(line).size();
    for (const char* insertion : kInsertions) {
      const size_t at = first + random() % (end - first + 1);
      const std::string before(kSample.substr(0, at));
      errors += expect_contained(concat(before, insertion, kSample.substr(at)), line) ? 1 : 0;
      errors += expect_contained(concat(before, kSample.substr(end)), line) ? 1 : 0;
    }
  }
  EXPECT_GT(errors, 400);
}

TEST(Recovery, KeepsTheLinesBetweenErrors) {
  for (const char* broken : {"a.", "a =", "a(", "a 1", "a(1, 2, 3) + - - - -", "if a", "$a"}) {
    const std::string pair = concat(broken, "\nx\n");
    EXPECT_EQ(dump_text(repeated(pair, 3)) + " ", repeated("(error [a]) (do x) ", 3));
  }
}

TEST(Recovery, EveryPrefixKeepsItsWholeLines) {
  for (size_t size = 0; size <= kSample.size(); ++size) {
    const Source source("", std::string(kSample.substr(0, size)));
    const Parsed parsed = parse(source);
    EXPECT_LE(parsed.diagnostics.size(), 1U) << source.text();
    std::set<uint32_t> kept;
    collect_lines(source, parsed.module.body, kept);
    // The line before the last may be a header that has no body yet.
    for (uint32_t line = 1; line + 1 < source.line_count(); ++line) EXPECT_TRUE(kept.contains(line)) << source.text();
  }
}

TEST(Recovery, NoiseGetsLocatedErrors) {
  const std::string alphabet("()[]{}'\"\\#:=,.;@!*- \t\f\r\n\n\n\0fra1", 31);
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    std::string text(1 + random() % 40, ' ');
    std::generate(text.begin(), text.end(), [&] { return alphabet[random() % alphabet.size()]; });
    for (const Diagnostic& diagnostic : parse_text(text).diagnostics) {
      EXPECT_LT(diagnostic.origin.begin, diagnostic.origin.end) << quote(text);
      EXPECT_LE(diagnostic.origin.end, text.size()) << quote(text);
    }
  }
}

}  // namespace
}  // namespace heddle::syntax
