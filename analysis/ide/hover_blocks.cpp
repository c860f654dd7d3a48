#include <llvm/ADT/STLExtras.h>

#include "analysis/access/context.h"
#include "analysis/access/regions.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ide/hover_parts.h"
#include "analysis/ide/markdown.h"
#include "analysis/ide/nest.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/edit.h"
#include "analysis/rules/nests.h"
#include "analysis/te/bounds.h"

namespace heddle::ide {
namespace {

/// A list under a title, each item once. Empty without items.
class List {
 public:
  void add(std::string item) {
    if (!llvm::is_contained(items_, item)) items_.push_back(std::move(item));
  }
  std::string under(std::string_view title) const {
    return items_.empty() ? "" : concat("\n\n", title, title.empty() ? "- " : "\n- ", join(items_, "\n- "));
  }

 private:
  std::vector<std::string> items_;
};

constexpr std::string_view kAtTheEnd = "In the finished program:";

std::string typed_shape(const ir::Buffer& buffer) {
  return code(concat(buffer->type, "[", join(buffer->shape, ", "), "]"));
}

std::string marked_size(const ir::Buffer& buffer) {
  return lower::span_of(buffer).is(ir::Op::Int) ? size_of(buffer) : code(size_of(buffer));
}

/// The most bytes that a kernel has for the buffer.
int64_t bytes_in_kernels(const Finished& finished, const ir::Buffer& buffer) {
  int64_t most = 0;
  const auto consider = [&](const ir::Buffer& flat) {
    if (is_same_buffer(flat, buffer) && flat->scope == buffer->scope) most = std::max(most, rules::bytes_of(flat));
  };
  for (const lower::Kernel& kernel : finished.kernels()) {
    llvm::for_each(kernel.shared, consider);
    ir::walk(kernel.body, [&](const ir::Stmt& stmt) {
      if (const auto* allocate = stmt.as<ir::Allocate>()) consider(allocate->buffer);
    });
  }
  return most;
}

std::string describe_placed(const Finished& finished, const Placed& placed) {
  const ir::Buffer& buffer = placed.buffer;
  const int64_t in_kernels = bytes_in_kernels(finished, buffer);
  return concat(
      code(buffer->name), " is ", typed_shape(buffer), " in ", code(buffer->scope),
      buffer->strides.empty() ? "" : ", with strides " + code(join(buffer->strides, ", ")),
      placed.loop.defined() ? ", inside " + code(placed.loop.name()) : "", ": ", marked_size(buffer),
      in_kernels > rules::bytes_of(buffer) ? concat(", and ", grouped(in_kernels), " with the kernel's copies") : "");
}

void add_placed(List& list, const Finished& finished, const ir::Buffer& buffer) {
  for (const Placed& placed : placed_buffers(finished)) {
    if (is_same_buffer(placed.buffer, buffer)) list.add(describe_placed(finished, placed));
  }
}

std::string describe_access(const Access& access, bool with_block) {
  const std::string by = with_block && !access.blocks.empty() ? " in " + code(access.blocks.back().name()) : "";
  return concat("a warp ", access.warp.writes ? "writes " : "reads ", code(access.warp.buffer->name), by, ": ",
                access.summary);
}

/// The block's regions, and what they cover as the loops run that hold nothing else.
void add_regions(List& list, const ir::Function& function, const ir::Path& path) {
  const ir::Block& block = *path.back().as<ir::Block>();
  std::vector<ir::Var> own;
  size_t depth = path.size() - 1;
  for (; depth > 0 && path[depth - 1].as<ir::For>() != nullptr; --depth)
    own.push_back(path[depth - 1].as<ir::For>()->var);
  std::string when = "in all";
  for (const ir::Stmt& outer : std::span(path).first(depth)) {
    if (const auto* loop = outer.as<ir::For>()) when = "for each " + code(loop->var.name());
  }
  const arith::Facts facts = access::facts_at(function, path);
  const auto add = [&](std::string_view verb, const ir::Region& region) {
    ir::Region bound = region;
    for (ir::Range& range : bound.ranges) range = ir::substitute(range, bindings_of(block));
    const std::string box = join(access::relax(bound, own, facts).ranges, " × ",
                                 [&](const ir::Range& range) { return arith::simplify(range.extent, facts); });
    list.add(concat(verb, code(to_string(region)),
                    own.empty() || box.empty() ? "" : concat(", within ", code(box), " ", when)));
  };
  for (const ir::Region& region : block.reads) add("reads ", region);
  for (const ir::Region& region : block.writes) add("writes ", region);
}

/// The stage's line in the table of `InferBound`, which leaves out the placeholders.
std::optional<te::StageBounds> bounds_of(const te::Schedule& schedule, const te::Stage& stage) {
  size_t row = 0;
  for (const te::StageId id : schedule.stages()) {
    if (schedule[id].op->is_placeholder()) continue;
    if (&schedule[id] == &stage) return te::infer_bounds(schedule).stages.at(row);
    ++row;
  }
  return {};
}

std::string inferred_bounds(const te::Stage& stage, const te::StageBounds& bounds) {
  List list;
  for (const te::AxisBound& bound : bounds.axes) {
    if (!llvm::is_contained(stage.op->all_axes(), bound.axis)) continue;
    list.add(concat(code(concat(bound.axis.var, ": ", bound.range.extent)),
                    bound.range.min.is_int(0) ? "" : " from " + code(to_string(bound.range.min))));
  }
  return list.under("Inferred bounds:");
}

/// Where the buffers that the blocks write end up, and how the blocks' accesses fare.
std::string outcome_of(const tvm::Thing& thing, const te::Schedule* schedule, std::span<const Finished> ends) {
  List list;
  for (const Finished& finished : ends) {
    const ir::Function& function = finished.checked->scheduled;
    const std::vector<ir::Label> labels = blocks_of(function, thing, schedule);
    if (labels.empty()) continue;
    for (const ir::Label& label : labels) {
      const ir::Path path = ir::find_block(function.body, label);
      for (const ir::Region& region : path.back().as<ir::Block>()->writes) add_placed(list, finished, region.buffer);
    }
    for (const Access& access : accesses_of(finished)) {
      if (access.is_made_by(labels)) list.add(describe_access(access, false));
    }
  }
  return list.under(kAtTheEnd);
}

/// The nest and the regions. Empty if the module has none of the thing's blocks.
std::string describe_nest(const ir::Module& module, const tvm::Thing& thing, const te::Schedule* schedule) {
  for (const ir::Function& function : module.functions) {
    const std::vector<ir::Label> labels = blocks_of(function, thing, schedule);
    if (labels.empty()) continue;
    List regions;
    add_regions(regions, function, ir::find_block(function.body, labels.back()));
    return concat("\n\n", fenced("python", texts_of(nest_of(function, labels))), regions.under(""));
  }
  return "";
}

}  // namespace

std::string describe_block(const ir::Module& module, const tvm::Thing& thing, const te::Schedule* schedule,
                           std::span<const Finished> ends) {
  const std::string nest = describe_nest(module, thing, schedule);
  if (const auto* handle = std::get_if<schedule::BlockHandle>(&thing)) {
    if (nest.empty()) return concat("**block** ", code(handle->label.name()), " · gone at this line");
    const ir::Path path = ir::find_block(module.functions.at(handle->function).body, handle->label);
    return concat("**block** ", code(path.back().as<ir::Block>()->label.name()), nest,
                  outcome_of(thing, schedule, ends));
  }
  const te::Stage* stage = stage_of(schedule, thing);
  if (stage == nullptr || stage->is_group()) return "";
  const std::optional<te::StageBounds> bounds = bounds_of(*schedule, *stage);
  if (!bounds) return describe_buffer(stage->op->outputs[0], ends);
  const std::string head = "**stage** " + code(stage->name());
  if (stage->attachment.kind == te::Attachment::Kind::Inline) return head + " · inlined";
  return concat(head, " · in ", code(bounds->place), " · ", code(bounds->scope), nest, inferred_bounds(*stage, *bounds),
                outcome_of(thing, schedule, ends));
}

std::string describe_buffer(const ir::Buffer& buffer, std::span<const Finished> ends) {
  List list;
  bool is_argument = false;
  for (const Finished& finished : ends) {
    is_argument |= llvm::any_of(finished.checked->scheduled.params, [&](const ir::Param& param) {
      return param.buffer.defined() && is_same_buffer(param.buffer, buffer);
    });
    add_placed(list, finished, buffer);
    for (const Access& access : accesses_of(finished)) {
      if (is_same_buffer(access.warp.buffer, buffer)) list.add(describe_access(access, true));
    }
  }
  // What the function allocates is smaller once it is placed, and a tensor has no scope of its own.
  const bool is_settled = is_argument || list.under("").empty();
  return concat(is_argument ? "**argument** " : "**buffer** ", code(buffer->name), " · ", typed_shape(buffer),
                is_argument || buffer->scope != "global" ? " · " + code(buffer->scope) : "",
                is_settled ? " · " + marked_size(buffer) : "", list.under(kAtTheEnd));
}

std::string describe_element(const File& file, const ir::Expr& load) {
  List list;
  for (const Finished& finished : all_finished(file)) {
    if (!has_access(finished.checked->scheduled, [&](Origin origin) { return origin == load.origin(); })) continue;
    for (const Access& access : accesses_of(finished)) {
      if (access.warp.origin == load.origin()) list.add(describe_access(access, true));
    }
  }
  const std::string accesses = list.under(kAtTheEnd);
  return accesses.empty() ? "" : concat("**element** ", code(to_string(load)), accesses);
}

}  // namespace heddle::ide
