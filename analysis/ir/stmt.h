#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/ir/allocations.h"
#include "analysis/ir/expr.h"

namespace heddle::ir {

enum class StmtKind : uint8_t { For, Block, Store, If, Seq, Let, Allocate, While, Evaluate, Assert, Attr, Barrier };
enum class LoopKind : uint8_t { Serial, Parallel, Vectorized, Unrolled, Thread };

/// What a statement and all inside it come to. It is worked out when the statement is made.
struct Summary {
  uint32_t statements = 1;  ///< This and the next stop at their type's limit.
  uint32_t operations = 0;
  uint32_t height = 0;
  uint32_t kinds = 0;  ///< A `bit` for each kind of statement and of loop.
  Filter buffers = 0;  ///< Those that it names.
  Filter written = 0;  ///< Those that it stores to, or that a block declares to write.
  Filter sites = 0;    ///< The labels and names of its blocks, and the variables of its loops.

  static constexpr uint32_t bit(StmtKind kind) { return 1U << static_cast<int>(kind); }
  static constexpr uint32_t bit(LoopKind kind) { return 1U << (16 + static_cast<int>(kind)); }
};

/// A shared, immutable statement, or none (the default). The kinds of statement are the plain structs below; to edit
/// one, copy it, change the copy, and convert that to a new Stmt:
///
///     For loop = *stmt.as<For>();
///     loop.kind = LoopKind::Unrolled;
///     return loop;
class Stmt {
 public:
  Stmt() = default;
  template <class Node, StmtKind Kind = Node::kKind>
  Stmt(Node node) : Stmt(std::make_unique<Holder<Node>>(std::move(node)), Kind) {}  // NOLINT(*-explicit-*)

  bool defined() const { return node_ != nullptr; }
  bool same(const Stmt& other) const { return node_ == other.node_; }
  StmtKind kind() const { return defined() ? node_->kind : StmtKind::Seq; }
  /// The node if it is of that kind, else null. It lives as long as any copy of this Stmt.
  template <class Node>
  const Node* as() const {
    return defined() && node_->kind == Node::kKind ? &static_cast<const Holder<Node>&>(*node_).node : nullptr;
  }
  const Summary& summary() const { return node_->summary; }
  /// Whether it is or holds a statement or a loop of that kind.
  bool has(StmtKind wanted) const { return has_bit(Summary::bit(wanted)); }
  bool has(LoopKind wanted) const { return has_bit(Summary::bit(wanted)); }
  /// That of a sequence is its first statement's.
  Origin origin() const;

 private:
  /// Like an expression's, its count is not atomic.
  struct Head : llvm::RefCountedBase<Head> {
    virtual ~Head() = default;

    StmtKind kind = StmtKind::Seq;
    Summary summary;
  };
  template <class Node>
  struct Holder final : Head {
    explicit Holder(Node&& held) : node(std::move(held)) {}

    const Node node;
  };

  Stmt(std::unique_ptr<Head> head, StmtKind kind);
  bool has_bit(uint32_t bit) const { return defined() && (summary().kinds & bit) != 0; }

  llvm::IntrusiveRefCntPtr<Head> node_;
};

/// The value of an annotation or attribute: a scalar (strings too), or else a list or a dict.
struct AttrValue {
  Expr scalar;
  std::vector<AttrValue> items;
  std::vector<std::string> keys;  ///< Of a dict: one for each item, sorted.
};
using Attrs = std::map<std::string, AttrValue, std::less<>>;

/// A loop, identified by its variable: no two loops of a function share one. A launched thread is a loop too.
struct For {
  static constexpr StmtKind kKind = StmtKind::For;
  Var var;
  Range range;
  LoopKind kind = LoopKind::Serial;
  std::string thread;  ///< For LoopKind::Thread: "blockIdx.x", "vthread.y". See thread.h.
  Attrs annotations;
  Stmt body;
  Origin origin;  ///< The `for`, or the call that made the loop.
};

/// A block's name, and its identity: every rewritten form of a block keeps the label, and no two blocks of a function
/// share one. Constructing one makes a new label, unlike all others; names may repeat.
class Label {
 public:
  Label() = default;
  explicit Label(std::string name) : name_(std::make_shared<const std::string>(std::move(name))), identity_(name_) {}

  /// The same block's label under another name.
  Label renamed(std::string name) const {
    Label label(std::move(name));
    label.identity_ = identity_;
    return label;
  }

  bool defined() const { return name_ != nullptr; }
  const std::string& name() const { return *name_; }
  Filter filter() const { return filter_of(identity_.get()); }
  bool operator==(const Label& other) const { return identity_ == other.identity_; }

