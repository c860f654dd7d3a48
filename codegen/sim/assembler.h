#pragma once

#include <map>
#include <tuple>
#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>

#include "analysis/arith/interval.h"
#include "codegen/sim/bytecode.h"

namespace heddle::codegen::sim {

/// A scalar while its code is being made: a constant plus multiples of registers, modulo 2^64. Sums stay in this form
/// until they are needed, so that the part of an index that an inner loop does not change is computed outside it. A
/// floating-point value is just one register.
struct Value {
  struct Term {
    Register source = 0;
    int64_t factor = 1;
  };

  llvm::SmallVector<Term, 4> terms;
  int64_t constant = 0;
  arith::Interval range;  ///< Encloses an integer. It spares checks, but no access to memory rests on it.

  static Value of(int64_t constant) { return {{}, constant, {constant, constant}}; }
  static Value in(Register source, arith::Interval range = {}) { return {{{source}}, 0, range}; }

  bool is_constant() const { return terms.empty(); }
};

Value operator+(const Value& a, const Value& b);

/// No bounds for a type of 64 bits, since a uint64 looks negative in a register.
inline arith::Interval range_of(ir::Type type) {
  return type.is_float() || type.bits == 64 ? arith::Interval{} : arith::Interval{type.min_value(), type.max_value()};
}

/// Puts instructions together. One with no effect is made once, and in the outermost scope that has its operands.
class Assembler {
 public:
  /// The code of a loop's body or of a branch.
  struct Fragment {
    std::vector<Instruction> instructions;
    int64_t own_operations = 0;  ///< Without those of the loops inside.
    double operations = 0;
  };

  Assembler();

  /// A register that changes in the current scope.
  Register variable();
  Register constant(Scalar value);
  Register place(const Value& value);
  /// Two registers that add up to `value`.
  std::pair<Register, Register> place_as_sum(const Value& value);
  Value multiply(const Value& a, const Value& b);

  /// The result of an instruction that has no effect and cannot fault.
  Register compute(Instruction instruction);
  /// Appends an instruction to the current scope.
  void emit(const Instruction& instruction, int64_t operations = 1);
  uint32_t add_site(Site site);
  void add_memory(Memory memory) { code_.memories.push_back(std::move(memory)); }

  /// What `body` emits, in a scope of its own.
  Fragment scope(llvm::function_ref<void()> body);
  void branch(Register condition, const Fragment& then_code, const Fragment& else_code);
  /// Runs `body` as `counter` goes from `first` up to `end`, which it is thought to do in `trips` steps at most.
  void loop(Register counter, Register first, Register end, Fragment body, double trips, uint32_t site);

  Code finish() &&;

 private:
  using Key = std::tuple<Opcode, uintptr_t, uint64_t, Register, Register, Register, int64_t>;

  struct Scope {
    Fragment code;
    std::map<Key, Register> computed;
  };

  Register add_register(size_t depth, Scalar value);
  Value outermost_first(Value value) const;
  /// Makes a Sweep of the body's Accumulate, if the rest only moves its indices evenly with the counter.
  void find_sweep(Register counter, std::span<Instruction> body) const;
  void append(const Fragment& fragment, double times, bool is_loop);

  Code code_;
  std::vector<Scope> scopes_;
  std::vector<size_t> depths_;  ///< For each register, the scope in which it is set.
  std::map<int64_t, Register> constants_;
};

}  // namespace heddle::codegen::sim
