#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/ir/stmt.h"

/// The calls in a kernel that the lanes of a warp make together. A warp is 32 consecutive threads of a block, counted
/// with x fastest; the last one may be short.
namespace heddle::lower {

inline constexpr int kWarpSize = 32;
inline constexpr ir::Type kLaneMask{ir::TypeKind::UInt, 32};

/// A scalar call that may stand anywhere in an expression. The lanes in `mask` that exist must all come to this same
/// call with the same mask, and the caller must be one of them. Groups with disjoint masks do not wait for each other.
struct LaneOp {
  enum class Kind : uint8_t {
    /// `value` as another lane computed it, which must be in `mask`. The warp is cut into groups of `width` lanes, and
    /// the source is lane `lane % width` of the caller's group.
    Shuffle,
    ShuffleUp,    ///< From `lane` places below; the caller's own value if that is outside its group.
    ShuffleDown,  ///< From `lane` places above; likewise.
    ShuffleXor,   ///< From the caller's number xor `lane`; its own value if that is in a later group.
    Ballot,       ///< The mask of those in `mask` for which the bool `value` is true. No `lane` or `width`.
    ActiveMask,   ///< The lanes that happen to be here together. No operands. Only a script's own text has it.
  };

  Kind kind = Kind::Shuffle;
  ir::Expr mask;
  ir::Expr value;
  ir::Expr lane;
  ir::Expr width;
};

/// Empty for any other expression.
std::optional<LaneOp> as_lane_op(const ir::Expr& expr);
ir::Expr call_of(const LaneOp& op, Origin origin);

/// The index of a register, in a kernel that misuses warp memory. The simulator stops where the misuse happens.
struct CheckedSlot {
  ir::Expr slot;
  ir::Expr is_right;
  ir::Expr holder;  ///< The lane that has the element.
  bool stores = false;
};

/// Empty for any other expression.
std::optional<CheckedSlot> as_checked_slot(const ir::Expr& expr);
ir::Expr call_of(const CheckedSlot& checked, Origin origin);

/// An element of a flat buffer, and the start of what follows it.
struct Place {
  ir::Buffer buffer;
  ir::Expr index;
};

/// An instruction of the tensor cores: an Evaluate that all 32 lanes of a warp come to. It writes its first place and
/// reads the others.
///
/// For the first four kinds, all lanes give the same arguments. A buffer of a `wmma.` scope is an Allocate of constant
/// size, of which a warp has one copy, and which only these calls touch. It is an array of fragments: matrices of
/// m x k (`wmma.matrix_a`), k x n (`wmma.matrix_b`) or m x n (`wmma.accumulator`) consecutive elements. The index of
/// a place in it is a multiple of that size.
struct MatrixOp {
  enum class Kind : uint8_t {
    Fill,  ///< Places: a fragment. Each element becomes `value`, which has their type.
    /// Places: a fragment, then global or shared memory. Element (r, c) of the matrix lies at `index + r * value + c`,
    /// or at `index + c * value + r` if `transposed`.
    Load,
    Store,     ///< The reverse of Load. Places: memory, then a fragment.
    Multiply,  ///< Places: the fragments d, a, b, c. d = a * b + c, computed in the type of d, which may be c.
    /// PTX's `ldmatrix.b16` of m rows, which is 8, 16 or 32, with `.trans` if `transposed`. Places: a register of a
    /// `local` buffer for each 8 rows, then the row of 16 bytes of shared memory that this lane names.
    LoadRegisters,
    /// PTX's `mma.sync.row.col`. Places, all in `local` buffers: this lane's elements of d, a, b and c, in PTX's order.
    MultiplyRegisters,
  };

  Kind kind = Kind::Fill;
  std::array<int, 3> shape{};  ///< m, n and k.
  std::vector<Place> places;
  ir::Expr value = 0;
  bool transposed = false;
};

/// Empty for any other expression.
std::optional<MatrixOp> as_matrix_op(const ir::Expr& expr);
ir::Expr call_of(const MatrixOp& op, Origin origin);

/// The rows and columns of a fragment of `buffer`, for a product of that shape.
std::array<int, 2> fragment_shape(const ir::Buffer& buffer, const std::array<int, 3>& shape);

}  // namespace heddle::lower