 private:
  std::shared_ptr<const std::string> name_;
  std::shared_ptr<const void> identity_;
};

enum class IterKind : uint8_t { Spatial, Reduce, Scan, Opaque };

struct BlockIter {
  Var var;
  IterKind kind = IterKind::Spatial;
  Range domain;  ///< What the block declares. That `value` stays inside is not given.
  Expr value;    ///< The binding, over the variables outside the block.
};

/// `buffer` is a view of `source`, whose leading dimensions beyond the buffer's rank have extent 1. Variables in the
/// buffer's shape, strides and offset that are not defined outside are defined by the match.
struct Match {
  Buffer buffer;
  Region source;
};

/// What a tensorized block computes: its intrinsic's description. It refers to nothing outside itself, so no rewrite
/// looks inside.
struct Description {
  std::string intrinsic;
  std::vector<Buffer> buffers;  ///< Each stands for the block's match at the same position.
  Stmt body;
  bool built_in = false;  ///< Whether the implementation is Heddle's own, and so known to do what `body` says.
};

/// A block together with its bindings and predicate (TVM's Block and BlockRealize).
struct Block {
  static constexpr StmtKind kKind = StmtKind::Block;
  Label label;
  std::vector<BlockIter> iters;
  Expr predicate;  ///< Over the variables outside the block. None means true; see `predicate_of`.
  std::vector<Region> reads;
  std::vector<Region> writes;
  Allocations allocations;
  std::vector<Match> matches;
  Attrs annotations;
  Stmt init;  ///< None, or what runs first where every Reduce iterator is at its domain's minimum.
  Stmt body;
  Origin origin;                                   ///< The `T.block(...)`, or the call that made the block.
  std::shared_ptr<const Description> description;  ///< Null unless the block was tensorized.
};

struct Store {
  static constexpr StmtKind kKind = StmtKind::Store;
  Buffer buffer;
  std::vector<Expr> indices;
  Expr value;
  Origin origin;
};

struct If {
  static constexpr StmtKind kKind = StmtKind::If;
  Expr condition;
  Stmt then_body;
  Stmt else_body;  ///< May be none.
  Origin origin;
};

/// Make these with `sequence`. An empty one does nothing.
struct Seq {
  static constexpr StmtKind kKind = StmtKind::Seq;
  std::vector<Stmt> stmts;
};

struct Let {
  static constexpr StmtKind kKind = StmtKind::Let;
  Var var;
  Expr value;
  Stmt body;
  Origin origin;
};

/// Storage that lives while `body` runs, and starts unwritten each time. Unlike a block's allocations, it stays put.
struct Allocate {
  static constexpr StmtKind kKind = StmtKind::Allocate;
  Buffer buffer;
  Stmt body;
  Origin origin;
};

struct While {
  static constexpr StmtKind kKind = StmtKind::While;
  Expr condition;
  Stmt body;
  Origin origin;
};

/// A call made for its effect.
struct Evaluate {
  static constexpr StmtKind kKind = StmtKind::Evaluate;
  Expr value;
  Origin origin;
};

struct Assert {
  static constexpr StmtKind kKind = StmtKind::Assert;
  Expr condition;
  std::string message;
  Origin origin;
};

/// `T.attr(0, key, value)` around a statement.
struct Attr {
  static constexpr StmtKind kKind = StmtKind::Attr;
  std::string key;
  Expr value;
  Stmt body;
  Origin origin;
};

/// `T.tvm_storage_sync(scope)`: for "shared", all threads of the block meet here.
struct Barrier {
  static constexpr StmtKind kKind = StmtKind::Barrier;
  std::string scope = "shared";
  Origin origin;
};

/// The statements in order, with nested sequences flattened and those that are none dropped. One statement is
/// returned as it is.
Stmt sequence(const std::vector<Stmt>& stmts);
/// The inverse of `sequence`. It lasts as long as `stmt` itself.
std::span<const Stmt> parts_of(const Stmt& stmt);
void parts_of(const Stmt&& stmt) = delete;
/// A copy of those.
std::vector<Stmt> statements_of(const Stmt& stmt);
/// `sequence`, of runs of statements that are neither sequences nor none.
Stmt joined(std::span<const std::span<const Stmt>> runs);
/// `body` under `condition`, without an `If` where that is a literal.
Stmt guarded(const Expr& condition, Stmt body, Origin origin = {});

/// The block's predicate; a true literal if it has none.
Expr predicate_of(const Block& block);
/// From each of the block's iterators to its binding.
VarMap bindings_of(const Block& block);

}  // namespace heddle::ir
