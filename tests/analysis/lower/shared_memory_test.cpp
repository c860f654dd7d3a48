#include "analysis/lower/shared_memory.h"

#include "analysis/ir/visit.h"
#include "analysis/lower/async_copies.h"
#include "analysis/lower/pipelines.h"
#include "tests/analysis/lower/support.h"

namespace heddle::lower::test {
namespace {

using Numbers = std::vector<int64_t>;

/// The stores, barriers ("|", or ":" for a warp), commits, waits and loops, in the order of the text.
std::string events_of(const Stmt& stmt) {
  if (const auto* store = stmt.as<Store>()) return store->buffer->name + ' ';
  if (const auto* barrier = stmt.as<Barrier>()) return barrier->scope == "warp" ? ": " : "| ";
  if (is_commit(stmt)) return "commit ";
  if (const std::optional<int64_t> pending = as_wait(stmt)) return "wait" + std::to_string(*pending) + ' ';
  std::string inside;
  for_each_child(stmt, [&](const Stmt& child) { inside += events_of(child); });
  return stmt.kind() == StmtKind::For ? "{ " + inside + "} " : inside;
}

struct SharedMemory : LowerTest {
  Array in{"A", {1 << 16}}, out{"B", {1 << 16}};
  Array tile{"S", {64}, "shared"};

  Lowered in_threads(const Stmts& body) const { return lowered({in, out}, {}, {bound(t, 64, "threadIdx.x", body)}); }
  static const Kernel& kernel_of(const Lowered& all) { return all.program.value().kernels.at(0); }
  static std::string events(const Lowered& all) { return events_of(kernel_of(all).body); }

  Stmt pipelined(const Stmt& body, const Numbers& stages, const Numbers& order, const Numbers& async = {}) const {
    For result = *loop(k, 9, {body}).as<For>();
    for (const auto& [key, numbers] : {std::pair{kStages, stages}, {kOrder, order}, {kAsyncStages, async}}) {
      for (const int64_t number : numbers) result.annotations[std::string(key)].items.push_back({number});
    }
    return result;
  }

  /// Fetches a tile, and reads its element `index`.
  Stmt through_tile(const Expr& index) const {
    return Allocate{tile, sequence({set(tile(t), in(k * 64 + t)), set(out(k * 64 + t), tile(index))})};
  }

