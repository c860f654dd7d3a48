#include "analysis/script/tvm/expression.h"

#include <array>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/tvm/api.h"
#include "analysis/script/tvm/builder.h"
#include "analysis/script/tvm/target.h"
#include "analysis/script/tvm/te_values.h"
#include "analysis/script/tvm/wants.h"

namespace heddle::tvm {
namespace {

using ir::Op;
using python::BinaryOp;
using python::CompareOp;

constexpr int kMaxAttributeDepth = 16;
constexpr size_t kMaxExprs = 64;

constexpr std::array kArithmetic = std::to_array<std::pair<BinaryOp, Op>>({
    {BinaryOp::Add, Op::Add},
    {BinaryOp::Sub, Op::Sub},
    {BinaryOp::Mul, Op::Mul},
    {BinaryOp::Div, Op::Div},
    {BinaryOp::FloorDiv, Op::FloorDiv},
    {BinaryOp::Mod, Op::FloorMod},
    {BinaryOp::LShift, Op::ShiftLeft},
    {BinaryOp::RShift, Op::ShiftRight},
    {BinaryOp::BitOr, Op::BitOr},
    {BinaryOp::BitXor, Op::BitXor},
    {BinaryOp::BitAnd, Op::BitAnd},
});

/// In the order of CompareOp.
constexpr std::array kComparisons = {Op::Eq, Op::Ne, Op::Lt, Op::Le, Op::Gt, Op::Ge};

bool is_operand(Value value) { return value.as_number() || value.as<Operand>() != nullptr; }

/// Outside TVMScript, Python's `a == b` asks whether both are one object. Empty unless `condition` is such a question,
/// and the answer is the same however TVM would have simplified the two.
std::optional<bool> compares_identities(const Run& run, const ir::Expr& condition) {
  if (run.builder != nullptr || !(condition.is(Op::Eq) || condition.is(Op::Ne))) return {};
  if (condition[0].same(condition[1])) return true;
  const auto is_leaf = [](const ir::Expr& side) { return side.is(Op::Var) || side.is(Op::Int); };
  if (is_leaf(condition[0]) && is_leaf(condition[1]) && !run.is_assumed(condition)) return false;
  return {};
}

/// `/` on integers was truncating division: in Python before 0.7, and in TVMScript before 0.11. It is refused since.
void check_integer_division(Run& run) {
  const Releases accepted = run.releases.consult();
  const Releases refusing = accepted & Releases::since(run.builder != nullptr ? 11 : 7);
  if (refusing.empty()) return;
  Diagnostic diagnostic{.rule = "type-mismatch",
                        .message = "\"/\" does not say how to round integers",
                        .origin = run.vm.origin(),
                        .help = concat("write \"//\" to round down, or ", run.builder != nullptr ? "T" : "te",
                                       ".truncdiv to round towards zero")};
  if (refusing == accepted) raise(run.vm, "RuntimeError", std::move(diagnostic));
  diagnostic.severity = Severity::Warning;
  diagnostic.message += concat(", and TVM ", refusing, " refuses it");
  run.report(std::move(diagnostic));
}

ir::AttrValue nested_attribute(Interpreter& vm, Value value, int depth) {
  if (const auto* target = known(value).as<TargetValue>()) return {.scalar = ir::string_literal(target->text())};
  if (is_operand(value) || value.as_string() != nullptr || python::number_of_member(value))
    return {.scalar = to_expr(vm, value)};
  const Values* items = value.as_sequence();
  const auto* dict = value.as<python::Dict>();
  if ((items == nullptr && dict == nullptr) || depth == kMaxAttributeDepth) {
    unmodelled(vm, concat("an attribute that holds a ", python::type_name(value)));
  }
  vm.count_steps(items != nullptr ? items->size() : dict->entries().size());
  ir::AttrValue result;
  if (items != nullptr) {
    for (const Value item : *items) result.items.push_back(nested_attribute(vm, item, depth + 1));
    return result;
  }
  std::map<std::string, Value> sorted;
  for (const auto& entry : dict->entries()) {
    if (entry.key.as_string() == nullptr) unmodelled(vm, "an attribute with a key that is not a string");
    sorted[*entry.key.as_string()] = entry.value;
  }
  for (const auto& [key, item] : sorted) {
    result.keys.push_back(key);
    result.items.push_back(nested_attribute(vm, item, depth + 1));
  }
  return result;
}

}  // namespace

std::optional<Value> Operand::binary(Interpreter& vm, BinaryOp op, Value other, bool reflected) {
  const auto* const row =
      std::find_if(kArithmetic.begin(), kArithmetic.end(), [&](const auto& pair) { return pair.first == op; });
  if (op == BinaryOp::Pow && Run::of(vm).builder != nullptr && is_operand(other)) {
    return attempt(vm, [&]() -> Value {
      mistake(vm, "type-mismatch", "TVM's expressions have no \"**\"", {}, "write T.pow(x, y), or a product");
    });
  }
  if (row == kArithmetic.end() || !is_operand(other)) return {};
  if (!reflected && is_tensor_operand(Run::of(vm), other))
    return {};  // The result is a tensor, which is for the tensor to make.
  return attempt(vm, [&] {
    const ir::Expr result = reflected ? combine(vm, row->second, other, this) : combine(vm, row->second, this, other);
    if (op == BinaryOp::Div && !result.type().is_float()) check_integer_division(Run::of(vm));
    return wrap(vm, result);
  });
}

std::optional<Value> Operand::unary(Interpreter& vm, python::UnaryOp op) {
  return attempt(vm, [&] {
    if (op == python::UnaryOp::Plus) return Value(this);
    if (op == python::UnaryOp::Not) return wrap(vm, ir::logical_not(to_condition(vm, this)));
    return wrap(vm, op == python::UnaryOp::Minus ? -to_expr(vm) : ir::bit_not(to_expr(vm)));
  });
}

std::optional<Value> Operand::compare(Interpreter& vm, CompareOp op, Value other) {
  if (!is_operand(other)) {
    const Sort sort = other.as_string() != nullptr ? Sort::Text : Sort::Size;
    if (Unknown* cause = Run::of(vm).wants->lacking(this, sort)) return cause;
    vm.hazard();  // Some releases of TVM raise.
    return {};
  }
  return attempt(vm, [&] {
    const ir::Expr left = to_expr(vm);
    const ir::Expr right = to_expr_like(vm, other, left.type().element());
    const ir::Expr result = ir::binary(kComparisons.at(static_cast<size_t>(op)), left, right);
    if (Run::of(vm).builder == nullptr && result.is(Op::Int)) return Value::boolean(result.is_true());
    return wrap(vm, ir::with_origin(result, vm.origin()));
  });
}

std::optional<Value> Operand::compare_reflected(Interpreter& vm, CompareOp op, Value left) {
  if (!left.as_number()) return {};
  return attempt(vm, [&] {
    return python::compare(vm, op, wrap(vm, to_expr_like(vm, left, to_expr(vm).type().element())), this);
  });
}

std::optional<Value> ExprValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (expr.is(Op::Var) && name != "astype" && name != "equal") {
    if (Unknown* whole = Run::of(vm).wants->lacking(expr, Sort::Other)) return python::get_attribute(vm, whole, name);
  }
  if (name == "dtype") return vm.string(to_string(expr.type()));
  if (name == "ty") return vm.make<Record>("PrimType", Record::Fields{{"dtype", vm.string(to_string(expr.type()))}});
  if (name == "value" && expr.is(Op::Int)) return Value::integer(*expr.as_int());
  if (name == "value" && expr.is(Op::Float)) return Value::real(expr.float_value());
  if (name == "value" && expr.is(Op::String)) return vm.string(expr.name());
  if (name == "value" && expr.is(Op::Cast)) return wrap(vm, expr[0]);
  const bool is_arithmetic = expr.op() >= Op::Add && expr.op() <= Op::Max;
  if ((name == "a" || name == "b") && is_arithmetic) return wrap(vm, expr[name == "a" ? 0 : 1]);
  if (name == "same_as") {
    return method(vm, "same_as(other)", [this](const Invocation& in) {
      const auto* other = in["other"].as<ExprValue>();
      const bool are_variables = other != nullptr && (expr.is(Op::Var) || other->expr.is(Op::Var));
      if (!are_variables) unmodelled(in.vm, "the identity of expressions");
      return Value::boolean(ir::equal(expr, other->expr));
    });
  }
  if (name == "buffer" && expr.is(Op::Load)) return wrap(vm, expr.buffer());
  if (name == "astype") {
    return vm.function("astype", [value = expr](python::Call& call) {
      return attempt(call.vm, [&] {
        return wrap(call.vm, ir::cast(Invocation(call, "astype(dtype, span=)", "astype").type("dtype"), value));
      });
    });
  }
  if (name == "equal") {
    return method(vm, "equal(other, span=)",
                  [this](const Invocation& in) { return wrap(in.vm, combine(in.vm, Op::Eq, this, in["other"])); });
  }
  if (name == "indices" && expr.is(Op::Load)) {
    return wrap_all(vm, std::vector(expr.operands().begin(), expr.operands().end()));
  }
  if (name == "name" && expr.is(Op::Var)) return vm.string(expr.name());
  return opaque_attribute(vm, *this, name);
}

