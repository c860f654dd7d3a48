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

/// More stages than a filter has bits: each stores in its own buffer what it loads from the one before.
struct Chain {
  static constexpr int kStages = 300;

  Chain() {
    for (int i = 0; i <= kStages; ++i) buffers.emplace_back(BufferInfo{.name = "B", .type = kInt32, .shape = {1}});
    const std::vector<Expr> first{0};
    for (int i = 0; i < kStages; ++i) {
      const Store store{.buffer = buffers[i + 1], .indices = first, .value = load(buffers[i], first)};
      stages.emplace_back(Block{.label = Label("stage" + std::to_string(i)), .body = store});
    }
    body = sequence(stages);
  }

  std::vector<Buffer> buffers;
  std::vector<Stmt> stages;
  Stmt body;
};

TEST(Sought, FindsAllThatIsWantedAndPassesOverMostOfTheRest) {
  const Chain chain;
  size_t visited = 0;
  const auto finds = [&](Sought sought, const Stmt& stage) {
    bool found = false;
    for_each_child(chain.body, sought, [&](const Stmt& child) {
      found = found || child.same(stage);
      ++visited;
    });
    return found;
  };
  for (int i = 0; i < Chain::kStages; ++i) {
    const Stmt& stage = chain.stages[i];
    const Label& label = stage.as<Block>()->label;
    for (const Sought sought : {mentions_of(chain.buffers[i]), mentions_of(chain.buffers[i + 1]),
                                writes_of(chain.buffers[i + 1]), block_with(label), blocks_named(label.name())}) {
      EXPECT_TRUE(finds(sought, stage));
    }
  }
  EXPECT_LT(visited, 5 * Chain::kStages * Chain::kStages / 4);
}

TEST(Sought, FindsABufferInTheShapeOfAnother) {
  const Chain chain;
  const std::vector<Expr> first{0};
  const Buffer sized(BufferInfo{.name = "S", .type = kInt32, .shape = {load(chain.buffers[0], first)}});
  const Stmt body = sequence({chain.stages[5], Allocate{sized, Store{sized, first, 1}}});
  const Stmt replaced = replace_buffers(body, {{chain.buffers[0], chain.buffers[1]}});
  const auto& allocate = *parts_of(replaced)[1].as<Allocate>();
  EXPECT_EQ(allocate.buffer->shape[0].buffer(), chain.buffers[1]);
  EXPECT_EQ(allocate.body.as<Store>()->buffer, allocate.buffer);
}

TEST(Allocations, ChangeWithoutTheirCopies) {
  const std::vector<Buffer> buffers = Chain().buffers;
  const Allocations first{buffers[0], buffers[1]};
  Allocations second = first;
  second.replace(buffers[0], buffers[2]);
  Allocations third = second;
  third.remove(buffers[1]);
  third.add(buffers[3]);
  const auto listed = [](const Allocations& some) { return std::vector(some.begin(), some.end()); };
  EXPECT_EQ(listed(first), (std::vector{buffers[0], buffers[1]}));
  EXPECT_EQ(listed(second), (std::vector{buffers[2], buffers[1]}));
  EXPECT_EQ(listed(third), (std::vector{buffers[2], buffers[3]}));
  EXPECT_TRUE(may_meet(third.filter(), buffers[2].filter()) && may_meet(third.filter(), buffers[3].filter()));
}

TEST(Rewrite, KeepsASequenceFlat) {
  const Chain chain;
  const auto replaced = [&](const Stmt& stmt) {
    return statements_of(replace_at(Path{chain.body, chain.stages[7]}, stmt));
  };
  const std::vector<Stmt> longer = replaced(sequence({chain.stages[0], chain.stages[1]}));
  ASSERT_EQ(longer.size(), Chain::kStages + 1);
  EXPECT_TRUE(longer[6].same(chain.stages[6]) && longer[8].same(chain.stages[1]) && longer[9].same(chain.stages[8]));
  EXPECT_EQ(replaced({}).size(), Chain::kStages - 1);
  const Stmt pair = sequence({chain.stages[0], chain.stages[1]});
  EXPECT_TRUE(replace_at(Path{pair, chain.stages[0]}, {}).same(chain.stages[1]));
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
