#pragma once

#include "analysis/ir/stmt.h"

namespace heddle::codegen {

/// The definition, in simpler terms, of an operation that neither CUDA nor the simulator has: `sigmoid`,
/// `q_multiply_shift`, an integer's `abs`, and `//` and `%` on floats. None for any other expression.
///
/// Throws Fault for an operation that neither can run: an opaque call, a pointer, an unsupported type.
ir::Expr expand(const ir::Expr& expr, Origin origin);

/// Throws Fault unless the buffer's elements have a supported type.
void check_elements(const ir::Buffer& buffer, Origin origin);

/// Throws Fault unless a parameter is one number of a supported type.
void check_scalar(const ir::Var& var, Origin origin);

/// The value of a store, in the type and with the lanes of the place that it goes to.
ir::Expr stored_value(const ir::Store& store);

/// Whether an index is a run of consecutive elements, which a kernel moves in one aligned access.
inline bool is_contiguous(const ir::Expr& index) { return index.is(ir::Op::Ramp) && index[1].is_int(1); }

/// Whether a barrier is for a warp and not for the block. Throws Fault if it is for neither.
bool is_warp_barrier(std::string_view scope, Origin origin);

}  // namespace heddle::codegen
