#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/script/python/value.h"

/// Turning values into text. Each `Value` result is a `str`, or unknown for a format that is wrong or not modelled.
namespace heddle::python {

class Args;
class Interpreter;

/// The code points of UTF-8 text.
std::vector<std::string_view> characters(std::string_view text);
std::string float_repr(double value);

/// Applies `!r`, `!s` or `!a`; with no conversion, gives the value back.
Value convert(Interpreter& vm, Value value, char conversion);
/// `format(value, spec)`
Value format_value(Interpreter& vm, Value value, std::string_view spec);
/// `pattern % arguments`
Value format_percent(Interpreter& vm, std::string_view pattern, Value arguments);
/// `str.format`
Value format_method(Args& a);

}  // namespace heddle::python
