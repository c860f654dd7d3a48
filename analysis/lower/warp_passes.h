#pragma once

#include <optional>
#include <span>
#include <string>

#include "analysis/arith/prover.h"
#include "analysis/lower/refusal.h"
#include "analysis/lower/warp_ops.h"

/// The passes for what the lanes of a warp do together, with the conventions of passes.h. A pass that takes `faults`
/// adds its errors there and goes on, making the kernel that TVM would.
///
/// The tensor cores' calls are *opened* into loops that say what they do, so that barriers, rules and proofs see plain
/// accesses, and are *closed* into calls again at the end.
namespace heddle::lower {

// On a whole function.

/// Shares out among the threads each block that is marked `auto_copy`, as those of read_at and write_at are, if it
/// fetches from global to shared memory or stores the sums of `mma.m16n8k8`.
ir::Stmt spread_copies(const ir::Stmt& body);

/// Writes what a block asks about the layout of a matched buffer (its data, offset and strides) as questions about its
/// elements, which follow the buffer through compaction and make that keep the whole matched region.
ir::Stmt mark_addresses(const ir::Stmt& body);
/// Answers those questions, once the layouts are settled. `doubts` gets a hint for each wmma call whose arguments may
/// not name its matched tiles, as proofs take them to.
ir::Stmt resolve_addresses(const ir::Stmt& body, const arith::Facts& facts, Diagnostics& doubts);

/// Turns each buffer of an `m16n8k8.` scope into a `warp` buffer in the hardware's layout, if only lanes use it.
ir::Stmt deal_fragments(const ir::Stmt& body);

/// Turns each wmma call into marked loops, which every lane runs on its own copy of the fragments, and gives each
/// buffer of fragments the shape (fragments, rows, columns).
ir::Stmt open_fragment_calls(const ir::Stmt& body);

/// Turns each `ptx_ldmatrix` and `ptx_mma` into marked loops, in which a lane reads what the instruction fetches for it
/// from the others; so a `local` operand becomes a `warp` buffer. TVM's `mma_fill` and `mma_store` become plain loops.
ir::Stmt open_register_calls(const ir::Stmt& body);

/// Refuses a `warp` buffer whose row of threads is no part of one warp, or that hands values from row to row.
void check_warp_rows(const ir::Stmt& body, const arith::Facts& facts, arith::Prover& prover, Diagnostics& faults);

// On one kernel with flat buffers.

/// Deals each `warp` buffer out to the lanes' registers, and turns a read of another lane's element into a shuffle.
ir::Stmt lower_warp_memory(const ir::Stmt& nest, const arith::Facts& facts, arith::Prover& prover, Diagnostics& faults);

/// Turns each nest of marked loops into its MatrixOp, which a whole warp must be able to make.
ir::Stmt close_matrix_calls(const ir::Stmt& nest, const arith::Facts& facts, arith::Prover& prover,
                            Diagnostics& faults);

// What they share.

/// The tensor cores move rows in pieces of this size.
inline constexpr int kMatrixRowBits = 128;

/// The extent of `lanes`, a loop bound to threadIdx.x in which `buffer` is used. Throws unless it divides a warp.
int lanes_sharing(const ir::Buffer& buffer, const ir::For& lanes, const arith::Facts& facts);

/// The innermost of the path's loops that is bound to that dimension of threadIdx, or null.
const ir::For* thread_loop(std::span<const ir::Stmt> path, int dimension);

/// `store` in loops over `vars`, marked with the kind, the shape and the layout of `op`.
ir::Stmt marked_loops(const MatrixOp& op, std::span<const ir::Var> vars, std::span<const int> extents, ir::Store store);
/// Those three, if the loop is marked.
std::optional<MatrixOp> mark_of(const ir::For& loop);
inline bool is_marked(const ir::Stmt& stmt) {
  return stmt.as<ir::For>() != nullptr && mark_of(*stmt.as<ir::For>()).has_value();
}

/// The element at `offset` from the address `pointer`, which is in any of the forms that a script can write. `rows`
/// of `stride` elements are added apart from that, which keeps the dimensions of a tile. None if it is no buffer's.
ir::Expr element_at(const ir::Expr& pointer, const ir::Expr& offset, const ir::Expr& rows = 0,
                    const ir::Expr& stride = 0);

inline Diagnostic invalid_fragment(std::string message, Origin origin, std::string help) {
  return {.rule = "invalid-fragment", .message = std::move(message), .origin = origin, .help = std::move(help)};
}

}  // namespace heddle::lower
