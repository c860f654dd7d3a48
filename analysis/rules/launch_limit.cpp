/// `launch-limit`: a block or a grid is larger than CUDA launches, whatever the sizes. A limit that only large sizes
/// pass is left to the launcher.

#include "analysis/access/context.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {

Faults check_launch_limits(State& state) {
  const Arch& arch = state.arch();
  const arith::Facts facts = access::facts_of(state.function());
  Faults faults;
  for (const lower::Kernel& kernel : state.kernels()) {
    const auto check = [&](const std::string& what, int64_t least, int64_t limit, const std::string& detail = {}) {
      if (least <= limit) return false;
      faults.push_back({
          .diagnostic = {.rule = "launch-limit",
                         .message = concat(what, " is ", least, detail, ", but ", arch.name, " allows at most ", limit),
                         .origin = kernel.origin,
                         .help = "split the loop, and bind only its inner or its outer part"},
          .key = what,
          .only_on_gpu = true,
      });
      return true;
    };
    const auto least = [&](const lower::LaunchAxis& axis) {
      return std::max<int64_t>(arith::bounds_of(axis.extent, facts).lo, 0);
    };

    arith::Interval threads = arith::Interval::point(1);
    bool reported = false;
    for (size_t i = 0; i < 3; ++i) {
      const char letter = "xyz"[i];
      check(concat("the extent of blockIdx.", letter), least(kernel.grid.at(i)), arch.grid.at(i));
      reported |= check(concat("the extent of threadIdx.", letter), least(kernel.block.at(i)), arch.block.at(i));
      threads = threads * arith::Interval::point(least(kernel.block.at(i)));
    }
    const std::string shape = join(kernel.block, " x ", [](const lower::LaunchAxis& axis) { return axis.extent; });
    if (!reported)
      check("the number of threads in a block", threads.lo, arch.threads_per_block, concat(" (", shape, ")"));
  }
  return faults;
}

}  // namespace heddle::rules
