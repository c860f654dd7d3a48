#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "analysis/base/diagnostic.h"
#include "analysis/ir/thread.h"
#include "analysis/te/relations.h"

/// A schedule worked out: what is inlined, where each stage is, and what its loops cover. Both the table of bounds and
/// the function are read off this.
namespace heddle::te {

struct Loop {
  Axis axis;
  ir::Var var;  ///< The axis's offset. It is the axis's own variable, unless another stage has the axis too.
  ir::Expr extent;
  AxisMarks marks;
  bool reduces = false;  ///< Whether it was made of a reduce axis.
  bool spreads = true;   ///< Whether it was made of anything else.
  bool repeats = false;  ///< Whether it only names again the threads that a loop around it launches.

  std::optional<ir::ThreadAxis> thread() const;
};

using Loops = std::vector<const Loop*>;

/// What a stage is to a scan. A step lies between its state and its update.
enum class Role : uint8_t { None, Init, Step, Update };

/// One stage that is computed.
struct Nest {
  const Stage* stage = nullptr;
  Operation op;  ///< With the inlined stages in it.
  std::vector<const Nest*> consumers;
  Role role = Role::None;
  const Nest* scan = nullptr;
  Loops around;  ///< Outermost first.
  /// Its own. First come the threads that each need their own part of it, where no loop around it launches them.
  std::deque<Loop> loops;
  size_t outer_loops = 0;  ///< How many of them are left by tensorizing; all, without that.
  std::string scope;
  Origin placed;  ///< The call that put it where it is.
  Ranges ranges;
  ir::VarMap offsets;    ///< Of its axes, over its loops.
  arith::Facts outside;  ///< The sizes, and the ranges of the loops around it.
  arith::Facts inside;   ///< Those, and the ranges of its own loops.

  /// Whether it writes the buffer of its scan.
  bool is_state() const { return role == Role::Init || role == Role::Update; }
  /// The loops around it, then its own.
  Loops all_loops() const;
  /// Whether a reduce loop is bound to threads.
  bool reduces_across_threads() const;
};

struct Plan {
  std::deque<Nest> nests;  ///< Producers first.
  Diagnostics errors;
  Diagnostics build_errors;  ///< Those that `tvm.lower` lets pass.

  /// The stage that writes a tensor; null for a placeholder and for what is inlined.
  const Nest* writer_of(const ir::Buffer& tensor) const;
};

/// Gives a stage that has its place the ranges of its operation's spatial axes: what its consumers, which have their
/// loops, read of it.
void infer_ranges(Nest& nest, const arith::Facts& sizes);

/// Then gives it all its other ranges, and its loops. `taken` has the variables of the loops so far.
void make_loops(Nest& nest, std::unordered_set<ir::Var>& taken, Plan& plan);

/// The conditions under which the stage computes, over its loops, each with the origin of the call that needs it: its
/// splits stay within their axes, and its axes within the tensor.
std::vector<ir::Expr> guards_of(const Nest& nest);

/// The plan points into the schedule.
Plan make_plan(const Schedule& schedule);

}  // namespace heddle::te
