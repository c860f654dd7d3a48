#include "analysis/lower/lower.h"

#include <algorithm>

#include "analysis/access/context.h"
#include "analysis/base/limit.h"
#include "analysis/base/text.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/visit.h"
#include "analysis/lower/externs.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/pipelines.h"
#include "analysis/lower/refusal.h"
#include "analysis/lower/shared_memory.h"
#include "analysis/lower/speed_passes.h"
#include "analysis/lower/warp_passes.h"

namespace heddle::lower {

using namespace ir;

namespace {

Stmt place(Stmt body, Release release, const arith::Facts& facts, Diagnostics& doubts) {
  body = spread_copies(guard_inits(body));
  // Needs the kinds of the blocks' iterators.
  const Placement placement = place_buffers(body, release);
  const Stmt blocks = mark_addresses(mark_permuted_accesses(mark_pipelines(placement.body, doubts), release));
  body = remove_blocks(blocks);
  const Stmt footprint = declared_footprint(blocks);
  body = compact_buffers(body, footprint.same(blocks) ? body : remove_blocks(footprint), placement.layouts, facts);
  return deal_fragments(resolve_addresses(body, facts, doubts));
}

/// CUDA needs constant sizes, but for dynamic shared memory, whose size the launcher computes. The simulator does not,
/// so the kernel is still made.
void check_sizes(const Stmt& nest, const std::vector<Var>& scalars, Diagnostics& faults) {
  const auto is_scalar = [&](const Var& var) {
    return std::find(scalars.begin(), scalars.end(), var) != scalars.end();
  };
  const Path path = find_path(nest, [&](const Stmt& stmt) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate == nullptr) return false;
    const Expr& size = allocate->buffer->shape[0];
    const std::vector<Var> vars = vars_of(size);
    return !size.as_int() && (allocate->buffer->scope != "shared.dyn" || !is_pure(size) ||
                              !std::all_of(vars.begin(), vars.end(), is_scalar));
  });
  if (path.empty()) return;
  const Buffer& buffer = path.back().as<Allocate>()->buffer;
  faults.push_back(not_analyzed(concat(quote(buffer->name), " is in ", buffer->scope, " memory, and its size ",
                                       buffer->shape[0], " is not a constant"),
                                path.back().origin().or_else(nest.origin()),
                                "attach it to a loop in which it needs a tile of constant size")
                       .diagnostic());
}

/// `globals` has the flat views of the program's global buffers.
Kernel lower_nest(Stmt nest, const Views& globals, const Function& function, const Program& program,
                  arith::Prover& prover, Lowered& lowered, Diagnostics& doubts) {
  const arith::Facts facts = access::facts_of(function);
  nest = spread_unroll_pragmas(nest);
  // Before simplifying, which hides whether the variable of a unit loop is used.
  nest = unify_threads(nest, facts, prover, lowered.diagnostics);
  nest = interleave_virtual_threads(nest);
  nest = simplify_statements(nest, facts);
  nest = remove_implied_guards(nest, facts, prover);
  // After simplifying, since it copies statements, and before any pass that would join them.
  nest = pipeline_loops(nest, facts, prover, doubts);
  // Barriers may stand under these guards, but must be placed knowing that they can be skipped.
  nest = hoist_guards(nest, Guards::SameForAllThreads, facts, lowered.hoisted);
  // Before barriers, which must keep the users of one piece of memory apart.
  std::vector<Overlay> overlays = reuse_shared(nest);
  // After interleaving, which settles the order of accesses, and while indices still have their dimensions.
  nest = insert_barriers(nest, overlays, facts, prover, lowered.diagnostics);
  lowered.synchronized.push_back(nest);
  // After barriers, which must be able to stand between the guards.
  nest = hoist_guards(nest, Guards::All, facts, lowered.hoisted);
  // After hoisting, which leaves in a loop only the guards that need it, and before vectors, which full tiles allow.
  nest = partition_loops(nest, facts);
  nest = peel_loops(nest, facts);
  nest = permute_rows(nest, lowered.permuted.buffers);
  nest = flatten_buffers(nest, globals, overlays);
  nest = scalarize_vectors(nest);
  // Contiguity and alignment are read off flat, simplified indices.
  nest = simplify_statements(nest, facts);
  nest = lower_warp_memory(nest, facts, prover, lowered.diagnostics);
  nest = close_matrix_calls(nest, facts, prover, lowered.diagnostics);
  nest = vectorize_loops(nest, facts);
  const std::vector<Var> sizes = sizes_of(function);
  nest = stage_vectors(nest, facts, sizes, program.noalias);
  // After vectors, each of which counts as one step.
  nest = unroll_loops(nest);
  // These two are last, since the simplifier would undo them.
  nest = factor_sizes(nest, sizes);
  nest = widen_indices(nest, sizes);
  check_sizes(nest, program.scalars, lowered.diagnostics);
  return package_kernel(nest, std::move(overlays), program);
}

/// Runs `work`, and reports why if it stops.
void attempt(Diagnostics& diagnostics, Origin origin, llvm::function_ref<void()> work) {
  try {
    work();
  } catch (const Refusal& refusal) {
    diagnostics.push_back(refusal.diagnostic());
    diagnostics.back().origin = refusal.diagnostic().origin.or_else(origin);
  } catch (const LimitExceeded& limit) {
    diagnostics.push_back(not_analyzed(limit.what(), origin).diagnostic());
  } catch (const TypeError& error) {
    diagnostics.push_back(not_analyzed(error.what(), origin).diagnostic());
  }
}

}  // namespace

Lowered lower(const Function& function, arith::Prover& prover, Release release) {
  Lowered lowered;
  Diagnostics& diagnostics = lowered.diagnostics;
  const arith::Facts facts = access::facts_of(function);
  Function placed = function;
  Diagnostics doubts;  // These do not stand in the way of a program.
  // First, since it changes where the reduction's output is accessed. If it fails, the rest can still be placed.
  attempt(diagnostics, function.origin, [&] { placed.body = reduce_across_threads(placed.body, facts, prover); });
  const bool is_reduced = diagnostics.empty();
  attempt(diagnostics, function.origin, [&] {
    placed.body = place(placed.body, release, facts, doubts);
    lowered.placed = placed;
    lowered.placed->body = without_pipeline_marks(placed.body);
    check_supported(placed.body);
    placed.body = open_register_calls(open_fragment_calls(address_elements(placed.body)));
    placed.body = settle_permutations(placed.body, lowered.permuted, doubts);
    lowered.placed->body = without_pipeline_marks(placed.body);
    check_warp_rows(placed.body, facts, prover, diagnostics);

    const Launches launches = split_kernels(placed.body, facts, prover, diagnostics);
    Views globals;
    Program program = declare_program(function, launches.workspace, globals);
    for (const Stmt& nest : launches.nests) {
      const Origin origin = nest.origin().or_else(function.origin);
      attempt(diagnostics, origin, [&] {
        program.kernels.push_back(lower_nest(nest, globals, function, program, prover, lowered, doubts));
        program.kernels.back().body = with_imports(program.kernels.back().body, function.body);
        program.kernels.back().origin = origin;
      });
    }
    if (!is_reduced || program.kernels.size() != launches.nests.size()) return;
    (diagnostics.empty() ? lowered.program : lowered.faulty) = std::move(program);
    if (std::optional<Diagnostic> hint = find_unseen_code(placed.body)) doubts.push_back(std::move(*hint));
  });
  diagnostics.insert(diagnostics.end(), doubts.begin(), doubts.end());
  return lowered;
}

}  // namespace heddle::lower
