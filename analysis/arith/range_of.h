#pragma once

#include "analysis/arith/facts.h"
#include "analysis/base/limit.h"
#include "analysis/base/text.h"

namespace heddle::arith {

/// For what cannot do without a variable's range. Throws LimitExceeded where the facts could not keep it.
inline const ir::Range& range_of(const ir::Var& var, const Facts& facts) {
  const Facts::Bound* bound = facts.find(var);
  if (bound == nullptr) {
    throw LimitExceeded(concat("the range of ", quote(var.name()), " depends on memory or is too large"));
  }
  return bound->range;
}

}  // namespace heddle::arith
