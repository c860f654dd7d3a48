#include "tests/analysis/arith/random_problem.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"

namespace heddle::arith {
namespace {

using ir::Expr;
using ir::Op;

constexpr Wide kLimit = Wide{1} << 100;

Wide floor_quotient(Wide a, Wide b) {
  const Wide remainder = ((a % b) + b) % b;
  return (a - remainder) / b;
}

std::optional<Wide> apply(Op op, Wide a, Wide b) {
  if (op >= Op::Div && op <= Op::FloorMod && b == 0) return std::nullopt;
  Wide product = 0;
  // clang-format off
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return __builtin_mul_overflow(a, b, &product) ? std::nullopt : std::optional(product);
    case Op::Div: return a / b;
    case Op::Mod: return a % b;
    case Op::FloorDiv: return floor_quotient(a, b);
    case Op::FloorMod: return a - floor_quotient(a, b) * b;
    case Op::Min: return a < b ? a : b;
    case Op::Max: return a < b ? b : a;
    case Op::BitAnd: case Op::And: return a & b;
    case Op::BitOr: case Op::Or: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::ShiftLeft: return a * (1 << b);
    case Op::ShiftRight: return floor_quotient(a, 1 << b);
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    case Op::Gt: return a > b;
    default: return a >= b;
  }
  // clang-format on
}

}  // namespace

std::optional<Wide> meaning(const Expr& expr, const Assignment& values) {
  if (expr.is(Op::Int)) return *expr.as_int();
  if (expr.is(Op::Var)) {
    const auto found =
        std::find_if(values.begin(), values.end(), [&](const auto& entry) { return entry.first.same(expr); });
    return found == values.end() ? std::nullopt : std::optional<Wide>(found->second);
  }
  const std::optional<Wide> a = meaning(expr[0], values);
  if (!a || expr.is(Op::Cast)) return a;
  if (expr.is(Op::Not)) return 1 - *a;
  if ((expr.is(Op::And) && *a == 0) || (expr.is(Op::Or) && *a == 1)) return a;
  if (expr.is(Op::Select) || expr.is(Op::IfThenElse)) return meaning(expr[*a != 0 ? 1 : 2], values);
  const std::optional<Wide> b = meaning(expr[1], values);
  const std::optional<Wide> result = b ? apply(expr.op(), *a, *b) : std::nullopt;
  return result && -kLimit < *result && *result < kLimit ? result : std::nullopt;
}

RandomProblem::RandomProblem(uint64_t seed, const Options& options)
    : random_(seed), options_(options), type_(options.huge || seed % 4 == 0 ? ir::kInt64 : ir::kInt32) {
  if (options.has_size) {
    vars_.emplace_back("n", type_);
    ranges_.push_back({1, kLargestSize});
    facts_ = facts_.with_size(vars_.back());
  }
  for (const char* name : {"i", "j", "k"}) {
    ir::Range range{pick(0, 2) == 0 ? pick(-6, 3) : 0, pick(1, options.extent)};
    if (!vars_.empty() && pick(0, 2) == 0)
      range.extent = ir::ceil_div(vars_[pick(0, std::ssize(vars_) - 1)], pick(1, 3));
    if (options.huge && pick(0, 2) == 0) range = {constant(), pick(1, options.extent)};
    vars_.emplace_back(name, options.huge || pick(0, 1) == 0 ? type_ : ir::kInt32);
    if (vars_.back().type() == ir::kInt32 && range.extent.type() != ir::kInt32) range.extent = 4;
    ranges_.push_back(range);
    facts_ = facts_.with_range(vars_.back(), range);
  }
  for (int count = pick(-1, 2); count > 0; --count) {
    conditions_.push_back(condition(1));
    facts_ = facts_.assuming(conditions_.back());
  }
}

Expr RandomProblem::constant() {
  if (!options_.huge || pick(0, 1) == 0) return ir::int_literal(pick(-9, 16), type_);
  static constexpr std::array kHuge = {Interval::kInfinity - 16, int64_t{1} << 62, int64_t{1} << 32,
                                       int64_t{3037000500}};
  return ir::int_literal(kHuge.at(pick(0, 3)) * (pick(0, 1) * 2 - 1) + pick(-1, 1), type_);
}

