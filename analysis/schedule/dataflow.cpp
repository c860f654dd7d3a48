#include "analysis/schedule/dataflow.h"

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/schedule/affine.h"

namespace heddle::schedule {
namespace {

/// Why a block is not of some kind, and what would make it so.
struct Flaw {
  std::string reason;
  std::string help;
};
using MaybeFlaw = std::optional<Flaw>;

/// What to do about a flaw that the `culprit` primitive leaves, if the script has called that.
std::string call_before(const Call& call, std::string_view culprit, std::string otherwise) {
  return call.has_called(culprit) ? concat("call ", call.primitive(), " before ", culprit) : std::move(otherwise);
}

/// What to do about a block that is, or may be, half of a decomposed reduction.
std::string decompose_later(const Call& call, std::string otherwise) {
  return call_before(call, "decompose_reduction", std::move(otherwise));
}

Flaw opaque_iterator(const Call& call, const ir::BlockIter& iter) {
  return {concat("its iterator ", iter.var.name(), " is neither spatial nor reduce"),
          call_before(call, "rolling_buffer", "declare it spatial, if its iterations are independent")};
}

MaybeFlaw rival_writers(const Call& call, const Scope& scope, const ir::Block& block) {
  for (const ir::Region& region : block.writes) {
    const std::vector<BlockSite> writers = scope.writers(region.buffer);
    if (writers.size() < 2) continue;
    return Flaw{concat(named(region.buffer), " is written by ", named(writers)),
                decompose_later(call, "give each of them a buffer of its own")};
  }
  return std::nullopt;
}

MaybeFlaw why_not_complete(const Call& call, const Scope& scope, const ir::Block& block) {
  for (const ir::BlockIter& iter : block.iters) {
    if (iter.kind == ir::IterKind::Spatial) continue;
    if (iter.kind != ir::IterKind::Reduce) return opaque_iterator(call, iter);
    if (block.init.defined()) {
      return Flaw{concat("it reduces over ", iter.var.name()),
                  "keep the reduction as a block, and join the two with compute_at or reverse_compute_at"};
    }
    return Flaw{concat("it reduces over ", iter.var.name(), " and has no init"),
                decompose_later(call, "give it a T.init()")};
  }
  if (auto flaw = rival_writers(call, scope, block)) return flaw;
  for (const ir::Region& region : block.writes) {
    if (!reads(block, region.buffer)) continue;
    return Flaw{concat("it both reads and writes ", named(region.buffer)), "write the result to another buffer"};
  }
  return std::nullopt;
}

MaybeFlaw why_not_reduction(Call& call, const Scope& scope, const BlockSite& block) {
  if (!block->init.defined()) return Flaw{"it has no init", "start the reduction in a T.init() of the block"};
  if (auto reason = why_not_affine(call, block)) return Flaw{std::move(*reason), "bind each iterator to a plain loop"};
  for (const ir::BlockIter& iter : block->iters) {
    if (iter.kind == ir::IterKind::Spatial) continue;
    if (iter.kind != ir::IterKind::Reduce) return opaque_iterator(call, iter);
    for (const ir::Region& region : block->writes) {
      auto uses_iter = [&](const ir::Range& range) { return ir::uses(range.min, iter.var); };
      if (std::none_of(region.ranges.begin(), region.ranges.end(), uses_iter)) continue;
      return Flaw{concat("its reduce iterator ", iter.var.name(), " indexes its output ", region),
                  concat("declare ", iter.var.name(), " spatial")};
    }
  }
  return rival_writers(call, scope, *block);
}

/// The flaw that keeps the block from the kind that it is closer to.
MaybeFlaw why_neither(Call& call, const Scope& scope, const BlockSite& block) {
  MaybeFlaw flaw = why_not_complete(call, scope, *block);
  return flaw && block->init.defined() ? why_not_reduction(call, scope, block) : flaw;
}

void refuse_if(const MaybeFlaw& flaw, const Call& call, const ir::Block& block, std::string rule,
               std::string_view kind) {
  if (!flaw) return;
  call.refuse({.rule = std::move(rule),
               .message = concat(call.primitive(), " needs ", named(block), " to be ", kind, ", but ", flaw->reason),
               .help = flaw->help,
               .notes = {{concat(named(block), " is here"), block.origin}}});
}

constexpr std::string_view kEitherKind = "a complete block or a reduction";

}  // namespace

void require_complete(const Call& call, const Scope& scope, const BlockSite& block) {
  refuse_if(why_not_complete(call, scope, *block), call, *block, "incomplete-block", "a complete block");
}

void require_reduction(Call& call, const Scope& scope, const BlockSite& block) {
  refuse_if(why_not_reduction(call, scope, block), call, *block, "not-reduction", "a reduction");
}

void require_complete_or_reduction(Call& call, const Scope& scope, const BlockSite& block) {
  refuse_if(why_neither(call, scope, block), call, *block, "incomplete-block", kEitherKind);
}

void require_compact_dataflow(Call& call, const LoopSite& loop) {
  // Here TVM looks for rival writers inside each block, and not among the blocks.
  for (const BlockSite& block : blocks_under(loop.path())) {
    refuse_if(why_neither(call, Scope(block), block), call, *block, "incomplete-block", kEitherKind);
  }
}

void require_not_output(const Call& call, const Scope& scope, const ir::Block& block, std::string_view help) {
  const ir::Buffer output = scope.output_of(block);
  if (!output.defined()) return;
  const std::string what = ir::is_parameter(call.function(), output)
                               ? "a parameter of the function"
                               : concat("not allocated by the block around it, ", named(*scope.root()));
  call.refuse({.rule = "output-block",
               .message = concat(call.primitive(), " cannot take away results of ", named(block), ": ", named(output),
                                 " is ", what),
               .help = std::string(help),
               .notes = {{concat(named(output), " is declared here"), output->origin}}});
}

std::optional<BlockSite> require_single_writer(const Call& call, const Scope& scope, const ir::Buffer& buffer) {
  const std::vector<BlockSite> writers = scope.writers(buffer);
  if (writers.size() < 2) return writers.empty() ? std::nullopt : std::optional(writers.front());
  call.refuse({.rule = "multiple-writers",
               .message = concat(call.primitive(), " needs ", named(buffer), " to have one writer, but ",
                                 named(writers), " write it"),
               .help = decompose_later(call, "give each of them a buffer of its own"),
               .notes = notes_at(writers, "writes it")});
}

}  // namespace heddle::schedule
