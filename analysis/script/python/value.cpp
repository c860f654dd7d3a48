#include "analysis/script/python/value.h"

#include <bit>

#include "analysis/base/text.h"
#include "analysis/script/python/containers.h"

namespace heddle::python {

Value Value::real(double value) {
  Value result(Kind::Float, 0);
  result.real_ = value;
  return result;
}

std::optional<double> Value::as_number() const {
  if (is_float()) return real_;
  if (is_int() || is_bool()) return static_cast<double>(integer_);
  return {};
}

const std::string* Value::as_string() const {
  const auto* string = as<Str>();
  return string != nullptr ? &string->text() : nullptr;
}

const Values* Value::as_sequence() const {
  const auto* sequence = as<Sequence>();
  return sequence != nullptr ? &sequence->items() : nullptr;
}

Unknown* Value::unknown() const { return kind_ == Kind::Object ? object_->lost() : nullptr; }

Object* Value::object() const {
  if (kind_ != Kind::Object) return nullptr;
  return object_->lost() != nullptr ? object_->lost() : object_;
}

bool Value::identical(Value other) const {
  if (kind_ != other.kind_) return false;
  if (kind_ == Kind::Object) return object_ == other.object_;
  if (kind_ == Kind::Float) return std::bit_cast<uint64_t>(real_) == std::bit_cast<uint64_t>(other.real_);
  return integer_ == other.integer_;
}

Value Truth::value() const { return unknown_ != nullptr ? Value(unknown_) : Value::boolean(holds_); }

std::optional<Value> Object::length(Interpreter& vm) {
  const std::optional<Values> items = elements(vm);
  if (!items) return {};
  return Value::integer(std::ssize(*items));
}

std::optional<std::string> Object::key(Interpreter&) { return concat('o', serial_); }

}  // namespace heddle::python
