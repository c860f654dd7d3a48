#include "codegen/cuda/expressions.h"

#include <bit>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/lanes.h"
#include "analysis/ir/visit.h"
#include "codegen/error.h"
#include "codegen/expand.h"
#include "codegen/externs.h"
#include "codegen/scalar.h"

namespace heddle::codegen::cuda {
namespace {

using ir::Expr;
using ir::Op;

std::vector<Code> lanes_in(const std::string& name, ir::Type type) {
  if (type.is_scalar()) return {{name}};
  std::vector<Code> lanes;
  for (int number = 0; number < type.lanes; ++number) lanes.push_back(Syntax::lane(name, type, number));
  return lanes;
}

bool is_minus_one(const Expr& expr) {
  if (expr.is(Op::Broadcast)) return is_minus_one(expr[0]);
  return expr.is_int(-1) || (expr.is(Op::Float) && expr.float_value() == -1);
}

/// For the right operand of an operator, which C++ widens by itself.
Expr before_widening(const Expr& expr) {
  if (expr.type() != ir::kInt64) return expr;
  if (expr.is(Op::Int)) return *expr.as_int();
  return expr.is(Op::Cast) && expr[0].type() == ir::kInt32 ? expr[0] : expr;
}

ir::Type unsigned_of(ir::Type type) { return {ir::TypeKind::UInt, type.bits}; }

/// `//` or `%` of an index by a power of two as `>>` or `&`, which round down too; else none.
Expr as_bit_operation(const Expr& division) {
  const auto divisor = static_cast<uint64_t>(std::max<int64_t>(division[1].as_int().value_or(0), 0));
  if (!division.type().is_index() || !std::has_single_bit(divisor)) return {};
  if (division.is(Op::FloorMod)) return ir::binary(Op::BitAnd, division[0], divisor - 1);
  return ir::binary(Op::ShiftRight, division[0], std::countr_zero(divisor));
}

/// Whether `+=` says the same as storing `value`. Narrow types need their casts.
bool accumulates(const ir::Store& store, const Expr& value) {
  return value.is(Op::Add) && value.type().is_scalar() && value.type().bits >= 32 && value[0].is(Op::Load) &&
         value[0].buffer() == store.buffer && equal(value[0].operands(), store.indices);
}

}  // namespace

ExprWriter::ExprWriter(Syntax& syntax, Text& text, const ir::Stmt& body) : syntax_(syntax), text_(text) {
  ir::walk_exprs(body, [&](const Expr& expr) {
    if (const std::optional<lower::ExternCall> call = lower::as_extern_call(expr)) names_.reserve(call->name);
  });
  const auto* attr = body.as<ir::Attr>();
  if (attr != nullptr && attr->key == lower::kImportC && attr->value.is(Op::String)) syntax.import(attr->value.name());
}

std::string ExprWriter::declare(const ir::Var& var) {
  // Copies of a statement share its variables, and what one copy computed from them is of no use to the next.
  for (auto& [value, constant] : abbreviations_) {
    if (value.defined() && uses(value, var)) value = {};
  }
  return vars_[var] = names_.declare(var.name());
}

std::string ExprWriter::declare(const ir::Buffer& buffer) {
  check_elements(buffer, origin);
  return buffers_[buffer] = names_.declare(buffer->name);
}

void ExprWriter::scope(llvm::function_ref<void()> body) {
  const size_t mark = names_.mark();
  const size_t abbreviated = abbreviations_.size();
  text_.indent();
  body();
  text_.dedent();
  abbreviations_.resize(abbreviated);
  names_.release(mark);
}

Code ExprWriter::scalar(const Expr& expr) {
  if (!expr.type().is_scalar()) unsupported(concat("there is no code for the vector ", expr, " here"), origin);
  return lanes(expr).front();
}

Code ExprWriter::unwidened(const Expr& expr) { return scalar(before_widening(expr)); }

std::string ExprWriter::whole(const Expr& expr) {
  if (expr.type().is_scalar()) return scalar(expr).text;
  if (expr.is(Op::Load) && is_contiguous(expr[0])) return vector_at(expr.buffer(), expr[0], "const ");
  const Lanes values = lanes(expr);
  std::string text = syntax_.vector(expr.type(), values);
  if (text.size() <= Text::kWidth) return text;
  Lanes constants;
  for (const Code& value : values) constants.push_back(named("lane", expr.type().element(), value.text).front());
  return syntax_.vector(expr.type(), constants);
}

void ExprWriter::evaluate(const Expr& expr) {
  text_.line(lower::as_extern_call(expr) ? extern_call(expr).text : whole(expr), ';');
}

void ExprWriter::define(const ir::Var& var, const Expr& value) {
  const std::string text = whole(cast(var.type(), value));
  text_.line("const ", syntax_.type(var.type()), ' ', declare(var), " = ", text, ';');
}

void ExprWriter::abbreviate(std::string_view name, const Expr& value) {
  if (abbreviation_of(value) != nullptr) return;
  Code constant = named(name, value.type(), whole(value)).front();
  abbreviations_.emplace_back(value, std::move(constant));
}

const Code* ExprWriter::abbreviation_of(const Expr& expr) const {
  for (const auto& [value, constant] : abbreviations_) {
    if (value.defined() && equal(value, expr)) return &constant;
  }
  return nullptr;
}

void ExprWriter::store(const ir::Store& store) {
  const Expr& index = store.indices[0];
  const Expr value = stored_value(store);
  if (accumulates(store, value)) {
    const Code term = scalar(value[1]);
    text_.line(element(store.buffer, scalar(index)), " += ", term.text, ';');
    return;
  }
  if (index.type().is_scalar() || is_contiguous(index)) {
    const std::string text = whole(value);
    text_.line(is_contiguous(index) ? vector_at(store.buffer, index, "") : element(store.buffer, scalar(index)), " = ",
               text, ';');
    return;
  }
  // Every lane is read before any is written.
  const Lanes values = named("value", value.type(), whole(value));
  const Lanes indices = named("index", index.type(), whole(index));
  for (size_t i = 0; i < values.size(); ++i) text_.line(element(store.buffer, indices[i]), " = ", values[i].text, ';');
}

std::string ExprWriter::element(const ir::Buffer& buffer, const Code& index) const {
  const auto found = buffers_.find(buffer);
  if (found == buffers_.end()) unsupported(concat("nothing allocates ", quote(buffer->name)), origin);
  return concat(found->second, '[', index.text, ']');
}

std::string ExprWriter::vector_at(const ir::Buffer& buffer, const Expr& ramp, std::string_view qualifier) {
  const std::string first = element(buffer, scalar(ramp[0]));
  return concat("*(", qualifier, syntax_.type(buffer->type.with_lanes(ramp.type().lanes)), "*)&", first);
}

ExprWriter::Lanes ExprWriter::named(std::string_view name, ir::Type type, const std::string& value) {
  const std::string identifier = names_.declare(name);
  text_.line("const ", syntax_.type(type), ' ', identifier, " = ", value, ';');
  return lanes_in(identifier, type);
}

ExprWriter::Lanes ExprWriter::lanes(const Expr& expr) {
  if (const Code* constant = abbreviation_of(expr)) return {*constant};
  const llvm::SaveAndRestore<Origin> place(origin, expr.is(Op::Var) ? origin : expr.origin().or_else(origin));
  if (const std::optional<lower::LaneOp> op = lower::as_lane_op(expr)) return {exchange(*op, expr.type())};
  if (lower::as_extern_call(expr)) {
    // The function may return another type than the script says.
    const Code value = extern_call(expr);
    if (!is_supported(expr.type())) unsupported(concat("there is no code for a result of type ", expr.type()), origin);
    return {{concat('(', syntax_.type(expr.type()), ')', value.text), Precedence::Unary}};
  }
  const Expr expanded = expand(expr, origin);
  return expanded.defined() ? lanes(expanded) : lanes_of(expr);
}

ExprWriter::Lanes ExprWriter::lanes_of(const Expr& expr) {
  const ir::Type type = expr.type();
  if (expr.is(Op::Load)) return load(expr);
  if (expr.is(Op::Let)) return let(expr);
  if (is_binary(expr.op())) return binary(expr);
  if (expr.is(Op::IfThenElse) || (expr.is(Op::Select) && expr[0].type().is_scalar())) return choice(expr);
  if (const std::optional<int64_t> number = lane_set_by(expr)) {
    Lanes result = expr[2].is(Op::Broadcast) ? Lanes(type.lanes, scalar(expr[2][0])) : lanes(expr[2]);
    result[*number] = scalar(expr[1][0]);
    return result;
  }
  if (expr.is(Op::Var)) {
    const auto found = vars_.find(expr.var());
    if (found == vars_.end()) unsupported(concat("nothing gives ", quote(expr.name()), " a value"), origin);
    return lanes_in(found->second, type);
  }
  std::vector<Lanes> operands;
  for (const Expr& operand : expr.operands()) {
    // What all lanes share is computed once.
    const bool is_shared = !type.is_scalar() && operand.type().is_scalar() && !operand.operands().empty();
    operands.push_back(is_shared ? named(operand.is(Op::Load) ? operand.buffer()->name + "_value" : "common",
                                         operand.type(), whole(operand))
                                 : lanes(operand));
  }
  Lanes result;
  for (int number = 0; number < type.lanes; ++number) {
    Lanes parts;
    for (const Lanes& operand : operands) parts.push_back(operand[number % operand.size()]);
    result.push_back(lane(expr, parts, number));
  }
  return result;
}

Code ExprWriter::lane(const Expr& expr, std::span<const Code> operands, int number) {
  const ir::Type type = expr.type().element();
  switch (expr.op()) {
    case Op::Int:
    case Op::Float:
      return syntax_.literal(expr);
    case Op::Broadcast:
      return operands[0];
    case Op::Ramp: {
      if (number == 0) return operands[0];
      if (const Expr known = expr[0] + expr[1] * number; known.is(Op::Int)) return syntax_.literal(known);
      const Code steps = syntax_.literal(int_literal(number, type));
      return syntax_.binary(Op::Add, type, operands[0],
                            expr[1].is_int(1) ? steps : syntax_.binary(Op::Mul, type, operands[1], steps));
    }
    case Op::Cast:
      return syntax_.cast(operands[0], expr[0].type().element(), type);
    case Op::Not:
    case Op::BitNot:
      return syntax_.invert(type, operands[0]);
    case Op::Select:
      return Syntax::conditional(operands[0], operands[1], operands[2]);
    default:
      return syntax_.intrinsic(expr.name(), type, expr[0].type().element(), operands);
  }
}

bool ExprWriter::is_never_negative(const Expr& expr) const {
  if (expr.type().kind != ir::TypeKind::Int) return true;
  if (expr.is(Op::Broadcast) || expr.is(Op::Ramp)) {
    return is_never_negative(expr[0]) && is_never_negative(expr.operands().back());
  }
  return expr.type().is_scalar() && arith::evidently(ge(expr, int_literal(0, expr.type())), facts);
}

/// The compiler does not know that the operands are not negative, and needs more instructions if they may be.
Code ExprWriter::unsigned_division(const Expr& expr) {
  const Expr& dividend = expr[0];
  const bool chains = dividend.is(Op::FloorDiv) && !as_bit_operation(dividend).defined() &&
                      is_never_negative(dividend[0]) && is_never_negative(dividend[1]);
  // C++ converts the dividend.
  const Code left = chains ? unsigned_division(dividend) : scalar(dividend);
  const ir::Type type = unsigned_of(expr.type());
  return syntax_.binary(expr.is(Op::FloorDiv) ? Op::Div : Op::Mod, type, left, scalar(cast(type, expr[1])));
}

ExprWriter::Lanes ExprWriter::binary(const Expr& expr) {
  const ir::Type type = expr[0].type().element();
  Op op = expr.op();
  if (op == Op::FloorDiv || op == Op::FloorMod) {
    if (const Expr bits = as_bit_operation(expr); bits.defined()) return binary(bits);
    if (is_never_negative(expr[0]) && is_never_negative(expr[1])) {
      if (expr.type().is_index()) return {syntax_.cast(unsigned_division(expr), unsigned_of(type), type)};
      op = op == Op::FloorDiv ? Op::Div : Op::Mod;
    }
  }
  const bool negates = op == Op::Mul && is_minus_one(expr[1]);
  const bool converts =
      (op >= Op::Add && op <= Op::Mod) || op == Op::BitAnd || op == Op::ShiftRight || is_comparison(op);
  Lanes result = lanes(expr[0]);
  const Lanes right = lanes(converts ? before_widening(expr[1]) : expr[1]);
  if (Lanes pairs = negates ? Lanes() : packed(expr, result, right); !pairs.empty()) return pairs;
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] = negates ? syntax_.negate(type, result[i]) : syntax_.binary(op, type, result[i], right[i]);
  }
  return result;
}

