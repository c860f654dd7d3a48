#pragma once

#include <string>

#include "analysis/arith/prover.h"
#include "analysis/ir/function.h"

namespace heddle::access {

struct Difference {
  /// Proved: the functions are the same. Refuted: they differ. Unknown: they differ at most in expressions whose
  /// equality could not be decided.
  arith::Truth truth = arith::Truth::Proved;
  std::string description;  ///< The first difference, in words, unless they are the same.
};

/// Compares two functions up to names, and up to index expressions and conditions that are proved equal.
Difference difference(const ir::Function& a, const ir::Function& b, arith::Prover& prover);

}  // namespace heddle::access
