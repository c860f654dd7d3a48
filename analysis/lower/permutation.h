#pragma once

#include <span>
#include <vector>

#include "analysis/base/diagnostic.h"
#include "analysis/base/release.h"
#include "analysis/ir/stmt.h"

/// TVM's `permuted_layout`. A block with that annotation finds the pieces of a row of shared memory in an order that
/// depends on the row, so that the rows which ldmatrix reads together lie in different banks.
namespace heddle::lower {

struct Permuted {
  /// The buffers that all their users permute. That changes no result, so it is left until the indices have been used.
  std::vector<ir::Buffer> buffers;
  /// Whether only some users of a buffer permute it. That may change results, and the placed function shows it.
  bool partly = false;
};

bool has_permuted_blocks(const ir::Stmt& body);

/// Marks the statements of annotated blocks, so that they are known when the blocks are gone.
ir::Stmt mark_permuted_accesses(const ir::Stmt& body, Release release);

/// Takes the marks out, once buffers are compacted and calls are opened. `warnings` gets what TVM cannot permute.
ir::Stmt settle_permutations(const ir::Stmt& body, Permuted& permuted, Diagnostics& warnings);

/// Permutes the rows of what `buffers` have become in a kernel whose indices still have their dimensions.
ir::Stmt permute_rows(const ir::Stmt& nest, std::span<const ir::Buffer> buffers);

}  // namespace heddle::lower
