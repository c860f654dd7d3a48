#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/script/python/library/builtin.h"

/// Python's builtins and the standard modules that are modelled.
namespace heddle::python {

/// Empty if Python has no builtin of that name. One that is not modelled is unknown.
std::optional<Value> find_builtin(Interpreter& vm, const std::string& name);
std::optional<Value> find_standard_module(Interpreter& vm, const std::string& name);
Unknown* unknown_module(Interpreter& vm, const std::string& name);

std::optional<Value> find_type(Interpreter& vm, std::string_view name);
std::optional<Value> find_number_method(Interpreter& vm, Value number, std::string_view name);
/// The class of an instance or a named tuple, else null.
Class* class_of(Value value);

/// Null if Python has no such exception.
Class* find_exception(Interpreter& vm, std::string_view name);
/// What `raise value` throws.
Exception exception_of(Interpreter& vm, Value value);

Builtins iteration_builtins();
Builtins math_functions();
Builtins itertools_functions();
/// `dataclass` and its helpers, `namedtuple`, and the base classes `NamedTuple` and `Enum`.
std::optional<Value> find_in_dataclasses(Interpreter& vm, std::string_view name);
Value make_named_tuple_class(Args& a);
Value make_named_tuple_base(Interpreter& vm);
std::optional<Value> find_in_enum(Interpreter& vm, std::string_view name);

/// These know paths only where imports are followed.
std::optional<Value> find_in_os(Interpreter& vm, std::string_view name);
std::optional<Value> find_in_os_path(Interpreter& vm, std::string_view name);
std::optional<Value> find_in_pathlib(Interpreter& vm, std::string_view name);
std::optional<Value> make_search_path(Interpreter& vm);

}  // namespace heddle::python
