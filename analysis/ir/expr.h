#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <llvm/ADT/IntrusiveRefCntPtr.h>
#include <llvm/ADT/SmallVector.h>

#include "analysis/base/origin.h"
#include "analysis/ir/filter.h"
#include "analysis/ir/type.h"

namespace heddle::ir {

enum class Op : uint8_t {
  Int,      ///< An integer or bool literal.
  Float,    ///< A floating-point literal.
  String,   ///< A string literal: an argument of a call, or an annotation.
  Var,      ///< A variable. Two are the same only if they are the same node; names may repeat.
  Load,     ///< `buffer[operands...]`. The last index may be a vector.
  Pointer,  ///< `buffer.data`: an opaque access, which may read or write any of the buffer.
  Call,     ///< `name(operands...)`, by the name after "T."; see intrinsic.h.
  Cast,
  Add,
  Sub,
  Mul,
  Div,  ///< On integers, rounds towards zero.
  Mod,  ///< The remainder of `Div`.
  FloorDiv,
  FloorMod,
  Min,
  Max,
  BitAnd,
  BitOr,
  BitXor,
  ShiftLeft,
  ShiftRight,
  Eq,
  Ne,
  Lt,
  Le,
  Gt,
  Ge,
  And,
  Or,
  Not,
  BitNot,
  Select,      ///< (condition, a, b). Both `a` and `b` may be evaluated.
  IfThenElse,  ///< (condition, a, b). Only the chosen one is evaluated.
  Ramp,        ///< (base, stride), with the lanes of its type.
  Broadcast,   ///< (value), with the lanes of its type.
  Let,         ///< (variable, value, body).
};

constexpr bool is_binary(Op op) { return op >= Op::Add && op <= Op::Or; }
constexpr bool is_comparison(Op op) { return op >= Op::Eq && op <= Op::Ge; }

/// Thrown by a constructor whose operands do not fit, where TVM raises too. `what()` is a message for the user.
class TypeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An expression past either limit cannot be made: its constructor throws LimitExceeded. So every walk over an
/// expression may recurse, and ends soon even where subexpressions are shared.
inline constexpr uint32_t kMaxExprDepth = 500;
inline constexpr uint32_t kMaxExprSize = 50'000;

class Buffer;
class Var;
struct ExprNode;

/// A shared, immutable expression, or none (the default). Make them with the functions of build.h.
class Expr {
 public:
  Expr() = default;
  explicit Expr(const ExprNode* node);
  /// An int32 literal, or an int64 one if the value needs that.
  template <std::integral Integer>
  requires(!std::same_as<Integer, bool>) Expr(Integer value)
      : Expr(literal(static_cast<int64_t>(value))) {}  // NOLINT(*-explicit-*): for `i + 1`

  bool defined() const { return node_ != nullptr; }
  const ExprNode* node() const { return node_.get(); }
  /// Whether both are the same node. `equal` compares structure.
  bool same(const Expr& other) const { return node_ == other.node_; }

  Op op() const;
  bool is(Op wanted) const { return defined() && op() == wanted; }
  Type type() const;
  /// Variables, loads and calls know their origin, as does whatever was given one by `with_origin`.
  Origin origin() const;
  std::span<const Expr> operands() const;
  const Expr& operator[](size_t index) const { return operands()[index]; }

  /// The value, if this is an `Op::Int`.
  std::optional<int64_t> as_int() const;
  bool is_int(int64_t value) const { return as_int() == value; }
  bool is_true() const { return is_int(1) && type().is_bool(); }
  bool is_false() const { return is_int(0) && type().is_bool(); }

  double float_value() const;       ///< Of a Float.
  const std::string& name() const;  ///< Of a Var or Call; the text of a String.
  const Buffer& buffer() const;     ///< Of a Load or Pointer.
  Var var() const;                  ///< Of a Var.

  /// The same for `equal` expressions, and from run to run.
  uint64_t hash() const;
  /// The number of nodes, a shared one counted at each use.
  uint32_t size() const;
  Filter variables() const;
  Filter buffers() const;

 private:
  static Expr literal(int64_t value);

  llvm::IntrusiveRefCntPtr<const ExprNode> node_;
};

/// What all kinds of expression have. Only the IR's own sources look inside. Its count is not atomic, which would cost
/// a tenth of a check, so no two threads may use one expression at once.
struct ExprNode : llvm::RefCountedBase<ExprNode> {
  virtual ~ExprNode() = default;

