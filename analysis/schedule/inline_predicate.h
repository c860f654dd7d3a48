#pragma once

#include "analysis/schedule/call.h"

namespace heddle::schedule {

/// The inline-predicate check of reverse_compute_inline.
///
/// The merged block runs under the producer's loops. TVM guards it with "the consumer's iterators are in range", in
/// place of the producer's own predicate, which is safe only where the first implies the second. `in_range` is that
/// condition over the producer's iterators. It must not have been simplified under their declared domains, because
/// without the producer's predicate the bindings may leave those.
///
/// Reports the fault by what each release in force does about it. Returns what must be added to the producer's
/// predicate to keep both.
ir::Expr check_inline_predicate(Call& call, const BlockSite& producer, const ir::Block& consumer,
                                const ir::Expr& in_range);

}  // namespace heddle::schedule
