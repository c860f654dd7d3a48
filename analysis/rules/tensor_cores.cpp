/// `invalid-fragment`: a tensor-core call needs a later architecture than the one that the kernel is for.
///
///     sch.tensorize(loop, "mma_f16f16f32")
///     tvm.build(sch.mod, target="cuda -arch=sm_75")    # Which has mma.m16n8k8, but not mma.m16n8k16.

#include <llvm/ADT/StringRef.h>

#include "analysis/base/text.h"
#include "analysis/ir/visit.h"
#include "analysis/lower/warp_ops.h"
#include "analysis/rules/rule.h"

namespace heddle::rules {
namespace {

using lower::MatrixOp;

struct Instruction {
  std::string name;
  std::string_view since;  ///< The first architecture that has it, by the target notes of NVIDIA's PTX ISA.
};

Instruction on_fragments(ir::Type type) {
  const std::string name = concat("wmma of ", type);
  if (type == ir::kBFloat16 || type == ir::kFloat64) return {name, "sm_80"};
  if (type.is_float()) return {name, "sm_70"};
  return {name, type.bits < 8 ? "sm_75" : "sm_72"};
}

/// Floats of 8 bits need sm_89. That is not held against the default architecture, which the script may never have
/// named.
Instruction on_registers(ir::Type type, int depth, const Arch& arch) {
  const std::string name = concat("mma.m16n8k", depth, " of ", type);
  if (!type.is_integer() && type.bits == 8 && arch.name != kDefaultArch) return {name, "sm_89"};
  return {name, type == ir::kFloat16 && depth == 8 ? "sm_75" : "sm_80"};
}

/// The second place has the type of a product's factors, and of the fragment that is loaded or stored.
Instruction instruction_of(const MatrixOp& op, const Arch& arch) {
  if (op.kind == MatrixOp::Kind::LoadRegisters) return {"ldmatrix", "sm_75"};
  const ir::Type type = op.places[op.kind == MatrixOp::Kind::Fill ? 0 : 1].buffer->type;
  return op.kind == MatrixOp::Kind::MultiplyRegisters ? on_registers(type, op.shape[2], arch) : on_fragments(type);
}

}  // namespace

/// Only the call that needs the latest architecture is reported.
Faults check_tensor_cores(State& state) {
  Instruction latest{.since = state.arch().name};
  Faults faults;
  for (const lower::Kernel& kernel : state.kernels()) {
    ir::walk(kernel.body, [&](const ir::Stmt& stmt) {
      const auto* evaluate = stmt.as<ir::Evaluate>();
      const std::optional<MatrixOp> op = evaluate != nullptr ? lower::as_matrix_op(evaluate->value) : std::nullopt;
      if (!op) return;
      const Instruction used = instruction_of(*op, state.arch());
      if (llvm::StringRef(used.since).compare_numeric(latest.since) <= 0) return;
      latest = used;
      faults = {{.diagnostic = {.rule = "invalid-fragment",
                                .message = concat(state.arch().name, " has no ", latest.name, ", which came with ",
                                                  latest.since),
                                .origin = stmt.origin().or_else(kernel.origin),
                                .help = concat("name ", latest.since,
                                               " or a later architecture in the target, or with --arch")},
                 .key = latest.name,
                 .only_on_gpu = true}};
    });
  }
  return faults;
}

}  // namespace heddle::rules
