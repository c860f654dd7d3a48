#pragma once

#include "analysis/proof/program.h"

namespace heddle::proof {

/// An element of a parameter that plain evaluation finds wrong.
struct WrongElement {
  arith::Assignment sizes;
  ir::Buffer buffer;
  Element element;
  Sample expected;
  Sample found;                    ///< If it is Unwritten, the probe at `sizes` has the read that met that.
  std::optional<Instance> writer;  ///< The last to store it.
};

struct Meaning {
  arith::Truth truth = arith::Truth::Unknown;
  std::optional<WrongElement> wrong;  ///< If refuted.
  std::optional<Doubt> doubt;         ///< Unless proved: the first thing that could not be shown.
  bool is_same_but_for_ties =
      false;  ///< Whether that is all: a reducer such as argmax may pick another of equal terms.
};

/// Whether `after` leaves in each parameter the same expression of the inputs as `before`, and nothing unwritten. If
/// they are `one_text`, they differ at most in where buffers are allocated.
Meaning compare(Program& before, Program& after, bool one_text);

/// An element that differs on inputs of which many are equal.
std::optional<WrongElement> wrong_on_ties(Program& before, Program& after);

}  // namespace heddle::proof
