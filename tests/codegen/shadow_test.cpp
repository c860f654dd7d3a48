#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "analysis/base/text.h"
#include "analysis/lower/warp_ops.h"
#include "codegen/inspect.h"
#include "tests/codegen/programs.h"

namespace heddle::codegen::test {
namespace {

using lower::LaneOp;
using lower::MatrixOp;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

/// Kernels that lowering would not make, with no function to compare them with.
class Shadow : public testing::Test {
 protected:
  Pair kernel(const Stmt& body, int count, int blocks = 1) const {
    Pair pair = threads({x, y}, t, count, body);
    pair.function.body = ir::Barrier{};
    pair.kernel().grid[0] = {b, blocks};
    pair.kernel().shared = {tile};
    return pair;
  }

  Diagnostic fault_in(const Stmt& body, int count = 8, int blocks = 1) const {
    const Pair pair = kernel(body, count, blocks);
    const Inspection found =
        inspect(pair.function, {.placed = pair.function, .program = pair.program}, {.needs_reference = false});
    EXPECT_THAT(found.gaps, ElementsAre());
    return found.fault.value_or(Diagnostic{.rule = "none"});
  }

  std::vector<int32_t> results(const Stmt& body, int count) const { return results(kernel(body, count)); }

  /// `y`, where `x` counts from 0.
  static std::vector<int32_t> results(const Pair& pair) {
    std::vector<int32_t> numbers(kLength);
    std::iota(numbers.begin(), numbers.end(), 0);
    const RunResult result = pair.run({.inputs = {{"x", array(ir::kInt32, numbers)}}, .outputs = {"y"}});
    EXPECT_THAT(result.diagnostics, ElementsAre());
    return result.outputs.empty() ? numbers : elements<int32_t>(result.outputs[0]);
  }

  static Expr shuffle(const Expr& value, const Expr& lane, int width = 32, int64_t mask = UINT32_MAX,
                      LaneOp::Kind kind = LaneOp::Kind::Shuffle) {
    return call_of(LaneOp{kind, ir::int_literal(mask, lower::kLaneMask), value, lane, width}, kHere);
  }

  static Stmt matrix(const MatrixOp& op) { return ir::Evaluate{call_of(op, kHere), kHere}; }

