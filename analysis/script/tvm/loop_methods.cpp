// The methods of Schedule for loops, reductions and annotations.

#include <array>

#include "analysis/schedule/loop_primitives.h"
#include "analysis/script/tvm/expression.h"
#include "analysis/script/tvm/schedule.h"

namespace heddle::tvm {
namespace {

/// These methods take no block by its name.
void require_handle(const ScheduleCall& in, std::string_view parameter) {
  if (in[parameter].as_string() != nullptr) in.wrong(parameter, in[parameter], "a handle");
}

schedule::BlockOrLoop block_or_loop(const ScheduleCall& in) {
  require_handle(in, "block_or_loop");
  return in.handle("block_or_loop", in["block_or_loop"]);
}

Value annotate(ScheduleCall& in) {
  const schedule::BlockOrLoop target = block_or_loop(in);
  for (const Value item : in.list("ann_val")) {
    if (item.is_none() || item.as_sequence() != nullptr) {
      in.wrong("ann_val", item, "a string, a number, an expression, or a flat list of those");
    }
  }
  schedule::annotate(in.schedule, in.origin, target, in.text("ann_key"), to_attribute(in.vm, in["ann_val"]));
  return {};
}

Value unannotate(ScheduleCall& in) {
  const schedule::BlockOrLoop target = block_or_loop(in);
  schedule::unannotate(in.schedule, in.origin, target, in.text("ann_key"));
  return {};
}

Value storage_align(ScheduleCall& in) {
  const schedule::BlockHandle block = in.block();
  const int64_t buffer = in.integer("buffer_index");
  schedule::storage_align(in.schedule, in.origin, block, buffer,
                          {in.integer("axis"), in.integer("factor"), in.integer("offset")});
  return {};
}

Value add_unit_loop(ScheduleCall& in) {
  return in.result(schedule::add_unit_loop(in.schedule, in.origin, block_or_loop(in)));
}

Value reorder_block_iter_var(ScheduleCall& in) {
  require_handle(in, "block");
  const schedule::BlockHandle block = in.block();
  schedule::reorder_block_iter_var(in.schedule, in.origin, block, in.integers("new_order"));
  return {};
}

constexpr std::array kMethods = std::to_array<Method>({
    {"annotate(block_or_loop, ann_key, ann_val)", annotate},
    {"unannotate(block_or_loop, ann_key)", unannotate},
    {"storage_align(block, buffer_index, axis, factor, offset)", storage_align},
    {"add_unit_loop(block_or_loop)", add_unit_loop},
    {"reorder_block_iter_var(block, new_order)", reorder_block_iter_var},
});

}  // namespace

std::span<const Method> loop_methods() { return kMethods; }

}  // namespace heddle::tvm