python::Truth ExprValue::truth(Interpreter& vm) {
  if (expr.is(Op::Int)) return !expr.is_int(0);
  if (const std::optional<bool> same = compares_identities(Run::of(vm), expr)) return *same == expr.is(Op::Eq);
  if (const Run& run = Run::of(vm); run.builder == nullptr && run.assumed_sizes.empty() && !expr.is(Op::Eq) &&
                                    !expr.is(Op::Ne) && !ir::vars_of(expr).empty()) {
    const Value refused = attempt(vm, [&]() -> Value {
      raise(vm, "ValueError",
            {.rule = "type-mismatch",
             .message = concat("Python needs to know whether ", expr, " holds, but it is symbolic"),
             .origin = vm.origin(),
             .help = "use te.all, te.any, te.if_then_else, te.min and te.max in place of Python's"});
    });
    return refused.unknown();
  }
  vm.hazard();  // TVM raises, unless the expression stands for a number here.
  if (Unknown* cause = Run::of(vm).wants->lacking(expr, Sort::Flag)) return cause;
  return vm.unknown(concat(expr, " is symbolic"));
}

std::optional<std::string> ExprValue::key(Interpreter& vm) {
  if (!expr.is(Op::Var) || Run::of(vm).is_assumed(expr)) return {};
  return key_of(Run::of(vm), expr.var());
}

