#pragma once

#include <string_view>

#include "codegen/sim/bytecode.h"

/// The arithmetic of `Opcode::Apply`. An integer result has 64 bits, and is still to be narrowed to its type; a
/// floating-point one is rounded.
namespace heddle::codegen::sim {

inline int64_t wrapping_add(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) + b); }
inline int64_t wrapping_multiply(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) * b); }

/// A binary operator on operands of `type`; but not an integer's `+`, `-` or `*`, nor `>` or `>=`. Dividing an integer
/// by zero gives 0.
Operation binary_operation(ir::Op op, ir::Type type);
/// An intrinsic that `expand` leaves as it is; null for any other name.
Operation intrinsic_operation(std::string_view name);
/// Whether the integer `+`, `-` or `*` has a result that the instruction's type holds.
Operation overflow_test(ir::Op op);

Scalar signed_less(Scalar a, Scalar b, Scalar c, const Instruction& self);
/// `a ? b : c`.
Scalar choose(Scalar a, Scalar b, Scalar c, const Instruction& self);
/// From the instruction's `source` to its `type`.
Scalar cast(Scalar a, Scalar b, Scalar c, const Instruction& self);

}  // namespace heddle::codegen::sim
