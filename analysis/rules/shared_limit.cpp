/// `shared-limit`: the shared buffers that a kernel needs at one time take more memory than a block has. Each version
/// in a pipeline counts. Buffers whose uses do not overlap are not added up, since they share storage. A buffer in the
/// scope "shared" is laid out when the kernel is compiled, so it must fit at all sizes.

#include "analysis/rules/shared_limit.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "analysis/access/context.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/shared_memory.h"
#include "analysis/rules/nests.h"
#include "analysis/rules/pages/pages.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {
namespace {

// clang-format off
constexpr std::array kSharedLimitPages = std::to_array<RuleInfo>({
    {"shared-limit", Severity::Error, "A block needs more shared memory than it can have",
     "The scope \"shared\" holds 48 KiB, and \"shared.dyn\" as much as the architecture has. A cache is as large as "
     "what one iteration of the loop that it is attached to needs.",
     &kPair, R"py(
sch.reverse_compute_inline(c)
block, row = sch.split(i, factors=[1, None])
sch.bind(block, "blockIdx.x")
sch.compute_at(sch.cache_read(b, 0, "shared"), block)
tvm.build(sch.mod, target="cuda")
)py"},
});
// clang-format on

using lower::is_dynamic;
using Buffers = std::vector<ir::Buffer>;

constexpr int64_t kBeyondAnyMemory = int64_t{1} << 48;

/// The shared memory of one launch.
struct Demand {
  Buffers buffers;
  ir::Stmt body;
  arith::Facts facts;
  Origin origin;
  bool is_laid_out = false;  ///< Whether it is a finished kernel's.
  std::vector<lower::Overlay> overlays;

  /// What the kernel really takes of static or of dynamic memory, which its manifest says too.
  int64_t allocated(bool dynamic) const {
    const int64_t alignment = dynamic ? lower::kDynamicAlignment : lower::static_alignment(body);
    int64_t total = lower::pool_bytes(overlays, dynamic);
    for (const ir::Buffer& buffer : buffers) {
      if (is_dynamic(buffer) != dynamic || lower::find_overlay(overlays, buffer) != nullptr) continue;
      total += (std::min(bytes_of(buffer, facts), kBeyondAnyMemory) + alignment - 1) / alignment * alignment;
    }
    return total;
  }

