#include "codegen/sim/bytecode.h"

#include <algorithm>
#include <array>

#include <llvm/ADT/STLExtras.h>

namespace heddle::codegen::sim {

int64_t Memory::bytes() const {
  // Far beyond any limit on memory, yet sums of these do not overflow.
  constexpr int64_t kMaxElements = int64_t{1} << 48;
  return std::min(elements, kMaxElements) * buffer->type.element().bytes();
}

bool Code::has(Opcode opcode) const {
  return llvm::any_of(instructions, [&](const Instruction& instruction) { return instruction.opcode == opcode; });
}

bool Code::stores_to(const Memory& memory) const {
  return llvm::any_of(instructions, [&](const Instruction& each) {
    constexpr std::array kStores = {Opcode::Store, Opcode::StoreFloat32, Opcode::Accumulate, Opcode::Sweep};
    return llvm::is_contained(kStores, each.opcode) && each.c == memory.pointer;
  });
}

int64_t Code::private_bytes() const {
  int64_t total = 0;
  for (const Memory& memory : memories) total += memory.is_private ? memory.bytes() : 0;
  return total;
}

}  // namespace heddle::codegen::sim