ExprWriter::Lanes ExprWriter::packed(const Expr& expr, const Lanes& a, const Lanes& b) {
  Lanes result;
  for (size_t i = 0; a.size() % 2 == 0 && i < a.size(); i += 2) {
    const std::optional<Code> pair =
        syntax_.packed(expr.op(), expr.type(), std::span(a).subspan(i, 2), std::span(b).subspan(i, 2));
    if (!pair) break;
    const std::string name = names_.declare("pair");
    text_.line("const ", syntax_.pair(expr.type()), ' ', name, " = ", pair->text, ';');
    result.insert(result.end(), {{name + ".x"}, {name + ".y"}});
  }
  return result;
}

ExprWriter::Lanes ExprWriter::load(const Expr& expr) {
  if (is_contiguous(expr[0])) return named(expr.buffer()->name + "_lanes", expr.type(), whole(expr));
  Lanes result;
  for (const Code& index : lanes(expr[0])) result.push_back({element(expr.buffer(), index)});
  return result;
}

ExprWriter::Lanes ExprWriter::let(const Expr& expr) {
  const ir::Var var = expr[0].var();
  if (!expr.type().is_scalar()) {
    define(var, expr[1]);
    return lanes(expr[2]);
  }
  // A scalar may stand where it is not always evaluated, so its let cannot become a statement before it.
  const std::string value = scalar(expr[1]).text;
  const std::string name = declare(var);
  return {
      {concat("[&](", syntax_.type(var.type()), ' ', name, ") { return ", scalar(expr[2]).text, "; }(", value, ')')}};
}

