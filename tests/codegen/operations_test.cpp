// Every operation on every type, three ways: the simulator, the emitted text on the host, and NVRTC.

#include <random>

#include <gmock/gmock.h>

#include "analysis/base/text.h"
#include "analysis/ir/intrinsic.h"
#include "codegen/scalar.h"
#include "tests/codegen/programs.h"

namespace heddle::codegen::test {
namespace {

using ir::Op;

constexpr int kElements = 256;
constexpr std::array kTypes = {"bool",  "int8",   "uint8",   "int16",    "uint16",  "int32",  "uint32",
                               "int64", "uint64", "float16", "bfloat16", "float32", "float64"};

Array samples(ir::Type type, uint64_t seed) {
  std::mt19937_64 chance(seed);
  Array result{type, {kElements}, std::vector<uint8_t>(size_t{kElements} * type.bytes())};
  for (int i = 0; i < kElements; ++i) {
    const auto bits = static_cast<int64_t>(chance());
    const Scalar value = type.is_float() ? Scalar{.real = round_to(static_cast<double>(bits >> i % 8) * 0x1p-60, type)}
                                         : Scalar{wrap(type.is_bool() ? bits & 1 : bits >> i % 64, type)};
    write_element(result.bytes.data(), i, type, value);
  }
  return result;
}

std::vector<Expr> operations(const Expr& a, const Expr& b) {
  const ir::Type type = a.type();
  const auto number = [&](int64_t value) { return int_literal(value, type); };
  std::vector<Expr> result = {select(lt(a, b), a, b), minimum(a, b), maximum(a, b)};
  for (const Op op : {Op::Eq, Op::Ne, Op::Le, Op::Gt, Op::Ge}) result.push_back(binary(op, a, b));
  for (const char* name : kTypes) {
    const ir::Type to = test::type(name).with_lanes(type.lanes);
    // C++ leaves a negative float undefined as an unsigned integer.
    const bool needs_sign = type.is_float() && to.kind == ir::TypeKind::UInt;
    if (to.bytes() <= 16) result.push_back(cast(to, needs_sign ? intrinsic("abs", {a}) : a));
  }
  if (type.is_bool()) {
    result.insert(result.end(), {logical_or(logical_and(a, logical_not(b)), eq(a, b)), binary(Op::BitXor, a, b)});
    return result;
  }
  result.insert(result.end(), {a + b, a - (b - a), a * b, -(-a), (a + b) * (a - b), intrinsic("abs", {a}),
                               ir::call("reinterpret", {ir::TypeKind::UInt, type.bits, type.lanes}, std::array{a})});
  // Neither 0 nor -1.
  const Expr divisor = type.is_float() ? b : binary(Op::BitAnd, binary(Op::BitOr, b, number(2)), bit_not(number(1)));
  for (const Op op : {Op::Div, Op::Mod, Op::FloorDiv, Op::FloorMod}) result.push_back(binary(op, a, divisor));
  if (type.is_integer()) {
    const Expr amount = binary(Op::BitAnd, b, number(type.bits - 1));
    result.insert(result.end(), {binary(Op::ShiftLeft, a, amount), binary(Op::ShiftRight, a, amount), bit_not(a),
                                 intrinsic("popcount", {a}), intrinsic("clz", {a}), floor_div(a, number(3)),
                                 maximum(a, number(type.element().min_value()))});
  }
  for (const ir::Intrinsic& entry : ir::intrinsics()) {
    if (!type.is_float() || entry.domain != ir::Intrinsic::Domain::Float) continue;
    if (entry.name == "nextafter" && type.bits == 16) continue;
    std::vector<Expr> arguments = {a, b, a};
    arguments.resize(entry.arity);
    result.push_back(intrinsic(std::string(entry.name), arguments));
  }
  return result;
}

class Operations : public testing::TestWithParam<const char*> {
 protected:
  /// Each operation goes to an output that is named after it; as scalars, and as vectors of 16 bytes or 4 lanes.
  static Pair program() {
    const ir::Type element = type(GetParam());
    const Var i("i");
    const Var j("j");
    std::vector<Buffer> buffers = {buffer("a", element, {kElements}), buffer("b", element, {kElements})};
    std::vector<Stmt> loops;
    for (const int lanes : {1, std::min(4, 16 / element.bytes())}) {
      const Expr index = ramp((j * 2 + i) * lanes, 1, lanes);
      std::vector<Stmt> stores;
      for (const Expr& value : operations(at(buffers[0], index), at(buffers[1], index))) {
        buffers.push_back(buffer(concat("out", buffers.size(), " ", value), value.type().element(), {kElements}));
        stores.push_back(set(buffers.back(), index, value));
      }
      loops.push_back(loop(j, kElements / 2 / lanes, sequence(stores)));
    }
    return threads(buffers, i, 2, sequence(loops));
  }
};

TEST_P(Operations, AgreeWithTheEmittedText) {
  expect_same_on_host(program(),
                      {.inputs = {{"a", samples(type(GetParam()), 1)}, {"b", samples(type(GetParam()), 2)}}});
}

TEST_P(Operations, CompileWithNvrtc) { expect_compiles(program().program); }

INSTANTIATE_TEST_SUITE_P(Types, Operations, testing::ValuesIn(kTypes), [](const auto& info) { return info.param; });

template <class T>
std::vector<T> mapped(const char* type_name, const std::vector<T>& values, const std::function<Expr(const Expr&)>& f) {
  const Var i("i");
  const Buffer x = buffer("x", type(type_name), {values.size()});
  const Buffer y = buffer("y", x->type, x->shape);
  const RunOptions options{.inputs = {{"x", array(x->type, values)}}, .outputs = {"y"}};
  return elements<T>(threads({x, y}, i, values.size(), set(y, i, f(at(x, i)))).run(options).outputs.at(0));
}

using testing::ElementsAre;

TEST(KnownValues, Division) {
  const std::vector values = {7, -7, 6, -6};
  EXPECT_THAT(mapped("int32", values, [](const Expr& x) { return floor_div(x, 3); }), ElementsAre(2, -3, 2, -2));
  EXPECT_THAT(mapped("int32", values, [](const Expr& x) { return floor_mod(x, -3); }), ElementsAre(-2, -1, 0, 0));
  EXPECT_THAT(mapped("int32", values, [](const Expr& x) { return binary(Op::Mod, x, 3); }), ElementsAre(1, -1, 0, 0));
  EXPECT_THAT(mapped<float>("float32", {5.5, -5.5}, [](const Expr& x) { return floor_mod(x, 2); }),
              ElementsAre(1.5, 0.5));
}

TEST(KnownValues, FixedPoint) {
  const auto scaled = [](int y, int shift) {
    return mapped<int>("int32", {5, -5, 6, -6, 1 << 29}, [&](const Expr& x) {
      return intrinsic("q_multiply_shift", {x, y, 31, shift});
    });
  };
  EXPECT_THAT(scaled(1 << 30, 0), ElementsAre(3, -2, 3, -3, 1 << 28));
  EXPECT_THAT(scaled(1 << 30, -1), ElementsAre(1, -1, 2, -1, 1 << 27));
  EXPECT_THAT(scaled(3 << 29, 2), ElementsAre(15, -15, 18, -18, 3 << 29));
}

TEST(KnownValues, WrappingAndRounding) {
  EXPECT_THAT(mapped<int8_t>("int8", {100, -128}, [](const Expr& x) { return x + x; }), ElementsAre(-56, 0));
  EXPECT_THAT(mapped<float>("float32", {2.5, -0.5}, [](const Expr& x) { return intrinsic("round", {x}); }),
              ElementsAre(3, -1));
  EXPECT_THAT(mapped<float>("float32", {0, 1e9}, [](const Expr& x) { return intrinsic("sigmoid", {x}); }),
              ElementsAre(0.5, 1));
}

// The values from here on are those that TVM 0.26 computes.

TEST(KnownValues, FixedPointAndBitsAsInTvm) {
  const auto of = [](const char* name, const std::vector<Expr>& rest = {}) {
    return mapped<int>("int32", {5, -5, 1000, -77777, 1 << 29}, [&](const Expr& x) {
      std::vector<Expr> arguments = rest;
      arguments.insert(arguments.begin(), x);
      return intrinsic(name, arguments);
    });
  };
  constexpr int kRootOfHalf = 1518500250;
  const Expr yes = ir::bool_literal(true);
  const Expr no = ir::bool_literal(false);
  EXPECT_THAT(of("q_multiply_shift", {kRootOfHalf, 31, -3}), ElementsAre(0, 0, 88, -6875, 47453133));
  EXPECT_THAT(of("q_multiply_shift", {kRootOfHalf, 31, 1}), ElementsAre(7, -7, 1414, -109993, 759250125));
  EXPECT_THAT(of("q_multiply_shift_per_axis", {kRootOfHalf, 2, 3, 31, yes, no}),
              ElementsAre(2, -2, 354, -27498, 189812531));
  EXPECT_THAT(of("q_multiply_shift_per_axis", {kRootOfHalf, 2, 3, 31, no, yes}),
              ElementsAre(0, 0, 88, -6875, 47453133));
  EXPECT_THAT(of("popcount"), ElementsAre(2, 31, 6, 23, 1));
  EXPECT_THAT(of("clz"), ElementsAre(29, 0, 22, 0, 2));
}

TEST(KnownValues, MathAsInTvm) {
  struct Row {
    const char* name;
    float x;
    float result;
    float y = 0;
  };
  // clang-format off
  constexpr std::array kRows = std::to_array<Row>({
      {"exp", 0.875, 2.39887524}, {"exp2", 0.875, 1.8340081}, {"exp10", 0.875, 7.4989419}, {"log", 0.25, -1.38629436},
      {"log2", 0.875, -0.192645073}, {"log10", 0.875, -0.057991948}, {"log1p", 0.875, 0.628608644},
      {"sin", 0.875, 0.767543495}, {"cos", 0.875, 0.640996873}, {"tan", 0.875, 1.19742155}, {"asin", 0.875, 1.06543589},
      {"acos", 0.875, 0.505360484}, {"atan", 0.875, 0.718829989}, {"sinh", 0.875, 0.991006613},
      {"cosh", 0.875, 1.40786862}, {"tanh", 0.875, 0.703905582}, {"asinh", 0.875, 0.790168762}, {"acosh", 3, 1.76274717},
      {"atanh", 0.875, 1.35402513}, {"erf", 0.875, 0.784075081}, {"sigmoid", 0.875, 0.705785036},
      {"sqrt", 0.875, 0.935414374}, {"rsqrt", 0.875, 1.06904495}, {"floor", -1.5, -2}, {"ceil", -1.5, -1},
      {"trunc", -1.5, -1}, {"nearbyint", 2.5, 2}, {"abs", -1.5, 1.5}, {"pow", 2.5, 0.159999996, -2},
      {"atan2", 2.5, 2.24553728, -2}, {"hypot", 2.5, 3.20156217, -2}, {"copysign", 2.5, -2.5, -2},
  });
  // clang-format on
  for (const Row& row : kRows) {
    const auto apply = [&](const Expr& x) {
      std::vector<Expr> arguments = {x, ir::float_literal(row.y, ir::kFloat32)};
      arguments.resize(ir::find_intrinsic(row.name)->arity);
      return intrinsic(row.name, arguments);
    };
    EXPECT_THAT(mapped<float>("float32", {row.x}, apply), ElementsAre(testing::FloatEq(row.result))) << row.name;
  }
}

}  // namespace
}  // namespace heddle::codegen::test
