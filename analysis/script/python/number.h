#pragma once

#include <string_view>

#include "analysis/script/python/object.h"

/// Arithmetic on bools, ints and floats, exactly as in Python. An integer beyond 64 bits is unknown.
namespace heddle::python {

struct Spelling {
  std::string_view symbol;  ///< "+"
  std::string_view method;  ///< "add"
};

Spelling spelling(BinaryOp op);
/// For `Eq` to `GtE`.
Spelling spelling(CompareOp op);

Unknown* too_big(Interpreter& vm);
/// The int that a float truncates to.
Value truncate(Interpreter& vm, double value);
/// Empty if numbers of these types have no such operator.
std::optional<Value> arithmetic(Interpreter& vm, BinaryOp op, Value left, Value right);

template <class T>
bool holds(CompareOp op, const T& left, const T& right) {
  // clang-format off
  switch (op) {
    case CompareOp::Eq: return left == right;
    case CompareOp::Lt: return left < right;
    case CompareOp::LtE: return left <= right;
    case CompareOp::Gt: return left > right;
    case CompareOp::GtE: return left >= right;
    default: return left != right;
  }
  // clang-format on
}

}  // namespace heddle::python
