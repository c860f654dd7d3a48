#include "analysis/base/suggest.h"
#include "analysis/base/text.h"
#include "analysis/ir/thread.h"
#include "analysis/ir/thread_names.h"
#include "analysis/schedule/dataflow.h"
#include "analysis/schedule/primitives.h"

namespace heddle::schedule {
namespace {

/// The loop's iterations may run at once: it feeds only spatial iterators, or also reduce ones if `may_reduce`.
void require_independent_iterations(Call& call, const LoopSite& loop, bool may_reduce) {
  require_compact_dataflow(call, loop);
  for (const BlockSite& block : all_blocks_under(loop.path())) {
    for (const ir::BlockIter& iter : block->iters) {
      const bool reduces = iter.kind == ir::IterKind::Reduce;
      if (iter.kind == ir::IterKind::Spatial || (reduces && may_reduce) || !ir::uses(iter.value, loop->var)) continue;
      call.refuse(
          {.rule = reduces ? "parallel-reduction" : "ordered-iterator",
           .message = concat("the iterations of ", named(*loop), " cannot run at once: it feeds the ",
                             reduces ? "reduce" : "ordered", " iterator ", iter.var.name(), " of ", named(*block)),
           .help = reduces ? "choose a spatial loop, bind this one to threadIdx, or make it spatial with rfactor"
                           : "choose a loop that feeds only spatial iterators",
           .notes = notes_at({block}, "is here")});
    }
  }
}

void commit_kind(Call& call, const LoopSite& site, ir::LoopKind kind, std::string_view thread = {}) {
  ir::For loop = *site;
  loop.kind = kind;
  loop.thread = thread;
  call.commit(ir::replace_at(site.path(), std::move(loop)));
}

void run_at_once(Call call, const LoopHandle& handle, ir::LoopKind kind) {
  const LoopSite loop = call.locate(handle);
  require_independent_iterations(call, loop, false);
  commit_kind(call, loop, kind);
}

[[noreturn]] void refuse_axis(const Call& call, std::string_view tag) {
  call.refuse(
      {.rule = "unknown-thread-axis",
       .message = concat("there is no thread axis named ", quote(tag)),
       .help = suggest(tag, ir::kThreadAxes, "the axes are blockIdx, threadIdx and vthread, each with .x, .y or .z"),
       .raises = Refusal::Raises::InternalError});
}

}  // namespace

void bind(Schedule& schedule, Origin origin, const LoopHandle& handle, std::string_view thread_axis) {
  Call call(schedule, "bind", origin, handle.function);
  const LoopSite loop = call.locate(handle);
  const auto axis = ir::parse_thread_axis(thread_axis);
  if (!axis) refuse_axis(call, thread_axis);
  require_independent_iterations(call, loop, axis->level == ir::ThreadLevel::Thread);
  commit_kind(call, loop, ir::LoopKind::Thread, thread_axis);
}

void parallel(Schedule& schedule, Origin origin, const LoopHandle& handle) {
  run_at_once(Call(schedule, "parallel", origin, handle.function), handle, ir::LoopKind::Parallel);
}

void vectorize(Schedule& schedule, Origin origin, const LoopHandle& handle) {
  run_at_once(Call(schedule, "vectorize", origin, handle.function), handle, ir::LoopKind::Vectorized);
}

void unroll(Schedule& schedule, Origin origin, const LoopHandle& handle) {
  Call call(schedule, "unroll", origin, handle.function);
  commit_kind(call, call.locate(handle), ir::LoopKind::Unrolled);
}

}  // namespace heddle::schedule
