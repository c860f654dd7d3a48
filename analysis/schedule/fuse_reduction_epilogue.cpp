#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/edit.h"
#include "analysis/schedule/inlining.h"
#include "analysis/schedule/loop_primitives.h"
#include "analysis/schedule/pipeline.h"

namespace heddle::schedule {
namespace {

using ir::Expr;
using ir::Op;

struct Fusion {
  const BlockSite& reduction;
  const BlockSite& epilogue;
  ir::Store update;        ///< The reduction's body.
  ir::Store finish;        ///< The epilogue's body, over the reduction's iterators.
  std::vector<Expr> path;  ///< From the value of `finish` down to its load of the reduction's result.
  ir::VarMap iters;        ///< The reduction's spatial iterators, for the epilogue's in order.
};

[[noreturn]] void refuse_fusion(const Call& call, const Fusion& fusion, std::string_view reason) {
  call.refuse(
      {.rule = "not-epilogue",
       .message = concat("cannot fuse ", named(*fusion.epilogue), " into ", named(*fusion.reduction), ": ", reason),
       .help = "attach the epilogue with reverse_compute_at"});
}

int count_loads(const Expr& expr, const ir::Buffer& buffer) {
  int count = 0;
  ir::walk(expr, [&](const Expr& part) { count += part.is(Op::Load) && part.buffer() == buffer ? 1 : 0; });
  return count;
}

void read_blocks(const Call& call, Fusion& fusion) {
  const auto* update = fusion.reduction->body.as<ir::Store>();
  const auto* finish = fusion.epilogue->body.as<ir::Store>();
  if (!fusion.reduction->init.defined() || update == nullptr) {
    refuse_fusion(call, fusion, concat(named(*fusion.reduction), " is not an init and one store"));
  }
  if (fusion.epilogue->init.defined() || finish == nullptr) {
    refuse_fusion(call, fusion, concat(named(*fusion.epilogue), " is not just one store"));
  }
  std::vector<ir::BlockIter> spatial = fusion.reduction->iters;
  std::erase_if(spatial, [](const ir::BlockIter& iter) { return iter.kind != ir::IterKind::Spatial; });
  if (spatial.size() != fusion.epilogue->iters.size() || finish->indices.size() != update->indices.size()) {
    refuse_fusion(call, fusion, "they differ in their spatial iterators or in the ranks of their outputs");
  }
  for (size_t i = 0; i < spatial.size(); ++i) fusion.iters.emplace(fusion.epilogue->iters[i].var, spatial[i].var);
  fusion.update = *update;
  fusion.finish = *ir::substitute(fusion.epilogue->body, fusion.iters).as<ir::Store>();
}

void find_result(const Call& call, Fusion& fusion) {
  const ir::Buffer& result = fusion.update.buffer;
  if (const int count = count_loads(fusion.finish.value, result); count != 1) {
    refuse_fusion(call, fusion, concat("it must read ", named(result), " once, and does so ", count_of(count, "time")));
  }
  for (Expr at = fusion.finish.value; !fusion.path.emplace_back(at).is(Op::Load) || at.buffer() != result;) {
    if (at.is(Op::Mul) || at.is(Op::Div) || at.is(Op::Mod)) {
      refuse_fusion(call, fusion, concat(at, " scales the result of the reduction"));
    }
    at = Expr(*std::find_if(at.operands().begin(), at.operands().end(),
                            [&](const Expr& operand) { return count_loads(operand, result) > 0; }));
  }
}

/// The epilogue applied to `value`. With `bias_added`, its innermost sum is left out, since the init has it.
Expr apply_epilogue(const Fusion& fusion, Expr value, bool bias_added) {
  for (size_t depth = fusion.path.size() - 1; depth-- > 0;) {
    if (fusion.path[depth].is(Op::Add) && std::exchange(bias_added, false)) continue;
    value = ir::map_operands(fusion.path[depth], [&](const Expr& operand) {
      return operand.same(fusion.path[depth + 1]) ? value : operand;
    });
  }
  return ir::cast(fusion.finish.value.type(), value);
}

Expr zero_like(const Expr& value) { return ir::cast(value.type(), 0); }

/// Why the fused block computes something else than the two did. It is the same only for a bias on a plain sum.
std::optional<std::string> difference(const Scope& scope, const Fusion& fusion) {
  const ir::Buffer& result = fusion.update.buffer;
  const Expr& load = fusion.path.back();
  const auto* init = fusion.reduction->init.as<ir::Store>();
  if (init == nullptr || !ir::equal(init->value, zero_like(load))) return "the reduction now starts from 0";
  if (fusion.path.size() > 2 || (fusion.path.size() == 2 && !fusion.path[0].is(Op::Add))) {
    return concat(fusion.path[0], " is now applied after each term, and not once to the total");
  }
  if (fusion.path.size() == 2 && !fusion.update.value.is(Op::Add)) {
    return "the bias now starts a reduction that is not a sum";
  }
  if (!ir::equal(load.operands(), fusion.update.indices) || !ir::equal(fusion.finish.indices, fusion.update.indices)) {
    return concat("TVM takes both ", load, " and the epilogue's output for the element that the reduction updates");
  }
  std::vector<BlockSite> readers = scope.consumers(*fusion.reduction);
  std::erase_if(readers, [&](const BlockSite& reader) { return reader->label == fusion.epilogue->label; });
  if (!readers.empty()) return concat(named(result), " is no longer written, and is needed by ", named(readers));
  if (scope.output_of(*fusion.reduction).defined())
    return concat("the output ", named(result), " is no longer written");

  for (const BlockSite& producer : scope.producers(*fusion.epilogue)) {
    const size_t shared = common_depth(producer.path(), fusion.reduction.path());
    if (position_at(producer.path(), shared) <= position_at(fusion.reduction.path(), shared)) continue;
    return concat("the epilogue now runs before ", named(*producer), ", which it depends on");
  }
  return std::nullopt;
}

void fuse_into(ir::Block& block, const Fusion& fusion) {
  const ir::Buffer& result = fusion.update.buffer;
  const ir::Buffer& output = fusion.finish.buffer;
  ir::Store init = fusion.finish;
  init.value = apply_epilogue(fusion, zero_like(fusion.path.back()), false);
  ir::Store update = fusion.update;
  update.buffer = output;
  const auto from_output = [&](const Expr& load) { return ir::load(output, load.operands(), load.origin()); };
  update.value = apply_epilogue(fusion, replace_loads(update.value, result, from_output), true);

  std::vector<ir::Region> reads;
  const auto add_reads = [&](const std::vector<ir::Region>& regions) {
    for (const ir::Region& region : regions) {
      if (region.buffer != result)
        access::add_region(reads, ir::substitute(region, fusion.iters), with_domains({}, block));
    }
  };
  add_reads(fusion.epilogue->reads);
  add_reads(block.reads);
  block.reads = std::move(reads);
  block.writes = {ir::point_region(output, update.indices)};
  block.init = std::move(init);
  block.body = std::move(update);
}

}  // namespace

void fuse_reduction_epilogue(Schedule& schedule, Origin origin, const BlockHandle& reduction_handle,
                             const BlockHandle& epilogue_handle) {
  Call call(schedule, "fuse_reduction_epilogue", origin, reduction_handle.function);
  const BlockSite reduction = call.locate(reduction_handle);
  const BlockSite epilogue = call.locate(epilogue_handle);
  const Scope scope = Scope::around(epilogue, origin);
  Fusion fusion{.reduction = reduction, .epilogue = epilogue};
  if (Scope::around(reduction, origin).root()->label != scope.root()->label) {
    refuse_fusion(call, fusion, "they are in different scopes");
  }
  require_stage_pipeline(call, scope);
  read_blocks(call, fusion);
  find_result(call, fusion);
  if (!ir::predicate_of(*epilogue).is_true()) {
    call.tvm_refuses(concat(named(*epilogue), " has the predicate ", epilogue->predicate),
                     "fuse the epilogue before its loops are split");
  }
  if (const std::optional<std::string> reason = difference(scope, fusion)) {
    call.report(Severity::Warning, {.rule = "epilogue-changes-result",
                                    .message = concat("fusing ", named(*epilogue), " changes the result: ", *reason),
                                    .help = "attach the epilogue with reverse_compute_at, which keeps the result"});
  }
  call.commit(
      edit_block(remove_block(call, epilogue), reduction->label, [&](ir::Block& block) { fuse_into(block, fusion); }));
}

}  // namespace heddle::schedule
