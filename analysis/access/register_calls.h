#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/ir/expr.h"

/// What TVM's calls on the registers of a warp do. Lowering and the proofs both take it from here.
///
/// The layouts are those of the PTX manual's sections "Warp-level matrix load instruction: ldmatrix" and "Matrix
/// Fragments for mma.m16n8k8", "mma.m16n8k16" and "mma.m16n8k32". In all of them, four neighbouring lanes hold a line
/// of a matrix, 32 bits at a time.
namespace heddle::access {

inline constexpr int kLanes = 32;

/// An element that lies `past` elements and `rows` of `stride` beyond `pointer + offset`.
struct CallOperand {
  ir::Expr pointer;
  ir::Expr offset;
  ir::Expr giver;  ///< The lane whose values of those two count.
  ir::Expr past;
  ir::Expr rows = 0;
  ir::Expr stride = 0;
};

/// A call, as one assignment for each lane and each of its slots, and in a product for each depth.
struct RegisterCall {
  enum class Kind : uint8_t {
    Fill,       ///< `mma_fill`: zero.
    Store,      ///< `mma_store`: a copy to memory of the sums of two products that lie side by side.
    LoadBytes,  ///< `ptx_ldmatrix` where it would transpose bytes. Each lane then fetches its part of b by itself.
    Load,       ///< `ptx_ldmatrix`.
    Multiply,   ///< `ptx_mma`: the product of two sources is added to the target.
  };

  Kind kind = Kind::Fill;
  int slots = 0;
  std::vector<CallOperand> operands;  ///< The target, and then the sources.
  int depth = 0;
  bool transposed = false;

  /// Whether that operand is in the lanes' registers, and not in memory.
  bool holds(size_t operand) const { return kind == Kind::Multiply || operand == (kind == Kind::Store ? 1 : 0); }
};

/// The variables in which a RegisterCall is written.
struct CallVars {
  ir::Var lane;
  ir::Var slot{"slot"};
  ir::Var depth{"depth"};
};

/// Empty for any other expression, and for a shape or type that is not known here.
std::optional<RegisterCall> read_register_call(const ir::Expr& call, const CallVars& vars);

/// The buffer that an address points into; none if it names none.
ir::Buffer buffer_at(const ir::Expr& pointer);

/// For `mma.sync`: the lane, and the place among its elements, of the factor from a (`which` is 0) or b (1) that goes
/// into one of the four sums of `lane`. A register holds `packed` factors.
std::array<ir::Expr, 2> factor_place(size_t which, const ir::Expr& lane, const ir::Expr& sum, const ir::Expr& depth,
                                     int packed);

/// Which lane holds an element of a tile in TVM's layouts for `mma`, and in which of its slots. The tile is 16 x 16,
/// 16 x 32 or 32 x 16. The first is also the hardware's layout for the sums of two products that lie side by side.
std::array<ir::Expr, 2> lane_and_slot(int rows, int columns, const ir::Expr& row, const ir::Expr& column);
/// The inverse, for 16 x 16.
std::array<ir::Expr, 2> row_and_column(const ir::Expr& lane, const ir::Expr& slot);

}  // namespace heddle::access
