#include "analysis/base/text.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/iterator.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/number.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

/// The result of an operator with an unknown operand. It may hold what the operands hold.
Unknown* spread(Interpreter& vm, Value left, Value right) {
  const Unknown* cause = left.unknown() != nullptr ? left.unknown() : right.unknown();
  if (cause == nullptr) return nullptr;
  vm.hazard();
  Unknown* result = vm.derive(*cause, parts_of({left, right}));
  result->only_reads = cause->only_reads;
  return result;
}

Unknown* unsupported(Interpreter& vm, std::string_view symbol, Value left, Value right) {
  const std::string operands = concat("'", type_name(left), "' and '", type_name(right), "'");
  if (is_plain(left) && is_plain(right)) {
    vm.raise("TypeError", concat("unsupported operand type(s) for ", symbol, ": ", operands));
  }
  vm.hazard();
  return not_modelled(vm, concat(symbol, " on ", operands), parts_of({left, right}));
}

CompareOp mirrored(CompareOp op) {
  if (op == CompareOp::Lt || op == CompareOp::Gt) return op == CompareOp::Lt ? CompareOp::Gt : CompareOp::Lt;
  if (op == CompareOp::LtE || op == CompareOp::GtE) return op == CompareOp::LtE ? CompareOp::GtE : CompareOp::LtE;
  return op;
}

Truth same_object(Interpreter& vm, Value left, Value right) {
  constexpr int64_t kSmallestShared = -5;
  constexpr int64_t kLargestShared = 256;
  const bool unshared =
      left.is_float() || (left.is_int() && (left.as_int() < kSmallestShared || left.as_int() > kLargestShared));
  if (left.identical(right) && !unshared) return true;
  if (left.object() != nullptr && right.object() != nullptr) {
    if (const std::optional<Truth> answer = left.object()->is(vm, *right.object())) return *answer;
    if (const std::optional<Truth> answer = right.object()->is(vm, *left.object())) return *answer;
  }
  // Whether equal numbers, strings or tuples are one object is CPython's choice.
  const bool immutable = unshared || left.as<Str>() != nullptr || left.as<Tuple>() != nullptr;
  if (!immutable || type_name(left) != type_name(right) || equal(vm, left, right).no()) return false;
  return not_modelled(vm, "the identity of equal values");
}

Truth contains(Interpreter& vm, Value container, Value item) {
  if (Object* object = container.object()) {
    if (const std::optional<Truth> answer = object->contains(vm, item)) return *answer;
  }
  Truth found = false;
  Cursor cursor(vm, container);
  Patience patience(vm);
  for (Step step = cursor.next(); step.kind != Step::Kind::End; step = cursor.next()) {
    if (Unknown* cause = step.is_item() ? patience.exhausted() : step.value.unknown()) return cause;
    const Truth same = equal(vm, step.value, item);
    if (same.yes()) return true;
    if (!same.no()) found = same;
  }
  return found;
}

long double exact(Value number) {
  return number.is_float() ? *number.as_number() : static_cast<long double>(*number.as_int());
}

}  // namespace

Value unary(Interpreter& vm, UnaryOp op, Value operand) {
  if (const auto holds = op == UnaryOp::Not ? glimpsed_truth(vm, operand) : std::nullopt)
    return Value::boolean(!*holds);
  if (Unknown* unknown = spread(vm, operand, {})) return unknown;
  Object* object = operand.object();
  if (op == UnaryOp::Not && (object == nullptr || !object->symbolic(vm))) return truth(vm, operand).negated().value();
  if (const std::optional<int64_t> integer = operand.as_int()) {
    if (op == UnaryOp::Minus) return *arithmetic(vm, BinaryOp::Sub, Value::integer(0), operand);
    return Value::integer(op == UnaryOp::Invert ? ~*integer : *integer);
  }
  if (operand.is_float() && op != UnaryOp::Invert)
    return op == UnaryOp::Minus ? Value::real(-*operand.as_number()) : operand;
  if (is_plain(operand))
    vm.raise("TypeError", concat("bad operand type for a unary operator: '", type_name(operand), "'"));
  const std::optional<Value> result = object->unary(vm, op);
  return result ? *result : not_modelled(vm, concat("this operator on a ", type_name(operand)));
}

Value binary(Interpreter& vm, BinaryOp op, Value left, Value right) {
  if (left.unknown() != nullptr || right.unknown() != nullptr) {
    const std::optional<Value> vector = combine_vectors(vm, op, left, right);
    return vector ? *vector : spread(vm, left, right);
  }
  std::optional<Value> result;
  if (left.as_number() && right.as_number()) result = arithmetic(vm, op, left, right);
  if (!result && left.object() != nullptr) result = left.object()->binary(vm, op, right, false);
  if (!result && right.object() != nullptr) result = right.object()->binary(vm, op, left, true);
  return result ? *result : unsupported(vm, spelling(op).symbol, left, right);
}

Value compare(Interpreter& vm, CompareOp op, Value left, Value right) {
  if (left.unknown() != nullptr || right.unknown() != nullptr) {
    const std::optional<bool> holds = glimpsed_comparison(vm, op, left, right);
    return holds ? Value::boolean(*holds) : vm.derive(*spread(vm, left, right));
  }
  const Nest nest(vm);
  if (op == CompareOp::Is) return same_object(vm, left, right).value();
  if (op == CompareOp::IsNot) return same_object(vm, left, right).negated().value();
  if (op == CompareOp::In) return contains(vm, right, left).value();
  if (op == CompareOp::NotIn) return contains(vm, right, left).negated().value();
  if (left.as_int() && right.as_int()) return Value::boolean(holds(op, *left.as_int(), *right.as_int()));
  if (left.as_number() && right.as_number()) return Value::boolean(holds(op, exact(left), exact(right)));
  std::optional<Value> result;
  if (left.object() != nullptr) result = left.object()->compare(vm, op, right);
  if (!result && right.object() != nullptr) result = right.object()->compare_reflected(vm, op, left);
  if (!result && right.object() != nullptr) result = right.object()->compare(vm, mirrored(op), left);
  if (result) return *result;
  const bool decided =
      left.identical(right) || left.is_none() || right.is_none() || (is_plain(left) && is_plain(right));
  if ((op == CompareOp::Eq || op == CompareOp::NotEq) && decided) {
    return Value::boolean(left.identical(right) == (op == CompareOp::Eq));
  }
  return unsupported(vm, spelling(op).symbol, left, right);
}

Truth equal(Interpreter& vm, Value left, Value right) {
  if (left.unknown() == nullptr && left.object() != nullptr && left.identical(right)) return true;
  return truth(vm, compare(vm, CompareOp::Eq, left, right));
}

}  // namespace heddle::python