std::string ExprWriter::in_place(const Expr& vector) {
  const llvm::SaveAndRestore<Text> outer(text_, Text());
  std::string value = whole(vector);
  if (text_.str().empty()) return value;
  std::string statements = text_.str();
  std::replace(statements.begin(), statements.end(), '\n', ' ');
  return concat("[&] { ", statements, "return ", value, "; }()");
}

Code ExprWriter::argument(const Expr& expr) {
  if (expr.is(Op::String)) return {string_literal(expr.name())};
  if (const Expr pointee = lower::pointee_of(expr); pointee.defined()) {
    const Expr& index = pointee[0];
    return {is_contiguous(index)
                ? concat('(', syntax_.type(pointee.type()), "*)&", element(pointee.buffer(), scalar(index[0])))
                : '&' + element(pointee.buffer(), scalar(index))};
  }
  return expr.type().is_scalar() ? scalar(expr) : syntax_.argument(expr.type(), in_place(expr));
}

Code ExprWriter::extern_call(const Expr& expr) {
  lower::ExternCall call = *lower::as_extern_call(expr);
  check_function_name(call.name, origin);
  if (!expr.type().is_scalar()) unsupported(concat("there is no code for the vector ", expr, " here"), origin);
  if (is_dot_of_bytes(call)) {
    const Expr a = call.arguments[0];
    const Expr b = call.arguments[1];
    const bool is_unsigned = a.type().kind != ir::TypeKind::Int && b.type().kind != ir::TypeKind::Int;
    const Expr sum = ir::cast({is_unsigned ? a.type().kind : ir::TypeKind::Int, 32}, call.arguments[2]);
    return {concat(syntax_.dot_of_bytes(a.type(), b.type()), '(', argument(a).text, ", ", argument(b).text, ", ",
                   argument(sum).text, ')')};
  }
  return {
      concat(call.name, '(', join(call.arguments, ", ", [&](const Expr& each) { return argument(each).text; }), ')')};
}

