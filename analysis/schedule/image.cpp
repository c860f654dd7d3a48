#include "analysis/schedule/image.h"

#include <algorithm>
#include <array>
#include <bit>

#include "analysis/arith/iter_map.h"
#include "analysis/arith/range_of.h"
#include "analysis/arith/relax.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"

namespace heddle::schedule {
namespace {

using arith::Facts;
using ir::Expr;
using ir::Op;

bool is_bitwise(const Expr& expr) { return expr.op() >= Op::BitAnd && expr.op() <= Op::ShiftRight; }

/// Replaces each remainder and bitwise operation by a variable that takes all the values that it might.
struct Loosener {
  Expr loosen(const Expr& expr) {
    if (expr.is(Op::FloorMod) && !ir::uses_any(expr[1], vars)) return any_below(expr[1]);
    if (!is_bitwise(expr)) return ir::map_operands(expr, [&](const Expr& operand) { return loosen(operand); });
    has_bits = true;
    const Expr a = loosen(expr[0]);
    const Expr b = loosen(expr[1]);
    if (const int64_t shift = b.as_int().value_or(-1); expr.op() >= Op::ShiftLeft) {
      if (shift < 0 || shift > 30) return expr;
      return ir::binary(expr.is(Op::ShiftLeft) ? Op::Mul : Op::FloorDiv, a, int64_t{1} << shift);
    }
    const arith::Interval left = arith::bounds_of(a, facts);
    const arith::Interval right = arith::bounds_of(b, facts);
    if (!hull(left, right).within({0, int64_t{1} << 30})) return expr;
    const auto covered = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max(left.hi, right.hi)) + 1));
    return any_below(ir::cast(expr.type(), expr.is(Op::BitAnd) ? std::min(left.hi, right.hi) + 1 : covered));
  }

  Expr any_below(const Expr& extent) {
    facts = facts.with_range(vars.emplace_back("digit", extent.type()), ir::range_to(extent));
    return vars.back();
  }

  std::vector<ir::Var> vars;
  Facts facts;
  bool has_bits = false;
};

/// Reads indices as numbers whose digits are cut from the inputs, or from other such numbers.
class DigitReader {
 public:
  DigitReader(std::span<const ir::Var> inputs, Facts facts) : inputs_(inputs), facts_(std::move(facts)) {}

  /// How many values the index has. Its digits are marked as used.
  Expr read(const Expr& index) {
    std::vector<Term> terms;
    Expr offset = 0;
    gather(index, 1, terms, offset);
    Expr extent = 1;
    while (!terms.empty()) {
      const auto next = std::find_if(terms.begin(), terms.end(), [&](const Term& term) {
        return arith::evidently_equal(term.stride, extent, facts_);
      });
      if (next == terms.end()) {
        fail(concat("the strides in ", index, " are not those of digits that follow one another"));
        break;
      }
      extent = extent * next->extent;
      terms.erase(next);
    }
    return extent + offset;
  }

  std::optional<std::string> flaw;

 private:
  /// `number // low % extent`.
  struct Digit {
    Expr number;
    Expr low;
    Expr extent;
  };
  struct Term {
    Expr stride;
    Expr extent;
  };

  bool moves(const Expr& expr) const { return ir::uses_any(expr, inputs_); }
  bool is_cut(const Expr& expr) const { return (expr.is(Op::FloorDiv) || expr.is(Op::FloorMod)) && !moves(expr[1]); }
  void fail(std::string why) { flaw = flaw.value_or(std::move(why)); }

  void gather(const Expr& expr, const Expr& stride, std::vector<Term>& terms, Expr& offset) {
    if (!moves(expr)) {
      offset = offset + expr * stride;
    } else if (expr.is(Op::Add) || expr.is(Op::Sub)) {
      gather(expr[0], stride, terms, offset);
      gather(expr[1], expr.is(Op::Add) ? stride : -stride, terms, offset);
    } else if (expr.is(Op::Mul) && moves(expr[0]) != moves(expr[1])) {
      const size_t moving = moves(expr[0]) ? 0 : 1;
      gather(expr[moving], stride * expr[1 - moving], terms, offset);
    } else if (expr.is(Op::Cast)) {
      gather(expr[0], stride, terms, offset);
    } else if (!expr.is(Op::Var) && !is_cut(expr)) {
      fail(concat(expr, " is not made of sums, multiples, quotients and remainders"));
    } else if (const Digit digit = digit_of(expr); !arith::evidently_equal(digit.extent, 1, facts_)) {
      use(digit);
      terms.push_back({stride, digit.extent});
    }
  }

