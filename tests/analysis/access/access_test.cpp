#include <gtest/gtest.h>

#include "analysis/access/accesses.h"
#include "analysis/access/context.h"
#include "analysis/access/equivalence.h"
#include "analysis/access/regions.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"

namespace heddle::access {
namespace {

using namespace ir;

struct Blocks : testing::Test {
  static Buffer buffer(const char* name) { return Buffer(BufferInfo{.name = name, .type = kInt32, .shape = {64}}); }
  static Expr at(const Buffer& from, const Expr& index) { return load(from, {&index, 1}); }

  /// `for i in range(8): B[v] = value`, with `v` bound to `binding`.
  Function nest(const Expr& binding, const Expr& value) const {
    const Block block{.label = Label("b"),
                      .iters = {{.var = v, .domain = range_to(64), .value = binding}},
                      .body = Store{.buffer = b, .indices = {v}, .value = value}};
    return {.body = For{.var = i, .range = range_to(8), .body = block}};
  }

  Buffer a = buffer("A");
  Buffer b = buffer("B");
  Var i{"i"};
  Var v{"v"};
};

TEST_F(Blocks, RegionsAreRelaxedAndUnited) {
  const Stmt add = Store{.buffer = b, .indices = {v}, .value = at(b, v) + at(a, v * 4 + i) + at(a, v * 4 - 1)};
  Block block{.label = Label("sum"), .body = For{.var = i, .range = range_to(4), .body = add}};
  EXPECT_EQ(join(infer_regions(block).reads, ", "), "B[v], A[v * 4 - 1:v * 4 - 1 + 5]");
  EXPECT_EQ(join(infer_regions(block).writes, ", "), "B[v]");
  block.init = Store{.buffer = b, .indices = {v}, .value = 0};
  EXPECT_EQ(infer_regions(block).reads.size(), 1U);
  EXPECT_EQ(infer_regions(block, Accumulators::AlsoRead).reads.size(), 2U);
}

TEST_F(Blocks, AnIndexFromMemoryMayBeAnywhere) {
  const Stmt scatter = Store{.buffer = b, .indices = {at(a, i)}, .value = 0};
  const Block block{.label = Label("scatter"), .body = For{.var = i, .range = range_to(4), .body = scatter}};
  EXPECT_EQ(join(infer_regions(block).writes, ", "), "B[0:64]");
}

TEST_F(Blocks, AccessesAreInTheLoopsTerms) {
  std::vector<std::string> seen;
  for_each_access(nest(i * 2, if_then_else(lt(v, 4), at(a, v + 1), 0)).body, {}, [&](const Access& access) {
    seen.push_back(concat(access.buffer->name, "[", access.indices[0],
                          "] <= ", arith::bounds_of(access.indices[0], access.facts).hi));
  });
  EXPECT_EQ(join(seen, ", "), "A[i * 2 + 1] <= 3, B[i * 2] <= 14");
}

TEST_F(Blocks, EqualIndicesMayBeWrittenDifferently) {
  arith::Prover prover;
  const Function plain = nest(i * 2, at(a, v));
  EXPECT_EQ(difference(plain, nest(floor_mod(i + i, 16), at(a, v + 1 - 1)), prover).truth, arith::Truth::Proved);
  EXPECT_EQ(difference(plain, nest(floor_mod(i + i, 14), at(a, v)), prover).truth, arith::Truth::Refuted);
  EXPECT_EQ(difference(plain, nest(i * 2, at(b, v)), prover).truth, arith::Truth::Refuted);
}

}  // namespace
}  // namespace heddle::access
