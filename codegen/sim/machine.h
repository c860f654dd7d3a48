#pragma once

#include <functional>
#include <random>
#include <unordered_map>
#include <vector>

#include "codegen/sim/bytecode.h"

namespace heddle::codegen::sim {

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
  bool toss() { return (chance_() & 1) != 0; }

 private:
  bool settle();

  int64_t credit_ = 0;
  double granted_ = 0;
  double limit_;
  std::function<void(double)> report_;
  std::mt19937_64 chance_;
};

/// One thread's registers, private memory and place in the code.
class Thread {
 public:
  Thread(const Code& code, const Memories& memories);
  Thread(Thread&&) = default;
  Thread(const Thread&) = delete;

  void set(Register which, int64_t value) { registers_[which].integer = value; }
  void restart() { next_ = code_->instructions.data(); }
  /// Runs to the next barrier or to the end, and returns that instruction. Throws Fault.
  const Instruction& resume(Meter& meter);
  /// The error of an instruction's site, with this thread's place as the witness.
  Diagnostic diagnose(const Instruction& instruction, int64_t value = 0) const;

 private:
  [[noreturn]] void fail(const Instruction& instruction, int64_t value) const;

  const Code* code_;
  const Instruction* next_;
  std::vector<Scalar> registers_;
  std::vector<Bytes> private_;
};

}  // namespace heddle::codegen::sim
