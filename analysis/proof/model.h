#pragma once

#include <deque>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/arith/facts.h"
#include "analysis/ir/function.h"
#include "analysis/ir/thread.h"

/// A function as the proofs see it: a list of stores, each with its instances, its reads, and their places in time.
///
/// Loops bound to blocks and threads take no time: all threads of a launch go through each statement together, reads
/// before the write. Every other loop runs in order. That is one of the orders that a machine may take, and races.h
/// shows that the others give the same.
namespace heddle::proof {

/// A loop of more than one iteration. All loops of a launch that are bound to one axis are one Loop.
struct Loop {
  enum class Kind : uint8_t { Serial, Parallel, Vector, Virtual, Block, Thread };

  ir::Var var;
  ir::Range range;
  Kind kind = Kind::Serial;
  size_t slot = 0;               ///< Its place in a Point: the six axes of a launch, then the other loops by depth.
  std::vector<ir::Var> written;  ///< The function's loops that it stands for.
};
using Loops = std::vector<const Loop*>;

inline constexpr size_t kLaneSlot = 3;  ///< That of threadIdx.x.
inline constexpr size_t kAxisSlots = 6;

struct Launch {
  size_t depth = 0;  ///< How many loops the host runs around it.
  Loops axes;
  /// Whether it may have barriers beside those of the model: lowering places them for shared memory.
  bool may_synchronize = false;
};

/// A place in a function, and the iterations that come to it.
struct Site {
  size_t number = 0;  ///< Grows in the order of the text.
  Loops loops;        ///< Those that take time, outermost first.
  const Launch* launch = nullptr;
  Loops threads;  ///< The launch's axes, but for threadIdx.x where the lanes of a warp act as one.
  ir::Expr guard;
  arith::Facts ranges;
  arith::Facts facts;  ///< The ranges and the guard.
  bool exact = true;   ///< False if data decides whether an iteration comes here.
};

/// Loops that stand still while the others run.
struct Scope {
  size_t depth = 0;  ///< So many of the outermost that take time.
  Loops threads;

  bool operator==(const Scope&) const = default;
};

struct Access {
  Site site;
  ir::Buffer buffer;              ///< Never a matched one.
  std::vector<ir::Expr> indices;  ///< Over the loops.
  std::vector<ir::Expr> written;  ///< The same, over the axes of the statement.
  Scope home;                     ///< The loops that tell one copy of the buffer from another.
  std::string block;              ///< The name of the block that it stands in, if any.
  Origin origin;
};

struct Read : Access {
  ir::Var result;  ///< Stands for the loaded value, in the statement and in the indices of other reads.
};

/// A variable that a statement is written in: an iterator of a block, or a loop.
struct Axis {
  ir::Var var;
  ir::Range domain;    ///< As declared. Proofs take it for a hint.
  ir::Expr value;      ///< Over the loops.
  bool turns = false;  ///< Whether it may number the terms of an update: a reduce iterator, or a loop in the block.
};

struct Statement : Access {
  std::vector<Axis> axes;
  ir::Expr value;                  ///< Over the axes and the results of the reads.
  std::vector<const Read*> reads;  ///< Each after those that its indices use.
  Loops across;                    ///< The threads that it reduces across. Lowering has them take turns.

  ir::VarMap bindings() const;
};

/// Thrown for what the model has no room for. `what()` names it.
struct Unmodelled : std::runtime_error {
  Unmodelled(const std::string& what, Origin where) : std::runtime_error(what), origin(where) {}
  Origin origin;
};

/// What loops bound to blocks and threads are taken for.
enum class Threads : uint8_t {
  Launched,      ///< Threads, which take turns in a reduction across them.
  Serial,        ///< Loops like any other.
  Lowered,       ///< Threads, in a function whose reductions across them are lowered already.
  Synchronized,  ///< The same, and it has all its barriers.
};

struct Model {
  ir::Function function;
  arith::Facts facts;  ///< Of the sizes.
  std::deque<Loop> loops;
  std::deque<Launch> launches;
  std::deque<Read> reads;
  std::deque<Statement> statements;
  std::unordered_map<ir::Buffer, std::vector<const Statement*>> stores;  ///< Those, by their buffers.
  std::vector<Site> barriers;  ///< The function's own, that every thread comes to equally often.
  /// The tensorized blocks whose implementation is taken on trust to do what its description says.
  std::vector<std::pair<std::string, Origin>> trusted;

  std::span<const Statement* const> stores_to(const ir::Buffer& buffer) const;
  /// The stores that can reach the same copy of its buffer as `access`, in the order of the text.
  std::vector<const Statement*> stores_beside(const Access& access) const;
  /// The update across threads that the access is, or whose partial result it loads; null if there is none.
  const Statement* reduction_of(const Access& access) const;
};

/// Buffers live where the function allocates them. Throws Unmodelled.
void build_model(const ir::Function& function, Threads threads, Model& model);

/// How many of the outermost loops both have.
size_t common_depth(const Site& a, const Site& b);
/// The site's loops that run while the scope's stand still.
Loops running(const Site& site, const Scope& scope);
ir::Storage storage_of(const ir::Buffer& buffer);
bool has(const Loops& loops, const Loop* loop);
/// The read of the element that the statement stores to; null if there is none.
const Read* own_element(const Statement& statement);

}  // namespace heddle::proof