bool ExprValue::symbolic(Interpreter& vm) { return Run::of(vm).builder != nullptr; }

std::optional<Value> ExprValue::logical(Interpreter& vm, python::BooleanOp op, Value right) {
  return attempt(vm, [&] {
    const Op joint = op == python::BooleanOp::And ? Op::And : Op::Or;
    return wrap(vm, ir::binary(joint, to_condition(vm, this), to_condition(vm, right)));
  });
}

std::optional<Value> ExprValue::select(Interpreter& vm, Value if_true, Value if_false) {
  return attempt(vm, [&] {
    return wrap(vm, ir::if_then_else(to_condition(vm, this), tvm::to_expr(vm, if_true), tvm::to_expr(vm, if_false)));
  });
}

std::optional<Value> RangeValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (name == "min") return wrap(vm, range.min);
  return name == "extent" ? wrap(vm, range.extent) : opaque_attribute(vm, *this, name);
}

std::optional<Value> RangeValue::compare(Interpreter&, CompareOp op, Value other) {
  return other.as_number() ? identity(op, false) : std::nullopt;
}

std::optional<Value> BufferValue::compare(Interpreter&, CompareOp op, Value other) {
  const auto* peer = other.as<BufferValue>();
  return peer != nullptr ? identity(op, peer->buffer == buffer) : std::nullopt;
}

std::optional<std::string> BufferValue::key(Interpreter& vm) {
  std::vector<ir::Buffer>& keys = Run::of(vm).key_buffers;
  vm.count_steps(keys.size() / 16);
  const size_t number = std::find(keys.begin(), keys.end(), buffer) - keys.begin();
  if (number == keys.size()) keys.push_back(buffer);
  return concat("buffer:", number);
}

