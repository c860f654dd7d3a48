#include "codegen/sim/simulate.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/lower/shared_memory.h"
#include "codegen/array.h"
#include "codegen/error.h"
#include "codegen/sim/exchange.h"
#include "codegen/sim/shadow.h"

namespace heddle::codegen::sim {
namespace {

/// What starting a thread is counted as.
constexpr int64_t kStartOperations = 8;

/// Whether its threads wait for each other.
bool waits(const Code& code) {
  return llvm::any_of(code.instructions, [](const Instruction& each) {
    return each.opcode >= Opcode::Barrier && each.opcode < Opcode::Stop;
  });
}

void set_indices(Thread& thread, const std::array<Register, 3>& registers, const std::array<int64_t, 3>& extents,
                 int64_t number) {
  for (size_t axis = 0; axis < 3; ++axis) {
    thread.set(registers[axis], {number % extents[axis]});
    number /= extents[axis];
  }
}

/// Odd threads upwards, then even ones downwards: neither the first thread nor the last runs first, and neighbours run
/// in both orders, so no common pattern of a missing barrier comes out right by luck.
int64_t thread_at(int64_t turn, int64_t count) { return turn < count / 2 ? 2 * turn + 1 : 2 * (count - 1 - turn); }

class BlockRunner {
 public:
  BlockRunner(const KernelCode& kernel, Memories memories, Meter& meter, Shadow* shadow)
      : kernel_(kernel),
        meter_(meter),
        shadow_(shadow),
        count_(element_count(kernel.block)),
        together_(waits(kernel.code)) {
    for (const Memory& memory : kernel.code.memories) {
      if (!llvm::is_contained(kernel.shared, memory.buffer)) continue;
      shared_.emplace_back(&memory, Bytes(shadow != nullptr ? 0 : memory.bytes()));
      memories[memory.buffer] = &shared_.back().second;
    }
    // Threads that never wait take turns with one set of registers.
    for (int64_t i = 0; i < (together_ ? count_ : 1); ++i) threads_.emplace_back(kernel.code, memories, shadow);
  }

  void run(int64_t block) {
    for (auto& [memory, bytes] : shared_) {
      poison(bytes, memory->buffer->type);
      if (shadow_ != nullptr) shadow_->renew(*memory);
    }
    for (Thread& thread : threads_) set_indices(thread, kernel_.block_index, kernel_.grid, block);
    for (int64_t number = 0; together_ && number < count_; ++number) start(threads_[number], number);
    waiting_.assign(count_, nullptr);
    const int64_t warps = (count_ + kWarpSize - 1) / kWarpSize;
    do {
      open(Parties::Warps);
      for (int64_t turn = 0; turn < warps; ++turn) run_warp(thread_at(turn, warps) * kWarpSize);
      close();
    } while (together_ && release(0, count_, Opcode::Barrier));
  }

 private:
  void open(Parties parties) {
    if (shadow_ != nullptr) shadow_->open(parties);
  }
  void turn(int64_t lane = 0) {
    if (shadow_ != nullptr) shadow_->turn(static_cast<int>(lane));
  }
  void close() {
    if (shadow_ != nullptr) shadow_->close();
  }

  /// Until each of its lanes waits for the block, or has ended.
  void run_warp(int64_t first) {
    const int64_t lanes = std::min<int64_t>(kWarpSize, count_ - first);
    turn();
    do {
      open(Parties::Lanes);
      do {
        run_lanes(first, lanes);
      } while (together_ &&
               exchange(std::span(threads_).subspan(first, lanes), std::span(waiting_).subspan(first, lanes)));
      close();
    } while (together_ && release(first, lanes, Opcode::WarpBarrier));
  }

  void run_lanes(int64_t first, int64_t lanes) {
    for (int64_t step = 0; step < lanes; ++step) {
      const int64_t number = first + thread_at(step, lanes);
      if (waiting_[number] != nullptr) continue;
      turn(number - first);
      waiting_[number] = &(together_ ? threads_[number] : start(threads_[0], number)).resume(meter_);
    }
  }

  Thread& start(Thread& thread, int64_t number) {
    if (!meter_.spend(kStartOperations)) {
      throw Fault({.rule = "runaway-loop",
                   .message = "this kernel was still running at the limit on simulated work",
                   .origin = kernel_.origin});
    }
    set_indices(thread, kernel_.thread_index, kernel_.block, number);
    thread.set(kernel_.lane, {number % kWarpSize});
    thread.restart();
    return thread;
  }

  /// If one of these threads waits at a barrier of this kind, all must; and then they go on.
  bool release(int64_t first, int64_t count, Opcode kind) {
    const std::span group = std::span(waiting_).subspan(first, count);
    const auto at = llvm::find_if(group, [&](const Instruction* place) { return place->opcode == kind; });
    if (at == group.end()) return false;
    const Instruction* barrier = *at;
    if (const int64_t absent = count - llvm::count(group, barrier); absent > 0) {
      Diagnostic diagnostic = threads_[first + (at - group.begin())].diagnose(*barrier, absent);
      diagnostic.notes.push_back({"the witness is a thread that waits here"});
      throw Fault(std::move(diagnostic));
    }
    std::fill(group.begin(), group.end(), nullptr);
    return true;
  }

