#pragma once

#include <string>

#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"

namespace heddle::arith {

/// Declares the variables of a test, outermost first.
struct Scene {
  Facts facts;

  ir::Var size(const std::string& name) {
    ir::Var var(name);
    facts = facts.with_size(var);
    return var;
  }

  ir::Var loop(const std::string& name, const ir::Expr& extent) {
    ir::Var var(name, extent.type());
    facts = facts.with_range(var, ir::range_to(extent));
    return var;
  }

  void assume(const ir::Expr& condition) { facts = facts.assuming(condition); }
  std::string simplified(const ir::Expr& expr) const { return to_string(simplify(expr, facts)); }
};

}  // namespace heddle::arith
