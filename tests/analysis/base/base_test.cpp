#include <gtest/gtest.h>

#include "analysis/base/release.h"
#include "analysis/base/source.h"
#include "analysis/base/text.h"

namespace heddle {
namespace {

TEST(Source, CountsLinesAndColumns) {
  const Source source("a.py", "a\r\né😀x\rlast");
  EXPECT_EQ(source.line_count(), 3U);
  EXPECT_EQ(source.line(2), "é😀x");
  EXPECT_EQ(source.position(9), (Position{2, 3}));
  EXPECT_EQ(source.position(9, ColumnUnit::Utf16), (Position{2, 4}));
  EXPECT_EQ(source.offset({2, 4}, ColumnUnit::Utf16), 9U);
  EXPECT_EQ(source.offset({1, 99}), 1U);
  EXPECT_EQ(source.offset({9, 1}), source.text().size());
}

TEST(Text, QuotesOnOneLine) { EXPECT_EQ(quote("a\"\\\n\x1b"), R"("a\"\\\n\x1b")"); }

TEST(Text, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string> names = {"product", "producer", "B"};
  EXPECT_EQ(closest_name("prodcut", names), "product");
  EXPECT_EQ(closest_name("b", names), "B");
  EXPECT_EQ(closest_name("C", names), std::nullopt);
  EXPECT_EQ(closest_name("matmul", names), std::nullopt);
}

TEST(Release, ReadsAndPrints) {
  EXPECT_EQ(parse_release("v0.19.dev0"), 19);
  EXPECT_EQ(parse_release("0.5"), std::nullopt);
  EXPECT_EQ(parse_release("0.19x"), std::nullopt);
  EXPECT_EQ(to_string(Releases::between(9, 12) | Releases::only(19)), "0.9 to 0.12, 0.19");
}

}  // namespace
}  // namespace heddle