  Op op = Op::Int;
  Type type;
  uint32_t depth = 1;
  uint32_t size = 1;
  Origin origin;
  uint64_t hash = 0;
  Filter variables = 0;
  Filter buffers = 0;
  int64_t bits = 0;  ///< The value of an Int, the bit pattern of a Float.
  llvm::SmallVector<Expr, 2> operands;
};

inline Expr::Expr(const ExprNode* node) : node_(node) {}
inline Op Expr::op() const { return node_->op; }
inline Type Expr::type() const { return node_->type; }
inline Origin Expr::origin() const { return node_->origin; }
inline std::span<const Expr> Expr::operands() const { return {node_->operands.data(), node_->operands.size()}; }
inline std::optional<int64_t> Expr::as_int() const { return is(Op::Int) ? std::optional(node_->bits) : std::nullopt; }
inline uint64_t Expr::hash() const { return node_->hash; }
inline uint32_t Expr::size() const { return node_->size; }
inline Filter Expr::variables() const { return node_->variables; }
inline Filter Expr::buffers() const { return node_->buffers; }

/// A variable. Constructing one with a name makes a new variable, unlike all others.
class Var : public Expr {
 public:
  Var() = default;
  explicit Var(std::string name, Type type = kInt32, Origin origin = {});

  /// A new variable with this one's name, type and origin.
  Var fresh() const { return Var(name(), type(), origin()); }
  bool operator==(const Var& other) const { return same(other); }

 private:
  friend class Expr;
  explicit Var(const ExprNode* node) : Expr(node) {}
};

inline Var Expr::var() const { return Var(node()); }

/// The integers [min, min + extent).
struct Range {
  Expr min;
  Expr extent;
};

struct BufferInfo {
  std::string name;
  Type type;
  std::vector<Expr> shape;
  std::string scope = "global";
  std::vector<Expr> strides;             ///< Empty for a compact row-major buffer.
  Expr elem_offset;                      ///< None for 0.
  int alignment = 0;                     ///< In bytes; 0 for the default.
  int offset_factor = 0;                 ///< If not 0, `elem_offset` is a multiple of this.
  std::vector<int64_t> axis_separators;  ///< Where a target with multi-dimensional memory starts a new axis.
  Origin origin;
};

/// A shared, immutable buffer, or none. Constructing one makes a new buffer, unlike all others.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(BufferInfo info);

  bool defined() const { return node_ != nullptr; }
  const BufferInfo& operator*() const { return *node_; }
  const BufferInfo* operator->() const { return node_.get(); }
  Filter filter() const { return filter_of(node_.get()); }
  /// Of the buffers that its declaration names: itself, and those that its shape and layout read.
  Filter declaration_filter() const { return node_->declared; }
  bool operator==(const Buffer& other) const { return node_ == other.node_; }

 private:
  /// Like an expression's, its count is not atomic.
  struct Node : BufferInfo, llvm::RefCountedBase<Node> {
    explicit Node(BufferInfo info) : BufferInfo(std::move(info)) {}
    ~Node();  // Out of line, so that dropping a reference is short enough to inline.

    Filter declared = 0;
  };

  llvm::IntrusiveRefCntPtr<Node> node_;
};

/// A box of a buffer, with a range for each dimension.
struct Region {
  Buffer buffer;
  std::vector<Range> ranges;
};

/// Whether both have the same structure, over the same variables and buffers. Origins do not count.
bool equal(const Expr& a, const Expr& b);
bool equal(std::span<const Expr> a, std::span<const Expr> b);

/// For hash containers keyed by the structure of expressions.
struct ExprHash {
  size_t operator()(const Expr& expr) const { return expr.hash(); }
};
struct ExprEqual {
  bool operator()(const Expr& a, const Expr& b) const { return equal(a, b); }
};

/// For a message: as TVMScript, but without "T." and the types of literals. "tile * 64 + lane < 120".
std::string to_string(const Expr& expr);
std::string to_string(const Region& region);

}  // namespace heddle::ir

template <>
struct std::hash<heddle::ir::Var> {
  size_t operator()(const heddle::ir::Var& var) const { return std::hash<const void*>()(var.node()); }
};

template <>
struct std::hash<heddle::ir::Buffer> {
  size_t operator()(const heddle::ir::Buffer& buffer) const { return std::hash<const void*>()(buffer.operator->()); }
};

namespace heddle::ir {

/// For look-up only: the order of these maps differs from run to run.
using VarMap = std::unordered_map<Var, Expr>;
using BufferMap = std::unordered_map<Buffer, Buffer>;

}  // namespace heddle::ir
