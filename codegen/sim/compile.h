#pragma once

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "analysis/lower/program.h"
#include "codegen/sim/bytecode.h"

/// From statements to bytecode, for known sizes. These functions throw Fault for what the machine cannot run.
namespace heddle::codegen::sim {

/// The values of the sizes and the scalar parameters.
using Bindings = std::vector<std::pair<ir::Var, Scalar>>;

/// The value of an integer expression over the bindings, if it has one.
std::optional<int64_t> try_evaluate(const ir::Expr& expr, const Bindings& bindings);
/// Throws Fault if it has none.
int64_t evaluate(const ir::Expr& expr, const Bindings& bindings, Origin origin);

struct KernelCode {
  Code code;
  std::array<int64_t, 3> grid{};
  std::array<int64_t, 3> block{};
  std::array<Register, 3> block_index{};
  std::array<Register, 3> thread_index{};
  Register lane = 0;
  std::array<std::string, 3> block_names;  ///< Of the loops that are bound to blockIdx.
  std::vector<ir::Buffer> shared;
  std::vector<lower::Overlay> overlays;
  Origin origin;
};

/// `is_watched` adds the instructions that shadow memory needs.
KernelCode compile_kernel(const lower::Kernel& kernel, const Bindings& bindings, bool is_watched = false);
std::vector<KernelCode> compile_kernels(const lower::Program& program, const Bindings& bindings);

enum class Rounding : uint8_t {
  Exact,
  Jittered,  ///< Each sum of floats, and product of two that vary, is off by one place, up or down at random.
  Loose,     ///< So is each other product, quotient and inexact function: a GPU fuses some, and has its own library.
};

/// The function as it is written: blocks, views and all, with every loop in order. It goes through no lowering pass
/// and no simplification.
Code compile_function(const ir::Function& function, const Bindings& bindings, Rounding rounding);

/// A placed function for shadow memory, with its threads one after another. With a `sample`, a loop runs only at the
/// values that this has for its variable, else at its edges.
Code compile_placed(const ir::Function& function, const Bindings& bindings,
                    const std::vector<WitnessValue>* sample = nullptr);

}  // namespace heddle::codegen::sim