  Digit digit_of(const Expr& expr) {
    if (is_cut(expr)) {
      const Digit whole = digit_of(expr[0]);
      if (expr.is(Op::FloorMod)) return {whole.number, whole.low, expr[1]};
      return {whole.number, whole.low * expr[1], ir::ceil_div(whole.extent, expr[1])};
    }
    if (expr.is(Op::Var) && moves(expr)) return {expr, 1, arith::range_of(expr.var(), facts_).extent};
    for (const Digit& known : numbers_) {
      if (ir::equal(known.number, expr)) return known;
    }
    const Digit number{expr, 1, read(expr)};
    return numbers_.emplace_back(number);
  }

  void use(const Digit& digit) {
    const auto reaches = [&](const Digit& a, const Digit& b) {
      return arith::evidently(ir::gt(a.low * a.extent, b.low), facts_);
    };
    for (const Digit& other : used_) {
      if (ir::equal(other.number, digit.number) && reaches(digit, other) && reaches(other, digit)) {
        fail(concat("a digit of ", digit.number, " is used twice"));
      }
    }
    used_.push_back(digit);
  }

  std::span<const ir::Var> inputs_;
  Facts facts_;
  std::vector<Digit> numbers_;
  std::vector<Digit> used_;
};

std::vector<Expr> as_exprs(std::span<const ir::Var> vars) { return {vars.begin(), vars.end()}; }

}  // namespace

Image::Image(Call& call, const IndexMap& map, std::span<const ir::Range> box, const Facts& facts)
    : call_(call), map_(map), box_(box.begin(), box.end()), facts_(facts) {
  for (const Expr& output : map.outputs) {
    for (const ir::Var& var : ir::vars_of(output)) {
      if (!ir::uses_any(var, map.inputs) && facts_.find(var) == nullptr) facts_ = facts_.with_size(var);
    }
  }
  for (size_t i = 0; i < box.size(); ++i) {
    inputs_.emplace_back(map.inputs[i].name(), box[i].extent.type(), map.inputs[i].origin());
    others_.push_back(inputs_.back().fresh());
    facts_ = facts_.with_range(inputs_.back(), box[i]);
  }
  outputs_ = map(as_exprs(inputs_));
  for (const Expr& output : outputs_) shape_.push_back(extent_of(output));
}

Expr Image::extent_of(const Expr& output) {
  if (output.is(Op::Mul) && output[1].as_int().value_or(0) > 0) return extent_of(output[0]) * output[1];
  const auto refuse = [&](const std::string& reason, std::string help) {
    call_.refuse({.rule = "index-map",
                  .message = concat("the index ", output, " of this map ", reason),
                  .help = std::move(help),
                  .raises = Refusal::Raises::InternalError});
  };
  if (!output.type().is_integer() || !output.type().is_scalar()) {
    refuse(concat("is of type ", output.type()), "return integers");
  }
  Loosener loosener{inputs_, facts_};
  const Expr loose = loosener.loosen(output);
  const std::optional<ir::Range> range = arith::relax(loose, loosener.vars, loosener.facts);
  if (!range) refuse("has no bounds from which a shape could follow", concat("write (", output, ") % extent"));
  if (call_.counterexample(ir::eq(range->min, 0), facts_, concat(output, " starts at 0"))) {
    refuse(concat("starts at ", range->min, ", not at 0"),
           concat("write ", arith::simplify(output - range->min, {}, arith::UnitVars::Keep)));
  }

  ir::VarMap first;
  for (const ir::Var& var : loosener.vars) first[var] = arith::range_of(var, loosener.facts).min;
  if (loosener.has_bits) {
    call_.tvm_refuses(concat("it finds no bounds for ", output), concat("write (", output, ") % ", range->extent));
  } else if (arith::evidently(ir::gt(ir::substitute(loose, first), 0), facts_)) {
    call_.tvm_refuses(concat(output, " counts down"), "let the index rise");
  }
  if (output.is(Op::FloorDiv) && output[0].is(Op::Var) && variable_divisor(output[0]).same(output[1])) {
    const Expr extent = extent_of(output[0]);
    return ir::floor_div(ir::floor_mod(-extent, output[1]) + extent, output[1]);
  }
  return ir::cast(output.type(), range->extent);
}

Expr Image::variable_divisor(const Expr& input) const {
  for (const Expr& output : outputs_) {
    if (!output.is(Op::FloorDiv) || !output[0].same(input) || output[1].as_int()) continue;
    const auto is_remainder = [&](const Expr& other) { return ir::equal(other, ir::floor_mod(input, output[1])); };
    if (!ir::uses_any(output[1], inputs_) && std::any_of(outputs_.begin(), outputs_.end(), is_remainder))
      return output[1];
  }
  return {};
}

