#include <array>

#include <llvm/Support/SaveAndRestore.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/lanes.h"
#include "codegen/error.h"
#include "codegen/expand.h"
#include "codegen/externs.h"
#include "codegen/sim/compiler.h"
#include "codegen/sim/operations.h"

namespace heddle::codegen::sim {
namespace {

using arith::Interval;
using ir::Expr;
using ir::Op;

bool surely_holds(ir::Type type, Interval range) { return range.is_bounded() && range.within(range_of(type)); }

Interval result_range(Op op, ir::Type type, Interval a, Interval b) {
  if (type.kind != ir::TypeKind::Int && (a.lo < 0 || b.lo < 0)) return {};
  if (op == Op::Min || op == Op::Max) return op == Op::Min ? minimum(a, b) : maximum(a, b);
  if (b.lo <= 0) return {};
  // clang-format off
  switch (op) {
    case Op::Div: return trunc_div(a, b);
    case Op::Mod: return trunc_mod(a, b);
    case Op::FloorDiv: return floor_div(a, b);
    case Op::FloorMod: return floor_mod(a, b);
    case Op::BitAnd: return {0, b.hi};
    default: return {};
  }
  // clang-format on
}

}  // namespace

Compiler::Lanes Compiler::lanes(const Expr& expr, bool checked) {
  const llvm::SaveAndRestore<bool> mode(checked_, checked);
  return lanes(expr);
}

Compiler::Lanes Compiler::lanes(const Expr& expr) {
  const llvm::SaveAndRestore<Origin> place(origin_, expr.is(Op::Var) ? origin_ : expr.origin().or_else(origin_));
  if (const std::optional<lower::LaneOp> op = lower::as_lane_op(expr)) return {exchange(*op, expr.type())};
  if (const std::optional<lower::CheckedSlot> slot = lower::as_checked_slot(expr)) return {checked_slot(*slot)};
  if (lower::as_extern_call(expr)) return extern_call(expr);
  const Expr expanded = expand(expr, origin_);
  return expanded.defined() ? lanes(expanded) : lanes_of(expr);
}

Compiler::Lanes Compiler::extern_call(const Expr& expr) {
  const lower::ExternCall call = *lower::as_extern_call(expr);
  if (!expr.type().is_scalar()) {
    Lanes result;
    for (int number = 0; number < expr.type().lanes; ++number) {
      std::vector<Expr> operands;
      for (const Expr& operand : expr.operands())
        operands.push_back(extract_lane(operand, number % operand.type().lanes));
      result.push_back(scalar(ir::call(expr.name(), expr.type().element(), operands)));
    }
    return result;
  }
  const auto result = [&](const Expr& value) {
    return lanes(is_supported(expr.type()) ? ir::cast(expr.type(), value) : value);
  };
  if (const Expr value = value_of_extern(call); value.defined()) return result(value);

  const Expr element = call.arguments.empty() ? Expr() : lower::pointee_of(call.arguments[0]);
  const ir::Var old("old", element.defined() ? element.type() : ir::kVoid);
  const Expr update = element.defined() ? update_by_atomic(call, old) : Expr();
  if (!update.defined()) {
    const std::string types = join(call.arguments, ", ", [](const Expr& argument) { return argument.type(); });
    unsupported(concat("the simulator does not know the function ", quote(call.name), " of (", types, ")"), origin_,
                "\"heddle build\" passes the call on to CUDA");
  }
  // No other thread runs between the load and the store, but shadow memory would take them for a race.
  if (options_.is_watched) unsupported(concat("shadow memory cannot follow ", quote(call.name)), origin_);
  values_[old] = load(element);
  store({element.buffer(), {element.operands().begin(), element.operands().end()}, update, origin_});
  return result(old);
}

Compiler::Lanes Compiler::lanes_of(const Expr& expr) {
  if (ir::is_extracted_lane(expr)) return {lanes(expr[0])[*expr[1].as_int()]};
  if (expr.is(Op::Load)) return load(expr);
  if (expr.is(Op::Var)) {
    const auto found = values_.find(expr.var());
    if (found == values_.end()) unsupported(concat("nothing gives ", quote(expr.name()), " a value"), origin_);
    return found->second;
  }
  if (expr.is(Op::Let)) {
    Lanes value = lanes(expr[1]);
    const llvm::SaveAndRestore<Lanes> binding(values_[expr[0].var()], value);
    return lanes(expr[2]);
  }
  // TVM may evaluate both sides of a Select, so neither may overrun.
  const bool chooses = expr.is(Op::IfThenElse) || (expr.is(Op::Select) && options_.subject != Subject::Placed);
  if (chooses && expr[0].type().is_scalar()) return choice(expr[0], expr[1], expr[2]);
  if (expr.is(Op::IfThenElse)) unsupported("there is no code for if_then_else on a vector of conditions", origin_);
  if (expr.is(Op::And) && expr.type().is_scalar()) return choice(expr[0], expr[1], ir::bool_literal(false));
  if (expr.is(Op::Or) && expr.type().is_scalar()) return choice(expr[0], ir::bool_literal(true), expr[1]);

  std::vector<Lanes> operands;
  for (const Expr& operand : expr.operands()) operands.push_back(lanes(operand));
  Lanes result;
  for (int number = 0; number < expr.type().lanes; ++number) {
    Lanes values;
    for (const Lanes& operand : operands) values.push_back(operand[number % operand.size()]);
    result.push_back(lane(expr, values, number));
  }
  return result;
}

Value Compiler::lane(const Expr& expr, std::span<const Value> operands, int number) {
  const ir::Type type = expr.type().element();
  const ir::Type source = operands.empty() ? type : expr[0].type().element();
  switch (expr.op()) {
    case Op::Int:
      return Value::of(*expr.as_int());
    case Op::Float:
      return literal({.real = round_to(expr.float_value(), type)}, type);
    case Op::Broadcast:
      return operands[0];
    case Op::Ramp:
      if (type.is_float()) unsupported("there is no code for a ramp of floats", origin_);
      return integer_arithmetic(Op::Add, expr, operands[0], assembler_.multiply(operands[1], Value::of(number)));
    case Op::Cast:
      return type.is_float() || source.is_float() ? apply(cast, type, source, operands) : narrow(operands[0], type);
    case Op::Not:
      return test(Op::Eq, type, operands[0], Value::of(0));
    case Op::BitNot:
      return narrow(assembler_.multiply(operands[0], Value::of(-1)) + Value::of(-1), type);
    case Op::Select:
      return apply(choose, type, source, operands);
    case Op::Call:
      if (const Operation operation = intrinsic_operation(expr.name())) {
        return result_of_call(expr.name(), apply(operation, type, source, operands), type);
      }
      unsupported(concat("the simulator cannot run ", quote(expr.name())), origin_);
    default:
      if (is_comparison(expr.op())) return test(expr.op(), source, operands[0], operands[1]);
      return type.is_float() ? float_arithmetic(expr.op(), type, operands[0], operands[1])
                             : integer_arithmetic(expr.op(), expr, operands[0], operands[1]);
  }
}

/// Only the chosen side may load or fault.
Compiler::Lanes Compiler::choice(const Expr& condition, const Expr& a, const Expr& b) {
  const Value chosen = scalar(condition);
  if (chosen.is_constant()) return lanes(chosen.constant != 0 ? a : b);
  const Register selector = assembler_.place(chosen);
  std::array<Lanes, 2> sides;
  std::array<Assembler::Fragment, 2> code;
  for (size_t side = 0; side < 2; ++side) {
    code[side] = assembler_.scope([&] {
      for (const Value& value : lanes(side == 0 ? a : b)) {
        sides[side].push_back(Value::in(assembler_.place(value), value.range));
      }
    });
  }
  const bool branches = !code[0].instructions.empty() || !code[1].instructions.empty();
  Lanes result;
  for (size_t number = 0; number < sides[0].size(); ++number) {
    Value value = branches
                      ? Value::in(assembler_.variable())
                      : apply(choose, ir::kInt64, ir::kBool, std::array{chosen, sides[0][number], sides[1][number]});
    for (size_t side = 0; branches && side < 2; ++side) {
      code[side].instructions.push_back(
          {.opcode = Opcode::Move, .to = assembler_.place(value), .a = assembler_.place(sides[side][number])});
    }
    value.range = hull(sides[0][number].range, sides[1][number].range);
    result.push_back(value);
  }
  if (!branches) return result;
  if (options_.is_watched) assembler_.emit({.opcode = Opcode::Choose, .a = selector});
  assembler_.branch(selector, code[0], code[1]);
  for (Value& value : result) {
    if (!options_.is_watched) break;
    // This changes nothing, but hands on the condition's taint.
    value.terms = apply(choose, ir::kInt64, ir::kBool, std::array{chosen, value, value}).terms;
  }
  return result;
}

Value Compiler::literal(Scalar value, ir::Type type) {
  return type.is_float() ? Value::in(assembler_.constant(value)) : Value::of(value.integer);
}

Value Compiler::apply(Operation operation, ir::Type type, ir::Type source, std::span<const Value> operands) {
  Instruction instruction{.opcode = Opcode::Apply, .type = type, .source = source, .operation = operation};
  std::array<Scalar, 3> constants{};
  const std::array places = {&instruction.a, &instruction.b, &instruction.c};
  bool is_constant = true;
  for (size_t i = 0; i < operands.size(); ++i) {
    *places[i] = assembler_.place(operands[i]);
    constants[i].integer = operands[i].constant;
    is_constant = is_constant && operands[i].is_constant();
  }
  if (is_constant) return literal(operation(constants[0], constants[1], constants[2], instruction), type);
  return Value::in(assembler_.compute(instruction), range_of(type));
}

Value Compiler::test(Op op, ir::Type type, const Value& a, const Value& b) {
  if (op == Op::Gt || op == Op::Ge) return test(op == Op::Gt ? Op::Lt : Op::Le, type, b, a);
  return apply(binary_operation(op, type), ir::kBool, type, std::array{a, b});
}

Value Compiler::float_arithmetic(Op op, ir::Type type, const Value& a, const Value& b) {
  Value result = type == ir::kFloat32 && (op == Op::Add || op == Op::Mul)
                     ? Value::in(assembler_.compute({.opcode = op == Op::Add ? Opcode::AddFloat32 : Opcode::MulFloat32,
                                                     .a = assembler_.place(a),
                                                     .b = assembler_.place(b)}))
                     : apply(binary_operation(op, type), type, type, std::array{a, b});
  // What a reduction may fold in another order.
  const bool folds = op == Op::Add || op == Op::Sub || (op == Op::Mul && !a.is_constant() && !b.is_constant());
  if (op == Op::Min || op == Op::Max) return result;
  return jittered(result, type, folds ? Rounding::Jittered : Rounding::Loose);
}

Value Compiler::integer_arithmetic(Op op, const Expr& expr, const Value& a, const Value& b) {
  const ir::Type type = expr.type().element();
  if (op != Op::Add && op != Op::Sub && op != Op::Mul) {
    if (op >= Op::Div && op <= Op::FloorMod && b.range.lo <= 0 && b.range.hi >= 0) {
      require(b, site("division-by-zero", [expr](int64_t) { return concat("the divisor of ", expr, " is 0"); }));
    }
    Value result = apply(binary_operation(op, type), type, type, std::array{a, b});
    if (!result.is_constant()) result.range = result_range(op, type, a.range, b.range);
    return narrow(result, type);
  }
  Value result =
      op == Op::Mul ? assembler_.multiply(a, b) : a + assembler_.multiply(b, Value::of(op == Op::Sub ? -1 : 1));
  if (!checked_ || !type.is_index() || surely_holds(type, result.range)) return narrow(result, type);
  const auto describe = [expr, type](int64_t value) {
    return type.bits == 64 ? concat(expr, " overflows int64") : concat(expr, " is ", value, ", which overflows int32");
  };
  require(apply(overflow_test(op), type, type, std::array{a, b}), site("index-overflow", describe), result);
  const Interval left = intersect(result.range, range_of(type));
  result.range = left.lo <= left.hi ? left : range_of(type);
  return result;
}

Value Compiler::narrow(Value value, ir::Type type) {
  if (surely_holds(type, value.range)) return value;
  if (type.bits < 64) return apply(cast, type, ir::kInt64, {&value, 1});
  value.range = {};  // It may have wrapped.
  return value;
}

}  // namespace heddle::codegen::sim
