#include <fstream>
#include <iterator>

#include <gtest/gtest.h>

#include "tests/analysis/script/python/script.h"

namespace heddle::python {
namespace {

/// Each program also passes when CPython 3.12 runs it, with NumPy, click and Abseil, and with no arguments.
class Programs : public testing::TestWithParam<std::string> {};

TEST_P(Programs, EveryAssertionIsDecidedAndHolds) {
  std::ifstream file(HEDDLE_SOURCE_DIR "/tests/analysis/script/python/programs/" + GetParam() + ".py");
  const std::string text(std::istreambuf_iterator<char>(file), {});
  Script script(text + "finished = True\n");
  EXPECT_EQ(script["finished"], "True") << script.text(script.raised ? script.raised->origin : Origin());
  EXPECT_EQ(script.errors_passed, 0);
  size_t written = 0;
  for (size_t at = text.find("assert "); at != std::string::npos; at = text.find("assert ", at + 1)) ++written;
  EXPECT_GT(written, 0U);
  EXPECT_EQ(script.assertions.size(), written);
  for (const auto& [line, outcome] : script.assertions) EXPECT_EQ(outcome, Outcome::Held) << "line " << line;
}

INSTANTIATE_TEST_SUITE_P(Python, Programs,
                         testing::Values("numbers_and_text", "containers", "control", "classes", "inputs", "arrays",
                                         "enums", "deques", "json_texts", "options", "parser_classes"),
                         [](const auto& program) { return program.param; });

}  // namespace
}  // namespace heddle::python