  static constexpr int kLength = 1024;
  Var t{"t"};
  Var b{"b"};
  Var k{"k"};
  Buffer x = buffer("x", ir::kInt32, {kLength});
  Buffer y = buffer("y", ir::kInt32, {kLength});
  Buffer tile = buffer("tile", ir::kInt32, {kLength}, "shared");
  Buffer own = buffer("own", ir::kInt32, {4}, "local");
};

TEST_F(Shadow, NamesBothPartiesOfARace) {
  const Stmt reads = guarded(eq(t, 2), set(y, 0, at(tile, 5)));
  const Diagnostic race = fault_in(ir::sequence({set(tile, t, at(x, t)), reads}));
  EXPECT_EQ(race.message, "two threads race for tile[5], with no barrier between them");
  EXPECT_THAT(race.notes, ElementsAre(Field(&Note::message, "tile[5] is read at blockIdx.x = 0, threadIdx.x = 2"),
                                      Field(&Note::message, "tile[5] is written at blockIdx.x = 0, threadIdx.x = 5")));
  EXPECT_EQ(fault_in(ir::sequence({set(tile, t, at(x, t)), ir::Barrier{}, reads})).rule, "none");
  EXPECT_EQ(fault_in(set(y, t, b), 8, 2).message, "two blocks race for y[1]");
}

TEST_F(Shadow, LetsThreadsStoreOneValueUnlessItComesFromThePlace) {
  EXPECT_EQ(fault_in(ir::sequence({set(tile, 0, at(x, 3)), set(y, t, at(tile, 0))}), 40, 2).rule, "none");
  EXPECT_EQ(fault_in(ir::sequence({set(y, 0, 0), set(y, 0, at(y, 0) * 2)})).rule, "data-race");
  EXPECT_EQ(fault_in(set(y, 0, maximum(at(y, 0), 100))).rule, "data-race");
}

TEST_F(Shadow, FollowsUnwrittenValuesToWhereTheyMatter) {
  const auto with_own = [&](const Stmt& use) {
    return fault_in(ir::Allocate{own, ir::sequence({set(own, 0, 1), set(own, 1, at(own, 3) + 1), use})});
  };
  EXPECT_EQ(with_own(set(y, t, at(own, 1))).message, "the result y[0] is made from unwritten memory");
  EXPECT_THAT(with_own(set(y, t, at(own, 1))).notes.at(0).message, HasSubstr("own[3] is read"));
  EXPECT_EQ(with_own(set(y, t, at(x, floor_mod(at(own, 1), 4)))).message, "an address depends on unwritten memory");
  EXPECT_EQ(with_own(guarded(gt(at(own, 1), 0), set(y, t, 0))).message, "a branch depends on unwritten memory");
  EXPECT_EQ(with_own(set(y, t, if_then_else(gt(at(own, 1), 0), at(x, 0), 1))).rule, "uninitialized-read");
  EXPECT_EQ(with_own(set(y, t, shuffle(at(own, 1), 0))).rule, "uninitialized-read");

  EXPECT_EQ(with_own(ir::sequence({set(y, t, at(own, 1)), set(y, t, at(own, 0))})).rule, "none");
  EXPECT_EQ(with_own(set(y, t, select(lt(t, 8), at(own, 0), at(own, 1)))).rule, "none");
  EXPECT_EQ(with_own(set(own, 2, if_then_else(gt(at(own, 1), 0), at(x, 0), 1))).rule, "none");
  EXPECT_EQ(with_own(set(own, 2, shuffle(at(own, 1), 0))).rule, "none");
}

TEST_F(Shadow, ForgetsMemoryThatIsAllocatedAgain) {
  const Stmt body = ir::sequence({guarded(eq(k, 0), set(own, 0, 1)), set(y, t, at(own, 0))});
  EXPECT_EQ(fault_in(ir::Allocate{own, loop(k, 2, body)}).rule, "none");
  EXPECT_EQ(fault_in(loop(k, 2, ir::Allocate{own, body})).rule, "uninitialized-read");
  const Stmt kept = ir::sequence({guarded(eq(b, 0), set(tile, t, 1)), set(y, b * 8 + t, at(tile, t))});
  EXPECT_EQ(fault_in(kept, 8, 2).rule, "uninitialized-read");
}

/// One thread's access to one element, and the barriers before it.
struct Access {
  int block = 0;
  int thread = 0;
  int stored = 0;  ///< 0 for a load.
  int barriers = 0;
  int warp_barriers = 0;  ///< Those of the block included.
};

bool is_apart(const Access& a, const Access& b) {
  if (a.block != b.block) return true;
  const bool share_warp = a.thread / 32 == b.thread / 32;
  return a.thread != b.thread && (share_warp ? a.warp_barriers == b.warp_barriers : a.barriers == b.barriers);
}

/// By the definition, over all pairs.
bool has_race(const std::vector<Access>& accesses) {
  for (size_t i = 0; i < accesses.size(); ++i) {
    int value = accesses[i].stored;
    for (size_t j = 0; j < i && accesses[i].stored == 0; ++j) {
      if (accesses[j].stored != 0 && !is_apart(accesses[i], accesses[j])) value = accesses[j].stored;
    }
    for (const Access& other : accesses) {
      if (other.stored != 0 && other.stored != value && is_apart(accesses[i], other)) return true;
    }
  }
  return false;
}

TEST_F(Shadow, FindsExactlyTheRacesOfTheDefinition) {
  std::mt19937 chance(1);
  const auto below = [&](int count) { return static_cast<int>(chance() % count); };
  int races = 0;
  constexpr int kPrograms = 1500;
  for (int program = 0; program < kPrograms; ++program) {
    std::vector<Stmt> steps;
    std::vector<Access> accesses;
    Access next;
    std::string text;
    for (int count = 3 + below(8); count > 0; --count) {
      const int kind = below(8);
      next.barriers += kind == 0 ? 1 : 0;
      next.warp_barriers += kind <= 1 ? 1 : 0;
      next.block = below(6) / 5;
      next.thread = std::array{0, 1, 1, 2, 32}[below(5)];
      next.stored = std::array{0, 0, 10, 10, 10, 20}[below(6)];
      const Stmt access = next.stored != 0 ? set(x, 0, next.stored) : set(y, count, at(x, 0));
      const std::array<Stmt, 4> kinds = {ir::Barrier{}, ir::Barrier{"warp"}, ir::Evaluate{shuffle(t, 0)},
                                         guarded(logical_and(eq(b, next.block), eq(t, next.thread)), access)};
      steps.push_back(kinds[std::min(kind, 3)]);
      if (kind >= 3) accesses.push_back(next);
      text += kind < 3 ? concat("wait ", kind, "; ") : concat(next.block, ".", next.thread, ": ", next.stored, "; ");
    }
    races += has_race(accesses) ? 1 : 0;
    ASSERT_EQ(fault_in(ir::sequence(steps), 33, 2).rule, has_race(accesses) ? "data-race" : "none") << text;
  }
  EXPECT_GT(races, kPrograms / 4);
  EXPECT_LT(races, kPrograms * 3 / 4);
}

using Warp = Shadow;

TEST_F(Warp, ShufflesWithinGroups) {
  const auto first_eight = [&](LaneOp::Kind kind, int operand) {
    std::vector<int32_t> all = results(set(y, t, shuffle(at(x, t), operand, 4, UINT32_MAX, kind)), 40);
    EXPECT_EQ(all[34], all[2] + 32);
    all.resize(8);
    return all;
  };
  EXPECT_THAT(first_eight(LaneOp::Kind::Shuffle, 5), ElementsAre(1, 1, 1, 1, 5, 5, 5, 5));
  EXPECT_THAT(first_eight(LaneOp::Kind::ShuffleUp, 1), ElementsAre(0, 0, 1, 2, 4, 4, 5, 6));
  EXPECT_THAT(first_eight(LaneOp::Kind::ShuffleDown, 3), ElementsAre(3, 1, 2, 3, 7, 5, 6, 7));
  EXPECT_THAT(first_eight(LaneOp::Kind::ShuffleDown, 35), ElementsAre(3, 1, 2, 3, 7, 5, 6, 7));
  EXPECT_THAT(first_eight(LaneOp::Kind::ShuffleXor, 5), ElementsAre(0, 1, 2, 3, 1, 0, 3, 2));
}

TEST_F(Warp, VotesAndCountsItsActiveLanes) {
  const Expr all = ir::int_literal(UINT32_MAX, lower::kLaneMask);
  const Expr votes = call_of(LaneOp{LaneOp::Kind::Ballot, all, ge(t, 5)}, kHere);
  EXPECT_EQ(results(set(y, t, cast(ir::kInt32, votes)), 8)[0], 0b1110'0000);
  const Expr active = call_of(LaneOp{LaneOp::Kind::ActiveMask}, kHere);
  EXPECT_EQ(results(guarded(lt(t, 3), set(y, t, cast(ir::kInt32, active))), 8)[1], 0b111);
}

TEST_F(Warp, NeedsTheLanesOfItsMask) {
  const auto among_four = [&](const Expr& value) { return fault_in(guarded(lt(t, 4), set(y, t, value))).message; };
  EXPECT_EQ(among_four(shuffle(t, 3, 32, 0xf)), "");
  EXPECT_EQ(among_four(shuffle(t, 3)), "");  // The others have ended.
  const Stmt apart = ir::sequence({guarded(lt(t, 4), set(y, t, shuffle(t, 3))), set(y, t, shuffle(t, 0))});
  EXPECT_EQ(fault_in(apart).message, "lane 0 waits here for lane 4 of its warp, which does not come");
  EXPECT_EQ(among_four(shuffle(t, 5, 32, 0xf)), "lane 0 needs lane 5 of its warp, which is not active here");
  EXPECT_EQ(among_four(shuffle(t, 9, 32, 0xf)), "lane 0 needs lane 9 of its warp, which does not exist");
  EXPECT_EQ(among_four(shuffle(t, 0, 32, 0x7)), "lane 3 makes this call, but is not in its own mask");
  EXPECT_EQ(fault_in(set(y, t, shuffle(t, 0, 6))).rule, "warp-extent");
}

TEST_F(Warp, MultipliesFragments) {
  const Buffer left = buffer("left", ir::kInt32, {8 * 16}, "wmma.matrix_a");
  const Buffer right = buffer("right", ir::kInt32, {16 * 32}, "wmma.matrix_b");
  const Buffer sum = buffer("sum", ir::kInt32, {8 * 32}, "wmma.accumulator");
  const std::array shape{8, 32, 16};
  const auto product = [&](const Expr& start) {
    Stmt body = ir::sequence({matrix({MatrixOp::Kind::Fill, shape, {{sum, 0}}, 7}),
                              matrix({MatrixOp::Kind::Load, shape, {{left, 0}, {x, start}}, 24}),
                              matrix({MatrixOp::Kind::Load, shape, {{right, 0}, {x, 256}}, 16, true}),
                              matrix({MatrixOp::Kind::Multiply, shape, {{sum, 0}, {left, 0}, {right, 0}, {sum, 0}}}),
                              matrix({MatrixOp::Kind::Store, shape, {{y, 0}, {sum, 0}}, 40})});
    for (const Buffer& fragment : {left, right, sum}) body = ir::Allocate{fragment, body};
    return body;
  };
  int expected = 7;
  for (int depth = 0; depth < 16; ++depth) expected += (8 + 3 * 24 + depth) * (256 + 29 * 16 + depth);
  EXPECT_EQ(results(product(8), 32)[3 * 40 + 29], expected);
  EXPECT_EQ(fault_in(product(8), 32).rule, "none");
  EXPECT_EQ(fault_in(product(8), 16).rule, "warp-access");
  EXPECT_EQ(fault_in(guarded(lt(t, 31), product(8)), 32).rule, "warp-access");
  EXPECT_THAT(fault_in(product(t * 8), 32).message, HasSubstr("different values"));
  EXPECT_EQ(fault_in(product(2), 32).rule, "misaligned-access");
}

TEST_F(Warp, MultipliesRegistersThatItLoadedAsMatrices) {
  const ir::Type half = type("int16");
  const Buffer stage = buffer("stage", half, {512}, "shared");
  const Buffer left = buffer("left", half, {8}, "local");
  const Buffer right = buffer("right", half, {8}, "local");
  const std::array shape{16, 8, 16};
  // Two 16 x 16 matrices by rows. Of the second, the first 8 columns are used.
  const Expr row = floor_mod(t, 16) * 16 + floor_div(t, 16) * 8;
  const Expr place = (floor_div(t, 4) + floor_div(k, 2) * 8) * 8 + floor_mod(t, 4) * 2 + floor_mod(k, 2);
  Stmt body = ir::sequence(
      {loop(k, 16, set(stage, t * 16 + k, cast(half, at(x, t * 16 + k)))), ir::Barrier{}, loop(k, 4, set(own, k, 0)),
       matrix({MatrixOp::Kind::LoadRegisters, {32, 8, 0}, {{left, 0}, {stage, row}}}),
       matrix({MatrixOp::Kind::LoadRegisters, {32, 8, 0}, {{right, 0}, {stage, row + 256}}, 0, true}),
       matrix({MatrixOp::Kind::MultiplyRegisters, shape, {{own, 0}, {left, 0}, {right, 0}, {own, 0}}}),
       loop(k, 4, set(y, place, at(own, k)))});
  for (const Buffer& registers : {left, right, own}) body = ir::Allocate{registers, body};
  Pair pair = kernel(body, 32);
  pair.kernel().shared = {stage};
  const std::vector<int32_t> got = results(pair);
  for (int element = 0; element < 16 * 8; ++element) {
    int expected = 0;
    for (int depth = 0; depth < 16; ++depth) expected += (element / 8 * 16 + depth) * (256 + depth * 16 + element % 8);
    EXPECT_EQ(got[element], expected) << element;
  }
}

}  // namespace
}  // namespace heddle::codegen::test