  /// Fills a buffer of that length, and reads it backwards.
  Stmt mirrored(const std::string& name, int length) const {
    const Array own{name, {length}, "shared"};
    const Var a = i.fresh();
    const Var c = j.fresh();
    return Allocate{own, sequence({loop(a, length / 64, {set(own(a * 64 + t), in(a * 64 + t))}),
                                   loop(c, length / 64, {set(out(t), out(t) + own(length - 1 - c * 64 - t))})})};
  }
};

TEST_F(SharedMemory, APipelineHasOneBarrierInEachTrip) {
  const Lowered all = in_threads({pipelined(through_tile(63 - t), {0, 1}, {0, 1})});
  EXPECT_EQ(events(all), "S { | S B } | B ");
  EXPECT_EQ(kernel_of(all).shared.at(0)->shape[0].as_int(), 2 * 64);
}

TEST_F(SharedMemory, SoHasAShortOne) {
  for (const int64_t depth : {1, 2, 3}) {
    For few = *pipelined(through_tile(63 - t), {0, depth}, {0, 1}).as<For>();
    few.range.extent = depth + 2;
    EXPECT_THAT(events(in_threads({few})), HasSubstr("{ | S B }")) << depth;
  }
}

TEST_F(SharedMemory, AFetchAfterTheLastReadNeedsOneVersion) {
  const Lowered all = in_threads({pipelined(through_tile(63 - t), {0, 1}, {1, 0})});
  EXPECT_EQ(events(all), "S { | B | S } | B ");
  EXPECT_EQ(kernel_of(all).shared.at(0)->shape[0].as_int(), 64);
}

TEST_F(SharedMemory, AWaitComesForwardToTheBarrierBeforeTheNextCopy) {
  const Lowered all = in_threads({pipelined(through_tile(63 - t), {0, 2}, {0, 1}, {0})});
  EXPECT_EQ(events(all), "S commit S commit { wait1 | S commit B } { wait1 | commit B } ");
  EXPECT_EQ(kernel_of(all).shared.at(0)->shape[0].as_int(), 3 * 64);
}

TEST_F(SharedMemory, AThreadThatReadsItsOwnCopiesOnlyWaits) {
  EXPECT_EQ(events(in_threads({pipelined(through_tile(t), {0, 2}, {0, 1}, {0})})),
            "S commit S commit { S commit wait2 B } { commit wait2 B } ");
}

TEST_F(SharedMemory, AnInnerPipelineKeepsItsTwoVersionsInRegisters) {
  const Array held{"R", {1}, "local"};
  const Stmt step = sequence({set(held(0), tile(floor_mod(t + i, 64))), set(out(t), out(t) + held(0))});
  For inner = *pipelined(Allocate{held, step}, {0, 1}, {0, 1}).as<For>();
  inner.var = i;
  inner.range.extent = 4;
  const Stmt body = Allocate{tile, sequence({set(tile(t), in(k * 64 + t)), inner})};
  const Lowered all = in_threads({pipelined(body, {0, 1, 2, 2}, {0, 2, 1, 3}, {0})});
  EXPECT_THAT(events(all), HasSubstr("{ S commit R B R B R B wait1 | R B }"));
  const Path path = find_path(kernel_of(all).body, [](const Stmt& stmt) { return stmt.kind() == StmtKind::Allocate; });
  EXPECT_EQ(path.back().as<Allocate>()->buffer->shape[0].as_int(), 2);
}

TEST_F(SharedMemory, ALoopThatReadsItsOwnResultsIsNotPipelined) {
  const auto reading = [&](int back) {
    const Stmt body =
        sequence({set(tile(t), out((k + 2 - back) * 64 + t)), set(out((k + 2) * 64 + t), tile(t) + in(t))});
    return in_threads({pipelined(Allocate{tile, body}, {0, 1}, {0, 1})});
  };
  EXPECT_EQ(events(reading(1)), "{ S B } ");
  EXPECT_THAT(reading(1).diagnostics.at(0).message, HasSubstr("an element of \"B\" in the other order"));
  EXPECT_EQ(events(reading(2)), "S { S B } B ");
}

TEST_F(SharedMemory, CopiesThatOverwriteEachOtherAreNotLate) {
  const Stmt body = sequence({loop(i, 2, {set(tile(t), in(k * 128 + i * 64 + t))}), set(out(k * 64 + t), tile(t))});
  EXPECT_EQ(events(in_threads({pipelined(Allocate{tile, body}, {0, 1}, {0, 1}, {0})})), "{ S } { { S } B } B ");
}

TEST_F(SharedMemory, IsReusedAfterABarrier) {
  const Lowered all = in_threads({mirrored("P", 1024), mirrored("Q", 512)});
  EXPECT_EQ(events(all), "{ P } | { B } | { Q } | { B } ");
  EXPECT_EQ(pool_bytes(kernel_of(all).overlays, false), 4096);
}

TEST_F(SharedMemory, IsNotReusedWhereThatGainsNothing) {
  EXPECT_EQ(events(in_threads({mirrored("P", 128), mirrored("Q", 128)})), "{ P } | { B } { Q } | { B } ");
}

TEST_F(SharedMemory, IsReusedInsideALoopOnlyToFit) {
  const auto pool = [&](int length) {
    return pool_bytes(kernel_of(in_threads({loop(k, 3, {mirrored("P", length), mirrored("Q", length)})})).overlays,
                      false);
  };
  EXPECT_EQ(pool(4096), 0);
  EXPECT_EQ(pool(8192), 8192 * 4);
}

TEST_F(SharedMemory, AWarpThatReadsItsOwnWritesWaitsAlone) {
  const auto reading = [&](const Expr& index) {
    return events(in_threads({Allocate{tile, sequence({set(tile(t), in(t)), set(out(t), tile(index))})}}));
  };
  EXPECT_EQ(reading(floor_div(t, 32) * 32 + 31 - floor_mod(t, 32)), "S : B ");
  EXPECT_EQ(reading(floor_mod(t + 1, 64)), "S | B ");
}

}  // namespace
}  // namespace heddle::lower::test