std::optional<Value> Record::get_attribute(Interpreter& vm, std::string_view name) {
  for (const auto& [field, value] : fields_) {
    if (field == name) return value;
  }
  return opaque_attribute(vm, *this, name);
}

Value wrap(Interpreter& vm, ir::Expr expr) { return vm.make<ExprValue>(std::move(expr)); }

Value wrap(Interpreter& vm, const ir::Range& range) { return vm.make<RangeValue>(range); }

Value wrap(Interpreter& vm, const ir::Region& region) { return vm.make<RegionValue>(region, vm.origin()); }

Value wrap(Interpreter& vm, const ir::Buffer& buffer) { return vm.make<BufferValue>(buffer); }

std::optional<Value> identity(CompareOp how, bool same) {
  if (how != CompareOp::Eq && how != CompareOp::NotEq) return {};
  return Value::boolean(same == (how == CompareOp::Eq));
}

std::string key_of(Run& run, const ir::Var& var) {
  return concat("variable:", run.key_numbers.emplace(var, run.key_numbers.size()).first->second);
}

Value opaque_attribute(Interpreter& vm, const python::Object& object, std::string_view name) {
  Unknown* unknown = Run::of(vm).opaque(concat(object.type_name(), ".", name, " is not modelled"));
  unknown->only_reads = true;
  if (vm.in_try()) vm.hazard();  // There may be no such member.
  return unknown;
}

ir::Expr to_expr(Interpreter& vm, Value value) {
  if (value.is_bool()) return ir::bool_literal(value.as_int() == 1);
  if (value.is_int()) return *value.as_int();
  if (const std::optional<int64_t> number = python::number_of_member(value)) return *number;
  if (value.is_float()) return ir::float_literal(*value.as_number(), ir::kFloat32);
  if (const std::string* text = value.as_string()) return ir::string_literal(*text);
  if (const auto* operand = known(value).as<Operand>()) return operand->to_expr(vm);
  if (value.is_none() || value.as<python::Function>() != nullptr) {
    mistake(vm, "type-mismatch", concat("an expression is needed here, not ", value.is_none() ? "None" : "a function"));
  }
  unmodelled(vm, concat("a ", python::type_name(value), " as an expression"));
}

ir::Expr to_expr_like(Interpreter& vm, Value value, ir::Type type) {
  if (const std::optional<int64_t> number = python::number_of_member(value)) value = Value::integer(*number);
  if (value.is_float() && type.is_float()) return ir::float_literal(*value.as_number(), type);
  if (value.is_int() && (type.is_float() || (type.is_integer() && type.holds(*value.as_int())))) {
    return ir::int_literal(*value.as_int(), type);
  }
  return to_expr(vm, value);
}

std::vector<ir::Expr> to_exprs(Interpreter& vm, Value value) {
  const Values* items = value.as_sequence();
  if (items != nullptr && items->size() > kMaxExprs)
    unmodelled(vm, concat("a list of more than ", kMaxExprs, " values"));
  std::vector<ir::Expr> exprs;
  for (const Value item : items != nullptr ? *items : Values{value}) exprs.push_back(to_expr(vm, item));
  return exprs;
}

ir::Expr to_integer(Interpreter& vm, Value value, std::string_view role) {
  ir::Expr expr = to_expr(vm, value);
  if (expr.type().is_bool()) return ir::cast(ir::kInt32, expr);
  if (expr.type().is_integer() && expr.type().is_scalar()) return expr;
  mistake(vm, "type-mismatch", concat(role, " must be an integer, but ", expr, " is ", expr.type()), {},
          value.is_float() ? "\"/\" gives a float in Python; \"//\" gives an integer" : "");
}

std::vector<ir::Expr> to_extents(Interpreter& vm, Value value) {
  std::vector<ir::Expr> extents = to_exprs(vm, value);
  for (const ir::Expr& extent : extents) {
    if (!extent.type().is_integer() || !extent.type().is_scalar()) unmodelled(vm, "a shape that is not of integers");
  }
  return extents;
}

