#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/base/diagnostic.h"
#include "analysis/ir/expr.h"
#include "codegen/scalar.h"

/// The register machine that runs both a kernel's threads and the reference.
namespace heddle::codegen::sim {

/// Register 0 always holds 0.
using Register = uint32_t;

struct Instruction;

/// A total function of up to three values, with no effect.
using Operation = Scalar (*)(Scalar a, Scalar b, Scalar c, const Instruction& self);

/// Only what inner loops spend their time on has an opcode of its own. All other arithmetic is an `Apply`.
enum class Opcode : uint8_t {
  Move,          ///< to = a
  MulAdd,        ///< to = a * b + c, on 64-bit integers, wrapping
  AddFloat32,    ///< to = a + b
  MulFloat32,    ///< to = a * b
  Apply,         ///< to = operation(a, b, c)
  Jitter,        ///< to = a random neighbour of a
  Load,          ///< to = c[a + b], where c has `count` elements
  LoadFloat32,   ///< The same, for one type.
  Store,         ///< c[a + b] = to
  StoreFloat32,  ///< The same, for one type.
  Poison,        ///< Marks `count` elements at c as never written.
  Require,       ///< Faults if a is 0.
  Jump,          ///< Goes `distance` instructions on.
  JumpUnless,    ///< The same, if a is 0.
  Loop,          ///< Spends `count` operations, adds 1 to `to`, and jumps if it is then below a.
  /// c[a + b] += x * y, in float32. The next two instructions are not run, but name x and y: each is a load or a Move.
  Accumulate,
  /// The same where it is all that its loop does. It runs the rest of the loop at once if that cannot fault, with each
  /// of the three indices moving by its `distance`.
  Sweep,
  // A thread stops at these.
  Barrier,      ///< Waits for the block.
  WarpBarrier,  ///< Waits for the warp.
  Shuffle,      ///< Waits for the lanes of the mask a; with a `count`, for ended ones too. to = b of the lane c.
  Vote,         ///< Waits likewise. to = the mask of those whose b is not 0.
  /// Waits likewise, for an mma of the depth `count` on factors of the type `source`. The lane's elements of the two
  /// factors are in the registers from b and from c on, and its four sums in those from `to` on: all of the `type`.
  Multiply,
  ActiveMask,  ///< to = the mask of the lanes that come here together.
  Stop,
  // Only for shadow memory.
  Decide,  ///< A statement's branch or a loop's length depends on a.
  Choose,  ///< Which side of an expression is evaluated depends on a.
  Forget,  ///< to = an unknown value.
  Fork,    ///< A loop begins whose iterations are the `Parties` in `count`; in step if `distance` is 1.
  Turn,    ///< Its next iteration begins.
  Join,    ///< It has ended.
};

struct Instruction {
  Opcode opcode = Opcode::Stop;
  ir::Type type;    ///< Of the result, or of the memory.
  ir::Type source;  ///< Of the first operand, where that matters.
  Register to = 0;
  Register a = 0;
  Register b = 0;
  Register c = 0;
  int32_t distance = 0;
  uint32_t site = 0;
  int64_t count = 0;
  Operation operation = nullptr;
};

/// What to say when an instruction faults.
struct Site {
  std::string_view rule;
  Origin origin;
  /// The message, from the value of `a + b` (for `Require`, of `b`).
  std::function<std::string(int64_t)> describe;
  std::vector<std::pair<std::string, Register>> witness;  ///< The threads and loops around it.
};

struct Memory {
  ir::Buffer buffer;
  Register pointer = 0;
  int64_t elements = 0;  ///< Scalars, not vectors.
  /// Whether each thread has its own, which the code poisons. Otherwise whoever runs the code supplies it.
  bool is_private = false;

  int64_t bytes() const;
};

struct Code {
  std::vector<Instruction> instructions;
  std::vector<Scalar> registers;  ///< Their first values. No instruction changes a constant.
  std::vector<Site> sites;
  std::vector<Memory> memories;
  double operations = 0;  ///< An estimate for one thread. A loop whose length depends on data counts once.

  bool has(Opcode opcode) const;
  bool stores_to(const Memory& memory) const;
  int64_t private_bytes() const;
};

}  // namespace heddle::codegen::sim