  const KernelCode& kernel_;
  Meter& meter_;
  Shadow* shadow_;
  int64_t count_;
  bool together_;
  std::deque<std::pair<const Memory*, Bytes>> shared_;
  std::vector<Thread> threads_;
  std::vector<const Instruction*> waiting_;  ///< Where each thread stopped; null if it may run.
};

/// The block that the witness names, with `suffix` after each name. An axis that it leaves out is at 0.
int64_t block_of(const KernelCode& kernel, std::span<const WitnessValue> witness, std::string_view suffix) {
  int64_t block = 0;
  for (size_t axis = 3; axis-- > 0;) {
    int64_t index = 0;
    for (const WitnessValue& given : witness) {
      const bool is_named = given.name == concat(kernel.block_names[axis], suffix) ||
                            given.name == concat("blockIdx.", "xyz"[axis], suffix);
      if (is_named && given.value >= 0 && given.value < kernel.grid[axis]) index = given.value;
    }
    block = block * kernel.grid[axis] + index;
  }
  return block;
}

}  // namespace

Cost cost_of(const KernelCode& kernel) {
  const Code& code = kernel.code;
  const auto threads = static_cast<double>(element_count(kernel.block));
  const auto each = static_cast<double>(code.private_bytes() + std::ssize(code.registers) * int64_t{sizeof(Scalar)});
  Cost cost{static_cast<double>(element_count(kernel.grid)) * threads * (code.operations + kStartOperations),
            (waits(code) ? threads : 1) * each};
  for (const Memory& memory : code.memories) {
    if (llvm::is_contained(kernel.shared, memory.buffer)) cost.bytes += static_cast<double>(memory.bytes());
  }
  return cost;
}

void check_launch(const KernelCode& kernel, const rules::Arch& arch) {
  const auto check = [&](std::string_view rule, int64_t amount, std::string_view what, int64_t limit) {
    if (amount <= limit) return;
    throw Fault({.rule = std::string(rule),
                 .message = concat("the launch asks for ", amount, " ", what, ", and ", arch.name, " has ", limit),
                 .origin = kernel.origin});
  };
  for (size_t axis = 0; axis < 3; ++axis) {
    check("launch-limit", kernel.block[axis], concat("threads along threadIdx.", "xyz"[axis]), arch.block[axis]);
    check("launch-limit", kernel.grid[axis], concat("blocks along blockIdx.", "xyz"[axis]), arch.grid[axis]);
  }
  check("launch-limit", element_count(kernel.block), "threads in a block", arch.threads_per_block);
  int64_t fixed = lower::pool_bytes(kernel.overlays, false);
  int64_t dynamic = lower::pool_bytes(kernel.overlays, true);
  for (const Memory& memory : kernel.code.memories) {
    if (!llvm::is_contained(kernel.shared, memory.buffer)) continue;
    if (lower::find_overlay(kernel.overlays, memory.buffer) != nullptr) continue;
    (lower::is_dynamic(memory.buffer) ? dynamic : fixed) += memory.bytes();
  }
  check("shared-limit", fixed, "bytes of static shared memory", arch.static_shared_bytes);
  check("shared-limit", fixed + dynamic, "bytes of shared memory", arch.shared_bytes);
}

void launch(const KernelCode& kernel, const Memories& globals, Meter& meter) {
  if (element_count(kernel.block) == 0) return;
  BlockRunner runner(kernel, globals, meter, nullptr);
  for (int64_t block = 0, count = element_count(kernel.grid); block < count; ++block) runner.run(block);
}

void launch(const KernelCode& kernel, Shadow& shadow, Meter& meter, std::span<const WitnessValue> witness,
            double operations) {
  const int64_t count = element_count(kernel.grid);
  if (element_count(kernel.block) == 0 || count == 0) return;
  const double part = operations / cost_of(kernel).operations;
  const int64_t wanted = part >= 1 ? count : std::max<int64_t>(1, std::llround(part * static_cast<double>(count)));
  const int64_t first = block_of(kernel, witness, "");
  std::vector<int64_t> early{first};
  for (const int64_t block : {block_of(kernel, witness, "'"), count - 1}) {
    if (!llvm::is_contained(early, block)) early.push_back(block);
  }
  const Stamp begin = shadow.horizon();
  BlockRunner runner(kernel, {}, meter, &shadow);
  shadow.open(Parties::Blocks);
  int64_t later = first;
  for (int64_t done = 0; done < wanted; ++done) {
    if (done >= std::ssize(early)) {
      do later = (later + 1) % count;
      while (llvm::is_contained(early, later));
    }
    shadow.turn();
    runner.run(done < std::ssize(early) ? early[done] : later);
  }
  shadow.close();
  shadow.end_launch(begin, wanted == count);
}

}  // namespace heddle::codegen::sim
