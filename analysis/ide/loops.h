#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/ide/lookup.h"
#include "analysis/te/bounds.h"

/// TensorIR's loops and TE's axes in one form. Both are known by their variables.
namespace heddle::ide {

struct Loop {
  ir::Var var;
  ir::Range range;
  ir::LoopKind kind = ir::LoopKind::Serial;
  std::string thread;
  bool reduces = false;
};

Loop loop_of(const ir::For& loop);

/// How a step made loops of others.
struct Derivation {
  std::string primitive;
  std::vector<Loop> from;
  std::vector<Loop> to;
};

/// None unless the thing is a loop's handle, an axis or a variable.
ir::Var variable_of(const tvm::Thing& thing);

/// The last moment of the same schedule.
tvm::Moment end_of(const File& file, tvm::Moment moment);

/// Infers the bounds of each state of a TE schedule once.
class Loops {
 public:
  explicit Loops(const File& file) : file_(file) {}

  /// Empty if there is no such loop then. TE keeps an axis that it has split or fused.
  std::optional<Loop> find(const ir::Var& var, tvm::Moment moment);
  /// All up to that moment, in order; for TE, those of the stage that has the axis.
  std::vector<Derivation> derivations(const ir::Var& var, tvm::Moment moment);

 private:
  const File& file_;
  std::map<const te::Schedule*, te::Bounds> bounds_;
};

}  // namespace heddle::ide