Expr RandomProblem::divisor() {
  if (!options_.affine && pick(0, 4) == 0) return vars_[options_.has_size ? 0 : pick(0, 2)] + pick(0, 1);
  static constexpr std::array kDivisors = {2, 2, 3, 4, 4, 6, 8, 12, -2, -3, -4};
  const Expr value = options_.huge && pick(0, 3) == 0 ? constant() : kDivisors.at(pick(0, kDivisors.size() - 1));
  return value.is_int(0) ? 5 : value;
}

Expr RandomProblem::index(int depth) {
  if (depth == 0) return pick(0, 4) == 0 ? constant() : vars_[pick(0, std::ssize(vars_) - 1)];
  const Expr a = index(depth - 1);
  const Expr b = index(pick(0, depth - 1));
  const Expr by = divisor();
  // clang-format off
  switch (pick(0, options_.affine ? 13 : 17)) {
    case 0: return a + b;
    case 1: return a - b;
    case 2: return a * constant();
    case 3: case 4: return options_.affine || by.is(Op::Int) ? a * by + b : b * by + a;
    case 5: return ir::floor_div(a, by);
    case 6: return ir::floor_mod(a, by);
    case 7: return ir::binary(pick(0, 1) == 0 ? Op::Div : Op::Mod, a, by);
    case 8: return ir::binary(pick(0, 1) == 0 ? Op::Min : Op::Max, a, b);
    case 9: return ir::floor_div(a, by) * by + ir::floor_mod(pick(0, 3) == 0 ? b : a, by);
    case 10: return ir::floor_mod(ir::floor_div(a, by), divisor()) * by + ir::floor_mod(a, by);
    case 11: return a - ir::floor_div(a, by) * by + b;
    case 12: return ir::floor_div(ir::floor_mod(a, by * 3), by);
    case 13: return ir::select(condition(0), a, b);
    case 14: return a * b;
    case 15: return ir::binary(pick(0, 1) == 0 ? Op::ShiftLeft : Op::ShiftRight, a, pick(0, 3));
    case 16: return ir::binary(Op::BitAnd, a, pick(0, 7));
    default: return ir::binary(pick(0, 1) == 0 ? Op::BitXor : Op::BitOr, a, b);
  }
  // clang-format on
}

Expr RandomProblem::condition(int depth) {
  const int choice = depth == 0 ? 0 : pick(0, 6);
  if (choice == 6) return ir::logical_not(condition(depth - 1));
  const Expr first = choice < 4 ? index(pick(0, depth + 1)) : condition(depth - 1);
  const Expr second = choice < 4 ? index(pick(0, depth)) : condition(depth - 1);
  if (choice >= 4) return ir::binary(choice == 4 ? Op::And : Op::Or, first, second);
  return ir::binary(static_cast<Op>(static_cast<int>(Op::Eq) + pick(0, 5)), first, second);
}

void RandomProblem::for_each_point(const std::function<void(const Assignment&)>& visit) const {
  Assignment values;
  visit_from(values, visit);
}

void RandomProblem::visit_from(Assignment& values, const std::function<void(const Assignment&)>& visit) const {
  if (values.size() == vars_.size()) {
    const auto holds = [&](const Expr& condition) { return meaning(condition, values) == 1; };
    if (std::all_of(conditions_.begin(), conditions_.end(), holds)) visit(values);
    return;
  }
  const ir::Range& range = ranges_[values.size()];
  const Wide min = *meaning(range.min, values);
  // A range that follows a huge variable is sampled at its start.
  const Wide extent = std::min<Wide>(*meaning(range.extent, values), 64);
  for (Wide value = min; value < min + extent; ++value) {
    values.emplace_back(vars_[values.size()], static_cast<int64_t>(value));
    visit_from(values, visit);
    values.pop_back();
  }
}

std::string RandomProblem::describe() const {
  std::string text;
  for (size_t i = 0; i < vars_.size(); ++i)
    text += concat(vars_[i].name(), " from ", ranges_[i].min, " for ", ranges_[i].extent, "; ");
  return text + join(conditions_, "; ");
}

int seed_count(int usual) {
  const char* factor = std::getenv("HEDDLE_FUZZ");
  return factor == nullptr ? usual : usual * std::stoi(factor);
}

}  // namespace heddle::arith