ir::Expr to_condition(Interpreter& vm, Value value) {
  const ir::Expr expr = to_expr(vm, value);
  return expr.type().is_bool() ? expr : ir::ne(expr, ir::int_literal(0, expr.type()));
}

ir::Type to_type(Interpreter& vm, Value value) {
  if (Unknown* cause = Run::of(vm).wants->lacking(value, Sort::Type)) throw Unmodelled(cause);
  const auto* constructor = known(value).as<Api>();
  if (python::type_name(value) == "PrimType") value = python::get_attribute(vm, value, "dtype");
  if (python::type_name(value) == "DataType") value = python::to_str(vm, value);
  const std::string* text = value.as_string();
  if (constructor == nullptr && text == nullptr) unmodelled(vm, concat("a ", python::type_name(value), " as a type"));
  const std::string name =
      text != nullptr ? *text : constructor->meaning().substr(constructor->meaning().find('.') + 1);
  if (const std::optional<ir::Type> type = ir::parse_type(name)) return *type;
  unmodelled(vm, concat("the type ", quote(name)));
}

ir::Region to_region(Interpreter& vm, Value value) {
  if (const auto* region = known(value).as<RegionValue>()) return region->region;
  if (const auto* load = value.as<ExprValue>(); load != nullptr && load->expr.is(Op::Load)) {
    return ir::point_region(load->expr.buffer(), load->expr.operands());
  }
  mistake(vm, "invalid-tvmscript",
          concat("a region such as A[i, 0:16] is needed here, not a ", python::type_name(value)));
}

ir::AttrValue to_attribute(Interpreter& vm, Value value) { return nested_attribute(vm, value, 0); }

ir::Attrs to_attributes(Interpreter& vm, Value dict) {
  if (dict.is_none()) return {};
  const auto* table = known(dict).as<python::Dict>();
  if (table == nullptr) unmodelled(vm, concat("a ", python::type_name(dict), " of attributes"));
  ir::Attrs attributes;
  for (const auto& entry : table->entries()) {
    const std::string* key = entry.key.as_string();
    if (key == nullptr) mistake(vm, "invalid-argument", "the name of an attribute must be a string");
    attributes[*key] = to_attribute(vm, entry.value);
  }
  return attributes;
}

Value from_attribute(Interpreter& vm, const ir::AttrValue& value) {
  if (value.scalar.is(Op::String)) return vm.string(value.scalar.name());
  if (value.scalar.defined()) return wrap(vm, value.scalar);
  Values items;
  for (const ir::AttrValue& item : value.items) items.push_back(from_attribute(vm, item));
  if (value.keys.empty()) return vm.list(std::move(items));
  python::Dict* dict = vm.dict();
  for (size_t i = 0; i < items.size(); ++i) dict->insert(vm, vm.string(value.keys[i]), items[i]);
  return dict;
}

Value from_attributes(Interpreter& vm, const ir::Attrs& attributes) {
  python::Dict* dict = vm.dict();
  for (const auto& [key, value] : attributes) dict->insert(vm, vm.string(key), from_attribute(vm, value));
  return dict;
}

ir::Range range_between(const ir::Expr& begin, const ir::Expr& end) {
  const ir::Expr extent = begin.is_int(0) ? end - begin : arith::simplify(end - begin);
  return {ir::cast(extent.type(), begin), extent};
}

ir::Expr combine(Interpreter& vm, Op op, Value a, Value b) {
  ir::Expr left = to_expr(vm, a);
  ir::Expr right = to_expr(vm, b);
  // A Python float is a float32, but keeps all its digits beside a float64.
  if (left.type().element() == ir::kFloat64) right = to_expr_like(vm, b, ir::kFloat64);
  if (right.type().element() == ir::kFloat64) left = to_expr_like(vm, a, ir::kFloat64);
  if ((op == Op::FloorDiv || op == Op::FloorMod) && (left.type().is_float() || right.type().is_float())) {
    unmodelled(vm, "floor division of floats");
  }
  if ((op == Op::BitAnd || op == Op::BitOr) && left.type().is_bool() && right.type().is_bool()) {
    op = op == Op::BitAnd ? Op::And : Op::Or;
  }
  return ir::binary(op, left, right);
}

}  // namespace heddle::tvm
