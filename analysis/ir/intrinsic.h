#pragma once

#include <span>
#include <string_view>

#include "analysis/ir/expr.h"

namespace heddle::ir {

/// A call whose result depends on its arguments alone, and has the type of the first (or is a bool, for a test).
/// Every other call is opaque: `call_extern`, `tvm_mma_sync`.
struct Intrinsic {
  enum class Domain : uint8_t { Float, Integer, Any };

  std::string_view name;
  int arity = 1;
  Domain domain = Domain::Float;
  bool is_test = false;
};

std::span<const Intrinsic> intrinsics();
/// Null for an opaque call.
const Intrinsic* find_intrinsic(std::string_view name);

/// Whether `expr` holds an opaque call.
bool has_effects(const Expr& expr);
/// Whether `expr` depends on its variables alone: no load, no opaque call.
bool is_pure(const Expr& expr);

}  // namespace heddle::ir
