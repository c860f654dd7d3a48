/// `tvm-refuses`: the number of virtual threads is not a constant, so TVM's lowering fails.
///
///     sch.bind(i, "vthread.x")    # And i runs to the symbolic n.
///
/// Heddle's own kernels run them in a loop.

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/lower/edit.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {

Faults check_virtual_counts(State& state) {
  Faults faults;
  ir::walk(state.function().body, [&](const ir::Stmt& stmt) {
    const auto* loop = stmt.as<ir::For>();
    if (loop == nullptr || !lower::is_bound_to(*loop, ir::ThreadLevel::Virtual)) return;
    if (arith::simplify(loop->range.extent).as_int()) return;
    faults.push_back({.diagnostic = {.rule = "tvm-refuses",
                                     .severity = Severity::Warning,
                                     .message = concat(quote(loop->var.name()), " makes ", loop->range.extent,
                                                       " virtual threads, and TVM needs a constant number of them"),
                                     .origin = loop->origin,
                                     .help = "split the loop by a constant, and bind the inner part"},
                      .key = loop->var.name(),
                      .loops = {loop->var},
                      .only_in_tvm = true});
  });
  return faults;
}

}  // namespace heddle::rules