arith::Verdict Image::is_dense() const {
  const auto count = [](const Expr& so_far, const Expr& extent) { return so_far * ir::cast(ir::kInt64, extent); };
  Expr points = 1;
  Expr places = 1;
  for (const ir::Range& range : box_) points = count(points, range.extent);
  for (const Expr& extent : shape_) places = count(places, extent);
  return call_.prover().prove(ir::le(places, points), facts_);
}

std::optional<arith::Assignment> Image::collision() const {
  const auto digits = arith::IterMap::detect(outputs_, inputs_, {}, facts_);
  if (digits && digits->inverse_is_exact(call_.prover())) return std::nullopt;
  Facts both = facts_;
  Expr same = ir::bool_literal(true);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    both = both.with_range(others_[i], box_[i]);
    same = ir::logical_and(same, ir::eq(inputs_[i], others_[i]));
  }
  const std::vector<Expr> twins = map_(as_exprs(others_));
  for (size_t i = 0; i < twins.size(); ++i) both = both.assuming(ir::eq(outputs_[i], twins[i]));
  return call_.counterexample(same, both, "the index map gives each point a place of its own");
}

std::string Image::describe(const arith::Assignment& collision) const {
  const auto show = [&](std::span<const Expr> point) {
    const auto value = [&](const Expr& index) {
      const std::optional<int64_t> number = arith::evaluate(index, collision);
      return number ? concat(*number) : concat(index);
    };
    return concat("[", join(point, ", ", value), "]");
  };
  return concat("both ", show(as_exprs(inputs_)), " and ", show(as_exprs(others_)), " to ", show(outputs_));
}

std::optional<std::string> Image::why_unreadable() const {
  if (map_.inverse) return std::nullopt;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const auto uses = [&](const Expr& output) { return ir::uses(output, inputs_[i]); };
    if (!box_[i].extent.is_int(1) && std::none_of(outputs_.begin(), outputs_.end(), uses)) {
      return concat("no index uses ", inputs_[i].name());
    }
  }
  // TVM's own reading simplifies as it goes, so either form will do.
  DigitReader written(inputs_, facts_);
  DigitReader simplified(inputs_, facts_);
  for (const Expr& output : outputs_) written.read(output);
  if (!written.flaw) return std::nullopt;
  for (const Expr& output : outputs_) simplified.read(arith::simplify(output, facts_));
  return simplified.flaw ? written.flaw : std::nullopt;
}

std::optional<IndexMap> Image::inverse() const {
  if (map_.inverse) {
    const IndexMap& given = *map_.inverse;
    if (given.inputs.size() != outputs_.size() || given.outputs.size() != inputs_.size()) return std::nullopt;
    const std::vector<Expr> back = given(outputs_);
    Expr returns = ir::bool_literal(true);
    for (size_t i = 0; i < back.size(); ++i) returns = ir::logical_and(returns, ir::eq(back[i], inputs_[i]));
    if (const auto witness = call_.counterexample(returns, facts_, "inverse_index_map undoes the map")) {
      call_.report(Severity::Error, {.rule = "index-map",
                                     .message = concat(given, " is not the inverse of ", map_),
                                     .help = "correct inverse_index_map, or leave it out",
                                     .witness = *witness});
    }
    return given;
  }
  return derive_inverse({.inputs = inputs_, .outputs = outputs_}, facts_, call_.prover());
}

Expr Image::is_padding(std::span<const Expr> point, std::span<const Expr> source, const Facts& facts) const {
  Expr padding = ir::bool_literal(false);
  std::vector<Expr> conditions;
  for (size_t i = 0; i < source.size(); ++i) {
    const Expr& extent = box_[i].extent;
    if (const Expr n = variable_divisor(inputs_[i]); n.defined()) {
      const std::array in_tail{ir::ne(ir::floor_mod(-extent, n), 0),
                               ir::eq(ir::floor_div(source[i], n), ir::floor_div(extent, n)),
                               ir::le(ir::floor_mod(extent, n), ir::floor_mod(source[i], n))};
      padding = ir::logical_or(padding, ir::all_of(in_tail));
    } else {
      for (const Expr& side : ir::conjuncts(ir::in_range(source[i], box_[i]))) conditions.push_back(side);
    }
  }
  const std::vector<Expr> reached = map_(source);
  for (size_t i = 0; i < point.size(); ++i) conditions.push_back(ir::eq(reached[i], point[i]));

  Facts so_far = facts;
  for (const Expr& condition : conditions) {
    if (call_.prover().prove(condition, so_far).proved()) continue;
    padding = ir::logical_or(padding, arith::simplify(ir::logical_not(condition), facts));
    so_far = so_far.assuming(condition);
  }
  return padding;
}

}  // namespace heddle::schedule
