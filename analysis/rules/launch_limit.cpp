/// `launch-limit`: a block or a grid is larger than CUDA launches, whatever the sizes, or a thread has more local
/// memory than it may. A limit that only large sizes pass is left to the launcher.

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/rules/nests.h"
#include "analysis/rules/pages/pages.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {
namespace {

// clang-format off
constexpr std::array kLaunchLimitPages = std::to_array<RuleInfo>({
    {"launch-limit", Severity::Error, "A block, a grid or a thread's local memory is larger than CUDA launches",
     "A block has at most 1,024 threads, and 64 along z. A grid has at most 65,535 blocks along y and z. Split a loop "
     "and bind only a part of it, or attach a large \"local\" buffer further in. A limit that only large symbolic "
     "sizes pass is left to the launcher.",
     &kPair, R"py(
sch.reverse_compute_inline(c)
sch.bind(i, "threadIdx.y")
sch.bind(j, "threadIdx.x")
tvm.build(sch.mod, target="cuda")
)py"},
});
// clang-format on

using Dimensions = std::array<Dimension, 3>;

Fault too_large(const std::string& what, const std::string& amount, int64_t limit, const Arch& arch) {
  return {.diagnostic = {.rule = "launch-limit",
                         .message = concat(what, " is ", amount, ", but ", arch.name, " allows at most ", limit)},
          .key = what,
          .only_on_gpu = true};
}

/// The witness is the last thread, at the least sizes.
void add_loop(Fault& fault, const Dimension& dimension) {
  if (dimension.loop == nullptr) return;
  const ir::For& loop = *dimension.loop;
  fault.diagnostic.origin = fault.diagnostic.origin.or_else(loop.origin);
  fault.diagnostic.witness.push_back({loop.thread, dimension.least - 1});
  fault.loops.push_back(loop.var);
}

std::string at_least(int64_t least, bool is_constant) { return concat(is_constant ? "" : "at least ", least); }

bool is_constant(const Dimension& dimension) {
  return dimension.loop == nullptr || dimension.loop->range.extent.is(ir::Op::Int);
}

/// False if one is too long.
bool check_each(const Dimensions& dimensions, const std::array<int64_t, 3>& limits, const Arch& arch, Faults& faults) {
  const size_t before = faults.size();
  for (size_t i = 0; i < dimensions.size(); ++i) {
    const Dimension& dimension = dimensions.at(i);
    if (dimension.least <= limits.at(i)) continue;
    Fault fault = too_large(concat("the extent of ", dimension.loop->thread),
                            at_least(dimension.least, is_constant(dimension)), limits.at(i), arch);
    add_loop(fault, dimension);
    fault.diagnostic.help = concat("split ", quote(dimension.loop->var.name()), ", and bind a part of at most ",
                                   limits.at(i), " iterations");
    if (dimension.least <= limits[0]) fault.diagnostic.help += ", or bind it to the x axis";
    faults.push_back(std::move(fault));
  }
  return faults.size() == before;
}

void check_threads(const Dimensions& block, const Arch& arch, Faults& faults) {
  const int64_t threads = block[0].least * block[1].least * block[2].least;
  if (threads <= arch.threads_per_block) return;
  const std::string amount = at_least(threads, std::all_of(block.begin(), block.end(), is_constant));
  Fault fault = too_large("the number of threads in a block", concat(amount, " (", to_string(block), ")"),
                          arch.threads_per_block, arch);
  for (const Dimension& dimension : block) add_loop(fault, dimension);
  fault.diagnostic.help = "split one of the loops, and bind only its inner or its outer part";
  faults.push_back(std::move(fault));
}

/// A local buffer, and those around it.
struct Live {
  const Live* outer = nullptr;
  ir::Buffer buffer;
  int64_t bytes = 0;  ///< Of all of them.
};

Fault too_much_local(const Live& live, Origin origin, const Arch& arch) {
  std::vector<ir::Buffer> buffers;
  for (const Live* each = &live; each != nullptr; each = each->outer) buffers.insert(buffers.begin(), each->buffer);
  const std::string names = join(buffers, " and ", [](const ir::Buffer& buffer) { return quote(buffer->name); });
  Fault fault = too_large("the local memory that a thread needs for " + names, count_of(live.bytes, "byte"),
                          arch.local_bytes, arch);
  fault.diagnostic.origin = live.buffer->origin.or_else(origin);
  fault.diagnostic.help = concat("attach ", buffers.size() == 1 ? "it" : "one of them", " at a loop further in");
  fault.buffers = std::move(buffers);
  return fault;
}

/// Of the buffers that `stmt` allocates, each beside those in `live`, which may be null.
void check_local_memory(const ir::Stmt& stmt, const Live* live, Origin origin, const Arch& arch, Faults& faults) {
  Live own;
  if (const auto* allocate = stmt.as<ir::Allocate>(); allocate != nullptr && allocate->buffer->scope == "local") {
    own = {.buffer = allocate->buffer, .bytes = bytes_of(allocate->buffer)};
    if (live != nullptr && own.bytes <= arch.local_bytes) own = {live, own.buffer, live->bytes + own.bytes};
    const bool fits = own.bytes <= arch.local_bytes;
    if (!fits) faults.push_back(too_much_local(own, origin, arch));
    live = fits ? &own : nullptr;
  }
  ir::for_each_child(stmt, [&](const ir::Stmt& child) { check_local_memory(child, live, origin, arch, faults); });
}

}  // namespace

const Pages kLaunchPages = kLaunchLimitPages;

Faults check_launch_limits(State& state) {
  const Arch& arch = state.arch();
  Faults faults;
  for (const Nest& nest : nests_of(state.function())) {
    if (!nest.bound) continue;
    check_each(dimensions_of(nest, ir::ThreadLevel::Block), arch.grid, arch, faults);
    const Dimensions block = dimensions_of(nest, ir::ThreadLevel::Thread);
    if (check_each(block, arch.block, arch, faults)) check_threads(block, arch, faults);
  }
  return faults;
}

Faults check_local_limit(State& state) {
  Faults faults;
  for (const lower::Kernel& kernel : state.kernels()) {
    if (kernel.bound) check_local_memory(kernel.body, nullptr, kernel.origin, state.arch(), faults);
  }
  return faults;
}

}  // namespace heddle::rules
