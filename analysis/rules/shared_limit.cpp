/// `shared-limit`: the shared buffers that a kernel needs at one time take more memory than a block has. Buffers whose
/// uses do not overlap are not added up, since TVM lets those share their storage.

#include <algorithm>
#include <unordered_map>

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {
namespace {

int64_t bytes_of(const ir::Buffer& buffer) {
  const arith::Interval elements = arith::Interval::point(buffer->shape[0].as_int().value_or(0));
  return (elements * arith::Interval::point(buffer->type.bytes())).lo;
}

int64_t bytes_of(const std::vector<ir::Buffer>& buffers) {
  arith::Interval total = arith::Interval::point(0);
  for (const ir::Buffer& buffer : buffers) total = total + arith::Interval::point(bytes_of(buffer));
  return total.lo;
}

/// The heaviest set of `buffers` that are all between their first and last use at one statement.
std::vector<ir::Buffer> peak(const std::vector<ir::Buffer>& buffers, const ir::Stmt& body) {
  std::unordered_map<ir::Buffer, std::pair<int, int>> lives;
  int now = 0;
  const auto use = [&](const ir::Buffer& buffer) { lives.try_emplace(buffer, now, now).first->second.second = now; };
  ir::walk(body, [&](const ir::Stmt& stmt) {
    ++now;
    if (const auto* store = stmt.as<ir::Store>()) use(store->buffer);
    ir::for_each_expr(stmt, [&](const ir::Expr& expr) {
      ir::walk(expr, [&](const ir::Expr& part) {
        if (part.is(ir::Op::Load)) use(part.buffer());
      });
    });
  });
  std::vector<ir::Buffer> heaviest;
  for (const ir::Buffer& newest : buffers) {
    const int start = lives[newest].first;
    std::vector<ir::Buffer> live = buffers;
    std::erase_if(live,
                  [&](const ir::Buffer& other) { return start < lives[other].first || lives[other].second < start; });
    if (bytes_of(live) > bytes_of(heaviest)) heaviest = std::move(live);
  }
  return heaviest;
}

bool check(const lower::Kernel& kernel, const std::vector<ir::Buffer>& buffers, int64_t limit, const std::string& whose,
           std::string_view help, Faults& faults) {
  if (bytes_of(buffers) <= limit) return false;
  const std::vector<ir::Buffer> live = peak(buffers, kernel.body);
  Fault fault{.diagnostic = {.origin = kernel.origin}, .buffers = live, .only_on_gpu = true};
  Diagnostic& diagnostic = fault.diagnostic;
  if (bytes_of(live) <= limit) {
    diagnostic.rule = "not-analyzed";
    diagnostic.severity = Severity::Hint;
    diagnostic.message =
        "the shared buffers fit only if some reuse the memory of others, which Heddle does not arrange";
  } else {
    diagnostic.rule = "shared-limit";
    diagnostic.message = concat("a block needs ", bytes_of(live), " bytes of shared memory, but ", whose, " ", limit);
    diagnostic.help = help;
    for (const ir::Buffer& buffer : live) {
      diagnostic.notes.push_back({concat(quote(buffer->name), " takes ", bytes_of(buffer), " bytes"), buffer->origin});
    }
  }
  faults.push_back(std::move(fault));
  return true;
}

}  // namespace

Faults check_shared_limits(State& state) {
  const Arch& arch = state.arch();
  Faults faults;
  for (const lower::Kernel& kernel : state.kernels()) {
    std::vector<ir::Buffer> fixed = kernel.shared;
    std::erase_if(fixed, [](const ir::Buffer& buffer) { return buffer->scope == "shared.dyn"; });
    if (check(kernel, kernel.shared, arch.shared_bytes, concat(arch.name, " has"),
              "attach the cache at a loop further in, or use smaller tiles", faults)) {
      continue;
    }
    check(kernel, fixed, arch.static_shared_bytes, "the scope \"shared\" holds at most",
          "use the scope \"shared.dyn\", or attach the cache at a loop further in", faults);
  }
  return faults;
}

}  // namespace heddle::rules
