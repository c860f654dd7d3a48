#include "codegen/sim/simulate.h"

#include <algorithm>
#include <deque>

#include <llvm/ADT/STLExtras.h>

#include "codegen/array.h"
#include "codegen/error.h"

namespace heddle::codegen::sim {
namespace {

constexpr int64_t kWarpSize = 32;
/// What starting a thread is counted as.
constexpr int64_t kStartOperations = 8;

bool has_barriers(const Code& code) { return code.has(Opcode::Barrier) || code.has(Opcode::WarpBarrier); }

void set_indices(Thread& thread, const std::array<Register, 3>& registers, const std::array<int64_t, 3>& extents,
                 int64_t number) {
  for (size_t axis = 0; axis < 3; ++axis) {
    thread.set(registers[axis], number % extents[axis]);
    number /= extents[axis];
  }
}

/// Odd threads upwards, then even ones downwards: neither the first thread nor the last runs first, and neighbours run
/// in both orders, so no common pattern of a missing barrier comes out right by luck.
int64_t thread_at(int64_t turn, int64_t count) { return turn < count / 2 ? 2 * turn + 1 : 2 * (count - 1 - turn); }

class BlockRunner {
 public:
  BlockRunner(const KernelCode& kernel, Memories memories, Meter& meter)
      : kernel_(kernel), meter_(meter), count_(element_count(kernel.block)), together_(has_barriers(kernel.code)) {
    for (const Memory& memory : kernel.code.memories) {
      if (!llvm::is_contained(kernel.shared, memory.buffer)) continue;
      shared_.emplace_back(Bytes(memory.bytes()), memory.buffer->type);
      memories[memory.buffer] = &shared_.back().first;
    }
    // Threads that never wait take turns with one set of registers.
    for (int64_t i = 0; i < (together_ ? count_ : 1); ++i) threads_.emplace_back(kernel.code, memories);
  }

  void run(int64_t block) {
    for (auto& [bytes, type] : shared_) poison(bytes, type);
    for (Thread& thread : threads_) set_indices(thread, kernel_.block_index, kernel_.grid, block);
    if (!together_) {
      for (int64_t turn = 0; turn < count_; ++turn) start(threads_[0], thread_at(turn, count_)).resume(meter_);
      return;
    }
    for (int64_t number = 0; number < count_; ++number) start(threads_[number], number);
    waiting_.assign(count_, nullptr);
    do {
      for (int64_t turn = 0; turn < count_; ++turn) {
        const int64_t number = thread_at(turn, count_);
        if (waiting_[number] == nullptr) waiting_[number] = &threads_[number].resume(meter_);
      }
    } while (release_warps() || release(0, count_, Opcode::Barrier));
  }

 private:
  Thread& start(Thread& thread, int64_t number) {
    if (!meter_.spend(kStartOperations)) {
      throw Fault({.rule = "runaway-loop",
                   .message = "this kernel was still running at the limit on simulated work",
                   .origin = kernel_.origin});
    }
    set_indices(thread, kernel_.thread_index, kernel_.block, number);
    thread.restart();
    return thread;
  }

  bool release_warps() {
    bool released = false;
    for (int64_t first = 0; first < count_; first += kWarpSize) {
      released |= release(first, std::min(kWarpSize, count_ - first), Opcode::WarpBarrier);
    }
    return released;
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
  int64_t count_;
  bool together_;
  std::deque<std::pair<Bytes, ir::Type>> shared_;
  std::vector<Thread> threads_;
  std::vector<const Instruction*> waiting_;  ///< Where each thread stopped; null if it may run.
};

}  // namespace

Cost cost_of(const KernelCode& kernel) {
  const Code& code = kernel.code;
  const auto threads = static_cast<double>(element_count(kernel.block));
  const auto each = static_cast<double>(code.private_bytes() + std::ssize(code.registers) * int64_t{sizeof(Scalar)});
  Cost cost{static_cast<double>(element_count(kernel.grid)) * threads * (code.operations + kStartOperations),
            (has_barriers(code) ? threads : 1) * each};
  for (const Memory& memory : code.memories) {
    if (llvm::is_contained(kernel.shared, memory.buffer)) cost.bytes += static_cast<double>(memory.bytes());
  }
  return cost;
}

void launch(const KernelCode& kernel, const Memories& globals, Meter& meter) {
  if (element_count(kernel.block) == 0) return;
  BlockRunner runner(kernel, globals, meter);
  for (int64_t block = 0, count = element_count(kernel.grid); block < count; ++block) runner.run(block);
}

}  // namespace heddle::codegen::sim
