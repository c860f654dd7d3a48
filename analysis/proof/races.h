#pragma once

#include "analysis/proof/program.h"

namespace heddle::proof {

/// Two accesses to one element, one of them a store, that nothing puts in order.
struct Race {
  const Statement* store = nullptr;
  const Access* other = nullptr;
  bool other_stores = false;
  Loop::Kind between = Loop::Kind::Thread;  ///< What runs them side by side.
  /// Whether there is a witness. If not, the race could only not be ruled out, and what follows is empty.
  bool certain = false;
  bool awaits_barriers = false;  ///< Whether it is open only because the model lacks the barriers that lowering places.
  arith::Assignment sizes;
  Element element;
  Point at_store;
  Point at_other;
};

/// At most one race for each buffer, beside one that awaits barriers. None means that every order which a machine may
/// take gives the model's result.
///
/// Lowering puts barriers between the statements that share memory within a block, so there a race needs one statement.
/// Stores of one value are no race, nor are reads of it by a thread that has stored it too. Vector lanes and virtual
/// threads race only where running them in step and in turn would differ.
///
/// In a function that is Synchronized, it looks only for what awaited that: threads of a block that meet in global
/// memory.
std::vector<Race> find_races(Program& program);

}  // namespace heddle::proof
