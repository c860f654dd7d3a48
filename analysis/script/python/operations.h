#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/script/python/object.h"

/// Python's operations on any values. Each gives an unknown where it cannot tell, and raises only where Python would.
namespace heddle::python {

std::string type_name(Value value);
/// Whether it is None, a number, a string or a built-in container: a value whose every operator is modelled.
bool is_plain(Value value);
/// See `Object::key`. Empty if it is not known. Raises TypeError for what is not hashable.
std::optional<std::string> key_of(Interpreter& vm, Value value);
Truth truth(Interpreter& vm, Value value);
/// Equality as containers use it: an object equals itself.
Truth equal(Interpreter& vm, Value left, Value right);
/// `type` may be a tuple of types.
Truth is_instance(Interpreter& vm, Value value, Value type);

Value get_attribute(Interpreter& vm, Value value, std::string_view name);
/// Empty where `get_attribute` raises AttributeError.
std::optional<Value> find_attribute(Interpreter& vm, Value value, std::string_view name);
void set_attribute(Interpreter& vm, Value value, std::string_view name, Value item);
Value get_item(Interpreter& vm, Value value, Value index);
void set_item(Interpreter& vm, Value value, Value index, Value item);

Value unary(Interpreter& vm, UnaryOp op, Value operand);
Value binary(Interpreter& vm, BinaryOp op, Value left, Value right);
Value compare(Interpreter& vm, CompareOp op, Value left, Value right);

Value length(Interpreter& vm, Value value);
/// An int, a bool, or an object's `index`.
std::optional<int64_t> to_index(Interpreter& vm, Value value);

/// All that an iterable yields. If `rest` is not null, any number of further items follow, each of which is `rest`.
struct Elements {
  Values items;
  Unknown* rest = nullptr;
};
Elements elements(Interpreter& vm, Value iterable);

/// A `str` or an unknown.
Value to_str(Interpreter& vm, Value value);
Value to_repr(Interpreter& vm, Value value);
/// For messages: its `repr` if that is known, else its type.
std::string describe(Interpreter& vm, Value value);

/// The value if it is unknown, else the first unknown in it, through lists, tuples and dicts. Else null.
Unknown* find_unknown(Value value);

}  // namespace heddle::python
