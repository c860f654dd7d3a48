#include <gmock/gmock.h>

#include "analysis/ir/build.h"
#include "analysis/ir/compare.h"
#include "analysis/ir/print.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::ir {
namespace {

/// Fills a buffer of symbolic size, in the names given.
Function fill(const std::string& buffer_name, const std::string& loop_name, int value) {
  const Var n("n");
  const Var i(loop_name);
  const Var v(loop_name);
  const Buffer buffer(BufferInfo{.name = buffer_name, .type = kInt32, .shape = {n}});
  const Block block{.label = Label("say \"hi\""),
                    .iters = {{.var = v, .domain = range_to(n), .value = i}},
                    .writes = {{buffer, {point_range(v)}}},
                    .body = Store{.buffer = buffer, .indices = {v}, .value = value}};
  return {.name = "fill",
          .params = {{Var("a", kHandle), buffer}},
          .body = Block{.label = Label("root"), .body = For{.var = i, .range = range_to(n), .body = block}}};
}

TEST(Print, MakesNamesValidAndDistinct) {
  EXPECT_EQ(to_script(fill("A.shared", "in", 1), 19), R"(@T.prim_func(private=True)
def fill(a: T.handle):
    n = T.int32()
    A_shared = T.match_buffer(a, (n,), "int32")
    for in_ in range(n):
        with T.block("say \"hi\""):
            in__1 = T.axis.spatial(n, in_)
            T.reads()
            T.writes(A_shared[in__1])
            A_shared[in__1] = 1
)");
}

TEST(Print, FollowsTheRelease) {
  EXPECT_THAT(to_script(fill("A", "i", 1), 26), testing::HasSubstr("@T.prim_func(private=True, s_tir=True)"));
  EXPECT_THAT(to_script(fill("A", "i", 1), 26), testing::HasSubstr("T.sblock("));
}

TEST(Compare, IgnoresNamesOnly) {
  EXPECT_EQ(difference(fill("A", "i", 1), fill("B", "j", 1)), std::nullopt);
  EXPECT_EQ(difference(fill("A", "i", 1), fill("A", "i", 2)),
            "in a store to \"A\", the value is 1 on one side and 2 on the other");
}

TEST(Rewrite, SharesWhatItDoesNotChange) {
  const Stmt body = fill("A", "i", 1).body;
  EXPECT_TRUE(substitute(body, {{Var("other"), 1}}).same(body));
  const Stmt pair = sequence({body, Barrier{}});
  const Path path = find_path(pair, [](const Stmt& stmt) { return stmt.as<Barrier>() != nullptr; });
  EXPECT_TRUE(replace_at(path, {}).same(body));
}

TEST(Rewrite, DuplicatesWithNewDefinitions) {
  const Function original = fill("A", "i", 1);
  Function copy = original;
  copy.body = duplicate(original.body);
  EXPECT_EQ(difference(original, copy), std::nullopt);
  const For& loop = *original.body.as<Block>()->body.as<For>();
  EXPECT_FALSE(uses(copy.body, loop.var));
  EXPECT_TRUE(find_block(copy.body, loop.body.as<Block>()->label).empty());
}

}  // namespace
}  // namespace heddle::ir
