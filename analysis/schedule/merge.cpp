#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/loop_primitives.h"
#include "analysis/schedule/renumber.h"

namespace heddle::schedule {
namespace {

/// A loop that is given, with those between it and what all of them share; outermost first.
using Nest = std::vector<const ir::For*>;

[[noreturn]] void refuse_merge(const Call& call, std::string message, std::string help) {
  call.refuse({.rule = "not-mergeable", .message = std::move(message), .help = std::move(help)});
}

/// The depth of the sequence that holds all the loops.
size_t shared_depth(const Call& call, std::span<const LoopSite> loops) {
  size_t depth = loops[0].depth();
  for (auto loop = loops.begin(); loop != loops.end(); ++loop) {
    for (auto other = loops.begin(); other != loop; ++other) {
      if (!loop->holds(*other) && !other->holds(*loop)) continue;
      refuse_merge(call, concat(named(**other), " and ", named(**loop), " are of one loop nest"),
                   "pass one loop of each nest; fuse joins loops that are nested");
    }
    depth = std::min(depth, common_depth(loops[0].path(), loop->path()));
  }
  if (loops[0].path()[depth].as<ir::Seq>() != nullptr) return depth;
  refuse_merge(call, "the loops to merge are in different branches", "pass loops that run one after the other");
}

Nest nest_of(const Call& call, const LoopSite& loop, size_t shared) {
  Nest nest;
  for (const ir::Stmt& stmt : std::span(loop.path()).subspan(shared + 1)) {
    if (const auto* block = stmt.as<ir::Block>()) {
      call.refuse({.rule = "different-scopes",
                   .message = concat(named(*loop), " is inside ", named(*block), ", and another loop to merge is not"),
                   .help = "pass loops of one scope"});
    }
    if (stmt.as<ir::For>() == nullptr) {
      call.refuse({.rule = "not-nested",
                   .message = concat("cannot merge ", named(*loop), ", which is not alone in the loops around it"),
                   .help = "merge the outer loops first"});
    }
    require_plain(call, *nest.emplace_back(stmt.as<ir::For>()));
  }
  return nest;
}

/// `values` gives the merged loops for the variables of both nests.
void require_alike(const Call& call, const Nest& first, const Nest& other, const ir::VarMap& values) {
  for (size_t i = 0; i < first.size(); ++i) {
    const ir::Expr& a = first[i]->range.extent;
    const ir::Expr& b = other[i]->range.extent;
    if (arith::evidently_equal(ir::substitute(a, values), ir::substitute(b, values))) continue;
    refuse_merge(call, concat(named(*first[i]), " has ", a, " iterations, but ", named(*other[i]), " has ", b),
                 "split both so that the outer loops have the same extent, and merge those");
  }
}

}  // namespace

LoopHandle merge(Schedule& schedule, Origin origin, std::span<const LoopHandle> handles) {
  if (handles.size() < 2) {
    refuse(origin, {.rule = "not-mergeable",
                    .message = concat("merge needs two loops or more, and is given ", handles.size()),
                    .help = "pass each loop as an argument of its own",
                    .raises = Refusal::Raises::ValueError});
  }
  Call call(schedule, "merge", origin, handles[0].function);
  std::vector<LoopSite> loops;
  for (const LoopHandle& handle : handles) loops.push_back(call.locate(handle));
  const size_t shared = shared_depth(call, loops);
  const Nest first = nest_of(call, loops[0], shared);
  std::vector<ir::For> merged;
  for (const ir::For* loop : first) merged.push_back(new_loop(loop->var.name() + "_m", loop->range.extent, origin));

  ir::VarMap values;
  std::vector<ir::Stmt> bodies;
  std::vector<ir::Stmt> stmts = ir::statements_of(loops[0].path()[shared]);
  for (const LoopSite& loop : loops) {
    const Nest own = nest_of(call, loop, shared);
    if (own.size() != first.size()) {
      refuse_merge(call, concat(named(*loops[0]), " and ", named(*loop), " are at different depths of their nests"),
                   "pass loops with as many loops around them; add_unit_loop adds one");
    }
    for (size_t i = 0; i < own.size(); ++i) values.emplace(own[i]->var, merged[i].var);
    require_alike(call, first, own, values);
    bodies.push_back(loop->body);
    stmts[position_at(loop.path(), shared)] = {};
  }
  if (stmts.size() == loops.size() && call.releases().newest() >= 13) {
    call.tvm_refuses("it fails where the merged loop has no other statement beside it",
                     "join the blocks with compute_at or reverse_compute_at");
  }

  LoopHandle result = call.handle(merged.back().var);
  stmts[position_at(loops.back().path(), shared)] =
      ir::substitute(nest(std::move(merged), ir::sequence(bodies)), values);
  call.commit(ir::replace_at(std::span(loops[0].path()).first(shared + 1), ir::sequence(stmts)));
  return result;
}

}  // namespace heddle::schedule
