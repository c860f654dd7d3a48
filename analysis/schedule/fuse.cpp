#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/size.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/primitives.h"
#include "analysis/schedule/renumber.h"

namespace heddle::schedule {
namespace {

void require_directly_inside(const Call& call, const LoopSite& outer, const LoopSite& inner) {
  if (outer->body.same(inner.path().back())) return;
  Fault fault{.rule = "not-nested", .message = concat("cannot fuse ", named(*outer), " with ", named(*inner), ": ")};
  if (outer->var == inner->var) {
    fault.message += "they are the same loop";
    fault.help = "name each loop once";
  } else if (inner.holds(outer)) {
    fault.message += concat(named(*inner), " is the outer one");
    fault.help = "name the loops outermost first, or reorder them before";
  } else if (!outer.holds(inner)) {
    fault.message += "neither is inside the other";
    fault.help = "take the loops from one call of get_loops";
  } else if (const auto* between = outer->body.as<ir::For>()) {
    fault.message += concat(named(*between), " is between them");
    fault.help = "reorder them to be next to each other first";
  } else {
    fault.message += concat(named(*outer), " holds more than ", named(*inner));
    fault.help = concat("fuse before attaching other blocks to ", named(*outer));
  }
  call.refuse(std::move(fault));
}

void require_independent(const Call& call, const ir::For& outer, const ir::For& inner) {
  if (!ir::uses(inner.range.extent, outer.var)) return;
  call.refuse({.rule = "dependent-loop",
               .message = concat("cannot fuse ", named(outer), " with ", named(inner), ", whose extent ",
                                 inner.range.extent, " depends on it"),
               .help = concat("give ", named(inner), " its largest extent, and guard the block with T.where")});
}

}  // namespace

LoopHandle fuse(Schedule& schedule, Origin origin, std::span<const LoopHandle> handles, bool preserve_unit_iters) {
  if (handles.empty()) {
    refuse(origin, {.rule = "not-nested",
                    .message = "fuse is given no loops",
                    .help = "name at least one",
                    .raises = Refusal::Raises::ValueError});
  }
  Call call(schedule, "fuse", origin, handles.front().function);
  std::vector<LoopSite> loops;
  std::vector<ir::Expr> extents;
  std::string name;
  ir::Type type = ir::kInt32;
  for (const LoopHandle& handle : handles) {
    LoopSite loop = call.locate(handle);
    require_plain(call, *loop);
    if (!loops.empty()) require_directly_inside(call, loops.back(), loop);
    for (const LoopSite& outer : loops) require_independent(call, *outer, *loop);
    if (loops.empty() || loop->var.type().bits > type.bits) type = loop->var.type();
    name += concat(loop->var.name(), "_");
    extents.push_back(loop->range.extent);
    loops.push_back(std::move(loop));
  }

  const ir::For fused = new_loop(ir::shortened(name + "fused"), checked_product(call, extents, type), origin);
  auto span_from = [&](size_t first) { return checked_product(call, std::span(extents).subspan(first), type); };
  const bool is_empty = fused.range.extent.is_int(0);
  ir::VarMap values;
  for (size_t i = 0; i < loops.size(); ++i) {
    ir::Expr digit = fused.var;
    if (!is_empty) digit = ir::floor_div(i == 0 ? digit : ir::floor_mod(digit, span_from(i)), span_from(i + 1));
    values.emplace(loops[i]->var, extents[i].is_int(1) ? ir::int_literal(0, type) : digit);
  }
  renumber(call, loops, {fused}, loops.back()->body, values, preserve_unit_iters);
  return call.handle(fused.var);
}

}  // namespace heddle::schedule
