#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/primitives.h"
#include "analysis/schedule/renumber.h"

namespace heddle::schedule {
namespace {

/// The factors that are not None, once each is known to be usable.
std::vector<ir::Expr> given_factors(const Call& call, const ir::For& loop, std::span<const ir::Expr> factors) {
  std::vector<ir::Expr> given;
  for (const ir::Expr& factor : factors) {
    if (!factor.defined()) continue;
    if (!factor.type().is_integer() || !factor.type().is_scalar() || factor.as_int().value_or(1) < 1) {
      call.refuse({.rule = "split-factors",
                   .message = concat("cannot split ", named(loop), " by ", factor, ": a factor is a positive integer"),
                   .help = "write None for the factor that should follow from the others"});
    }
    given.push_back(factor);
  }
  if (factors.empty() || factors.size() - given.size() > 1) {
    call.refuse({.rule = "split-factors",
                 .message = concat("the split of ", named(loop), " has ",
                                   factors.empty() ? "no factors" : "more than one factor that is None"),
                 .help = "give every factor but at most one"});
  }
  return given;
}

/// The new loops' extents: the factors, with None replaced by the least value that covers the loop.
std::vector<ir::Expr> extents_of(Call& call, const ir::For& loop, std::span<const ir::Expr> factors,
                                 const arith::Facts& facts) {
  const ir::Type type = loop.var.type();
  const std::vector<ir::Expr> given = given_factors(call, loop, factors);
  const ir::Expr product = checked_product(call, given, type);
  if (given.size() == factors.size()) {
    const auto witness =
        call.counterexample(ir::ge(product, loop.range.extent), facts, concat("the factors cover ", named(loop)));
    if (witness) {
      call.refuse({.rule = "split-factors",
                   .message = concat("the factors ", join(given, " * "), " cover ", product, " iterations, but ",
                                     named(loop), " has ", loop.range.extent),
                   .help = "write None for one factor, and it follows from the others",
                   .witness = *witness});
    }
  }
  std::vector<ir::Expr> extents;
  for (const ir::Expr& factor : factors) {
    const ir::Expr extent =
        factor.defined() ? factor : arith::simplify(ir::ceil_div(loop.range.extent, product), facts);
    extents.push_back(ir::cast(type, extent));
  }
  return extents;
}

/// Adds the condition to the outermost blocks.
ir::Stmt guard_blocks(const ir::Stmt& stmt, const ir::Expr& condition, Origin origin) {
  if (stmt.as<ir::Block>() == nullptr) {
    return ir::map_children(stmt, [&](const ir::Stmt& child) { return guard_blocks(child, condition, origin); });
  }
  ir::Block block = *stmt.as<ir::Block>();
  add_predicate(block, condition, origin);
  return block;
}

}  // namespace

std::vector<LoopHandle> split(Schedule& schedule, Origin origin, const LoopHandle& handle,
                              std::span<const ir::Expr> factors, SplitOptions options) {
  Call call(schedule, "split", origin, handle.function);
  const LoopSite loop = call.locate(handle);
  require_plain(call, *loop);
  const arith::Facts facts = ranges_at(call.function(), loop.path());
  const std::vector<ir::Expr> extents = extents_of(call, *loop, factors, facts);

  std::vector<ir::For> loops;
  std::vector<LoopHandle> handles;
  ir::Expr value;
  for (const ir::Expr& extent : extents) {
    loops.push_back(new_loop(concat(loop->var.name(), "_", loops.size()), extent, origin));
    const ir::Var& var = loops.back().var;
    handles.push_back(call.handle(var));
    value = value.defined() ? value * extent + var : ir::Expr(var);
  }

  ir::Stmt body = loop->body;
  const ir::Expr fits = ir::le(checked_product(call, extents, loop->var.type()), loop->range.extent);
  if (!options.disable_predication && !call.prover().prove(fits, facts).proved()) {
    body = guard_blocks(body, ir::lt(loop->var, loop->range.extent), origin);
  }
  renumber(call, {&loop, 1}, std::move(loops), body, {{loop->var, value}}, options.preserve_unit_iters);
  return handles;
}

}  // namespace heddle::schedule
