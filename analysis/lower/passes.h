#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/arith/prover.h"
#include "analysis/base/release.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/lower.h"

/// The passes, each in the file of its name; lower.cpp runs them. A pass throws Refusal for what it cannot do. `facts`
/// are those at the statement that it is given. A pass that has `faults` adds the script's errors to them, and goes on
/// as TVM would.
namespace heddle::lower {

// On a whole function.

/// How threads hand each other partial results: by shuffles where those apply, or only as proofs can follow.
enum class Exchange : uint8_t { Shuffles, SharedMemory };

/// Rewrites each reduction that has a loop bound to threadIdx: the threads fold their own terms, and then combine the
/// partial results.
ir::Stmt reduce_across_threads(const ir::Stmt& body, const arith::Facts& facts, arith::Prover& prover,
                               Exchange exchange = Exchange::Shuffles);

/// Makes each block's init the first statement of its body, run where the reduce iterators are at their minimum.
ir::Stmt guard_inits(const ir::Stmt& body);

/// Asks that the stride of `dimension` be `offset` more than a multiple of `factor`.
struct StrideRule {
  size_t dimension = 0;
  int64_t factor = 1;
  int64_t offset = 0;
};
/// The buffers whose layout is ours to choose.
using Layouts = std::unordered_map<ir::Buffer, std::vector<StrideRule>>;

struct Placement {
  ir::Stmt body;
  Layouts layouts;
};

/// Moves each buffer that a block allocates into an Allocate, where that release of TVM puts it.
Placement place_buffers(const ir::Stmt& body, Release release);

/// Leaves plain statements: iterators and pure integer lets are replaced by their values, and matched buffers by their
/// sources; predicates become guards.
ir::Stmt remove_blocks(const ir::Stmt& body);

/// The body as compaction is to see it: a block accesses the regions that annotate_buffer_access declared for it, in
/// place of what it really does with those buffers. The result is not to be run.
ir::Stmt declared_footprint(const ir::Stmt& body);

/// Shrinks each buffer of `layouts` to the box that those who share one copy of it access in `footprint`, which has
/// the loops and allocations of `body`.
ir::Stmt compact_buffers(const ir::Stmt& body, const ir::Stmt& footprint, const Layouts& layouts,
                         const arith::Facts& facts);

/// Refuses what no kernel can have: an access to one element of a fragment, or of memory that CUDA lacks.
void check_supported(const ir::Stmt& placed);
/// A hint for the first buffer that is handed to an opaque call.
std::optional<Diagnostic> find_unseen_code(const ir::Stmt& placed);

struct Launches {
  std::vector<ir::Stmt> nests;        ///< One for each kernel, in order. None allocates a global buffer.
  std::vector<ir::Buffer> workspace;  ///< What they keep in global memory.
};

/// Cuts the body into the nests that are launched one after another.
Launches split_kernels(const ir::Stmt& body, const arith::Facts& facts, arith::Prover& prover, Diagnostics& faults);

/// The program without its kernels. `globals` gets the flat views of its arguments and workspace.
Program declare_program(const ir::Function& function, std::span<const ir::Buffer> workspace, Views& globals);

// On one kernel.

/// Leaves one loop from 0 for each block or thread axis, outside everything else.
ir::Stmt unify_threads(const ir::Stmt& nest, const arith::Facts& facts, arith::Prover& prover, Diagnostics& faults);

/// Turns each loop over virtual threads into unrolled loops around the statements that depend on it.
ir::Stmt interleave_virtual_threads(const ir::Stmt& nest);

/// Simplifies each expression under what is known at its place, and removes unit loops, decided branches and
/// statements that do nothing. Launched loops stay. Parallel loops become serial.
ir::Stmt simplify_statements(const ir::Stmt& nest, const arith::Facts& facts);

/// Removes the guards, and parts of guards, that the prover decides and the simplifier did not.
ir::Stmt remove_implied_guards(const ir::Stmt& nest, const arith::Facts& facts, arith::Prover& prover);

/// Puts a barrier wherever two threads could otherwise reach one element of shared memory in the wrong order, and
/// between the uses of buffers that overlap.
ir::Stmt insert_barriers(const ir::Stmt& nest, std::span<const Overlay> overlays, const arith::Facts& facts,
                         arith::Prover& prover, Diagnostics& faults);

enum class Guards : uint8_t { SameForAllThreads, All };

/// Moves each conjunct of a guard as far out as it can go, and joins neighbours that share one. `report` gets the loops
/// that were left.
ir::Stmt hoist_guards(const ir::Stmt& nest, Guards which, const arith::Facts& facts, std::vector<Hoisted>& report);

/// Gives full tiles a copy of their code without the guards that only the edges need, where that pays. The kernel grows
/// to at most twice its size.
ir::Stmt partition_loops(const ir::Stmt& nest, const arith::Facts& facts);

/// The buffer as one dimension of scalars.
View flat_view(const ir::Buffer& buffer);
/// Makes every buffer flat: those that the nest allocates, and `globals`, which has the flat views of the others. The
/// overlays get their flat buffers.
ir::Stmt flatten_buffers(const ir::Stmt& nest, const Views& globals, std::span<Overlay> overlays);

/// Turns each store of a vector into a vectorized loop over its lanes, so that one pass decides what is a legal vector.
ir::Stmt scalarize_vectors(const ir::Stmt& nest);

/// Turns each vectorized loop into vector statements where they are legal, and into an unrolled loop elsewhere.
ir::Stmt vectorize_loops(const ir::Stmt& nest, const arith::Facts& facts);

/// Writes `i * n * 8 + j * n + k` in an index as `(i * 8 + j) * n + k`, which has one wide product.
ir::Stmt factor_sizes(const ir::Stmt& nest, std::span<const ir::Var> sizes);

/// Computes in 64 bits whatever index arithmetic could pass 32, and the rest in 32, whatever its type in the script.
ir::Stmt widen_indices(const ir::Stmt& nest, std::span<const ir::Var> sizes);

/// Takes the launch and the shared buffers out of a finished nest, and lists what it uses of the program.
Kernel package_kernel(const ir::Stmt& nest, std::vector<Overlay> overlays, const Program& program);

}  // namespace heddle::lower
