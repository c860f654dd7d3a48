#pragma once

#include <functional>
#include <random>
#include <unordered_map>
#include <utility>
#include <vector>

#include "codegen/sim/bytecode.h"
#include "codegen/sim/storage.h"

namespace heddle::codegen::sim {

class Shadow;

using Bytes = std::vector<uint8_t>;
/// The contents of the buffers that are not private, for look-up only. Each is as long as its `Memory` says.
using Memories = std::unordered_map<ir::Buffer, Bytes*>;

/// What the threads of one run share: a count of their operations, and a source of chance.
class Meter {
 public:
  /// `report` is called now and then with the operations so far.
  Meter(double limit, std::function<void(double)> report, uint64_t seed = 0);

  /// False once the limit is passed.
  bool spend(int64_t operations) { return (credit_ -= operations) >= 0 || settle(); }
  bool toss() {
    if (coins_ <= 1) coins_ = chance_() | uint64_t{1} << 63;
    return (std::exchange(coins_, coins_ >> 1) & 1) != 0;
  }

 private:
  bool settle();

  int64_t credit_ = 0;
  double granted_ = 0;
  double limit_;
  std::function<void(double)> report_;
  std::mt19937_64 chance_;
  uint64_t coins_ = 0;  ///< Random bits, below a leading 1.
};

/// One thread's registers, private memory and place in the code.
class Thread {
 public:
  /// With a shadow, all its memory is there.
  Thread(const Code& code, const Memories& memories, Shadow* shadow = nullptr);
  Thread(Thread&&) = default;
  Thread(const Thread&) = delete;

  Scalar get(Register which) const { return registers_[which]; }
  Taint taint(Register which) const { return taints_.empty() ? 0 : taints_[which]; }
  /// One for each register, if there is a shadow.
  std::span<Taint> taints() { return taints_; }
  void set(Register which, Scalar value, Taint taint = 0) {
    registers_[which] = value;
    if (!taints_.empty()) taints_[which] = taint;
  }
  void restart() { next_ = code_->instructions.data(); }
  /// Runs until it must wait for others or to the end, and returns that instruction. Throws Fault.
  const Instruction& resume(Meter& meter);
  /// The origin of an instruction's site, with this thread's place as the witness.
  Diagnostic locate(const Instruction& instruction) const;
  /// The same with the site's error.
  Diagnostic diagnose(const Instruction& instruction, int64_t value = 0) const;

 private:
  template <bool IsWatched>
  const Instruction& run(Meter& meter);
  [[noreturn]] void fail(const Instruction& instruction, int64_t value) const;

  const Code* code_;
  Shadow* shadow_;
  const Instruction* next_;
  std::vector<Scalar> registers_;
  std::vector<Taint> taints_;
  std::vector<Bytes> private_;
};

}  // namespace heddle::codegen::sim