  int64_t bytes(const Buffers& some) const {
    arith::Interval total = arith::Interval::point(0);
    for (const ir::Buffer& buffer : some) total = total + arith::Interval::point(bytes_of(buffer, facts));
    return total.lo;
  }
};

/// The shared buffers of a placed function, in order of allocation. It leaves out those that lowering would still
/// shrink, since they stand outside the blocks. Gives whether the statement has a loop over blocks.
bool list_shared(const ir::Stmt& stmt, Buffers& buffers) {
  const auto* allocate = stmt.as<ir::Allocate>();
  const bool is_shared = allocate != nullptr && lower::is_shared(allocate->buffer);
  const auto position = std::ssize(buffers);
  if (is_shared) buffers.push_back(allocate->buffer);
  bool has_grid = stmt.as<ir::For>() != nullptr && lower::is_bound_to(*stmt.as<ir::For>(), ir::ThreadLevel::Block);
  ir::for_each_child(stmt, [&](const ir::Stmt& child) { has_grid = list_shared(child, buffers) || has_grid; });
  if (is_shared && has_grid) buffers.erase(buffers.begin() + position);
  return has_grid;
}

/// One for each nest. A buffer that launches share is left out.
std::vector<Demand> demands_of(const ir::Function& placed) {
  std::vector<Demand> demands;
  std::unordered_map<ir::Buffer, std::set<size_t>> users;
  for (const Nest& nest : nests_of(placed)) {
    lower::for_each_use(nest.stmt(), [&](const ir::Buffer& buffer) { users[buffer].insert(demands.size()); });
    demands.push_back({.body = nest.stmt(), .facts = nest.facts, .origin = nest.stmt().origin()});
  }
  Buffers shared;
  list_shared(placed.body, shared);
  for (const ir::Buffer& buffer : shared) {
    if (users[buffer].size() == 1) demands[*users[buffer].begin()].buffers.push_back(buffer);
  }
  return demands;
}

/// The heaviest set of `buffers` that are all between their first and last use at one statement.
Buffers peak(const Buffers& buffers, const Demand& demand) {
  std::unordered_map<ir::Buffer, std::pair<int, int>> lives;
  int now = 0;
  const auto use = [&](const ir::Buffer& buffer) { lives.try_emplace(buffer, now, now).first->second.second = now; };
  ir::walk(demand.body, [&](const ir::Stmt& stmt) {
    ++now;
    if (const auto* store = stmt.as<ir::Store>()) use(store->buffer);
    ir::for_each_expr(stmt, [&](const ir::Expr& expr) {
      ir::walk(expr, [&](const ir::Expr& part) {
        if (part.is(ir::Op::Load) || part.is(ir::Op::Pointer)) use(part.buffer());
      });
    });
  });
  Buffers heaviest;
  for (const ir::Buffer& newest : buffers) {
    const int start = lives[newest].first;
    Buffers live = buffers;
    std::erase_if(live,
                  [&](const ir::Buffer& other) { return start < lives[other].first || lives[other].second < start; });
    if (demand.bytes(live) > demand.bytes(heaviest)) heaviest = std::move(live);
  }
  return heaviest;
}

Fault too_much(const Demand& demand, const Buffers& live, int64_t allocated, const Arch& arch) {
  const int64_t bytes = demand.is_laid_out ? std::max(allocated, demand.bytes(live)) : demand.bytes(live);
  const bool fits_dynamic = demand.bytes(peak(demand.buffers, demand)) <= arch.shared_bytes;
  const std::string limit = fits_dynamic ? concat("the scope \"shared\" holds at most ", arch.static_shared_bytes)
                                         : concat(arch.name, " has ", arch.shared_bytes);
  Fault fault{.diagnostic = {.rule = "shared-limit",
                             .message = concat("a block needs ", bytes, " bytes of shared memory, but ", limit),
                             .origin = demand.origin,
                             .help = concat(fits_dynamic ? "use the scope \"shared.dyn\"" : "use smaller tiles",
                                            ", or attach the cache at a loop further in")},
              .buffers = live,
              .only_on_gpu = true};
  for (const ir::Buffer& buffer : live) {
    fault.diagnostic.notes.push_back(
        {concat(quote(buffer->name), " takes ", bytes_of(buffer, demand.facts), " bytes"), buffer->origin});
  }
  return fault;
}

std::optional<Fault> check_total(const Demand& demand, const Arch& arch) {
  Buffers fixed = demand.buffers;
  std::erase_if(fixed, is_dynamic);
  const int64_t all = demand.allocated(false) + demand.allocated(true);
  if (all <= arch.shared_bytes && demand.allocated(false) <= arch.static_shared_bytes) return {};
  if (const Buffers live = peak(demand.buffers, demand); demand.bytes(live) > arch.shared_bytes) {
    return too_much(demand, live, all, arch);
  }
  if (const Buffers live = peak(fixed, demand); demand.bytes(live) > arch.static_shared_bytes) {
    return too_much(demand, live, demand.allocated(false), arch);
  }
  if (!demand.is_laid_out) return {};
  return Fault{.diagnostic = {.rule = "not-analyzed",
                              .severity = Severity::Hint,
                              .message = concat("Heddle lays the shared buffers out in ", all,
                                                " bytes, which is too much; a tighter layout may fit"),
                              .origin = demand.origin},
               .only_on_gpu = true};
}

std::optional<Fault> check_growth(const Demand& demand, State& state) {
  const int64_t limit = state.arch().static_shared_bytes;
  for (const ir::Buffer& buffer : demand.buffers) {
    const ir::Expr elements = lower::span_of(buffer);
    if (is_dynamic(buffer) || elements.is(ir::Op::Int)) continue;
    const arith::Verdict fits = state.prover().prove(ir::le(elements, limit / buffer->type.bytes()), demand.facts);
    if (!fits.refuted()) continue;
    return Fault{.diagnostic = {.rule = "shared-limit",
                                .message = concat(quote(buffer->name), " has the shape (", join(buffer->shape, ", "),
                                                  "), but the scope \"shared\" needs a constant size of at most ",
                                                  limit, " bytes"),
                                .origin = buffer->origin.or_else(demand.origin),
                                .witness = arith::describe(fits.witness),
                                .help = "attach it to a loop in which it needs a tile of constant size"},
                 .buffers = {buffer},
                 .only_on_gpu = true};
  }
  return {};
}

}  // namespace

const Pages kSharedPages = kSharedLimitPages;

int64_t allocated_shared(const lower::Kernel& kernel, const arith::Facts& facts, bool dynamic) {
  return Demand{.buffers = kernel.shared, .body = kernel.body, .facts = facts, .overlays = kernel.overlays}.allocated(
      dynamic);
}

Faults check_shared_limits(State& state) {
  const lower::Lowered& lowered = state.lowered();
  Faults faults;
  const auto add = [&](std::optional<Fault> fault) {
    if (fault) faults.push_back(*std::move(fault));
  };
  for (const lower::Kernel& kernel : state.kernels()) {
    const arith::Facts facts = access::facts_of(state.function());
    add(check_total({kernel.shared, kernel.body, facts, kernel.origin, true, kernel.overlays}, state.arch()));
  }
  if (!lowered.placed || !faults.empty()) return faults;
  // Without kernels, the placed function still says how large the buffers are.
  for (const Demand& demand : demands_of(*lowered.placed)) {
    std::optional<Fault> fault = check_growth(demand, state);
    add(fault || lowered.program ? std::move(fault) : check_total(demand, state.arch()));
  }
  return faults;
}

}  // namespace heddle::rules