Code ExprWriter::exchange(const lower::LaneOp& op, ir::Type type) {
  std::vector<Code> operands;
  if (op.mask.defined()) {
    const std::optional<int64_t> bits = op.mask.as_int();
    operands.push_back(bits ? Code{concat("0x", llvm::utohexstr(static_cast<uint32_t>(*bits), true), 'u')}
                            : scalar(op.mask));
    operands.push_back(scalar(op.value));
  }
  if (op.lane.defined()) operands.push_back(unwidened(op.lane));
  if (op.width.defined() && !op.width.is_int(lower::kWarpSize)) operands.push_back(unwidened(op.width));
  return syntax_.exchange(op.kind, type, operands);
}

/// Only the chosen side is evaluated.
ExprWriter::Lanes ExprWriter::choice(const Expr& expr) {
  const Code condition = scalar(expr[0]);
  const auto assuming = [&](bool holds, const auto& write) {
    const llvm::SaveAndRestore<arith::Facts> known(facts, facts.assuming(holds ? expr[0] : logical_not(expr[0])));
    return write(expr[holds ? 1 : 2]);
  };
  if (expr.type().is_scalar()) {
    const auto side = [&](const Expr& value) { return scalar(value); };
    const Code first = assuming(true, side);
    return {Syntax::conditional(condition, first, assuming(false, side))};
  }
  const std::string name = names_.declare("chosen");
  const auto assign = [&](const Expr& value) { scope([&] { text_.line(name, " = ", whole(value), ';'); }); };
  text_.line(syntax_.type(expr.type()), ' ', name, ';');
  text_.line("if (", condition.text, ") {");
  assuming(true, assign);
  text_.line("} else {");
  assuming(false, assign);
  text_.line('}');
  return lanes_in(name, expr.type());
}

}  // namespace heddle::codegen::cuda
