#include <llvm/ADT/STLExtras.h>

#include "analysis/access/context.h"
#include "analysis/access/regions.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ide/hover_parts.h"
#include "analysis/ide/loops.h"
#include "analysis/ide/markdown.h"
#include "analysis/ide/nest.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/edit.h"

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

std::string_view title_for(std::span<const Finished> ends) {
  const bool is_cut_short = llvm::any_of(ends, [](const Finished& each) { return each.is_cut_short(); });
  return is_cut_short ? "As far as the schedule was followed:" : "In the finished program:";
}

std::string typed_shape(const ir::Buffer& buffer) {
  return code(concat(buffer->type, "[", join(buffer->shape, ", "), "]"));
}

std::string marked_size(const ir::Buffer& buffer) {
  return lower::span_of(buffer).is(ir::Op::Int) ? size_of(buffer) : code(size_of(buffer));
}

std::string describe_placed(const Placed& placed) {
  const ir::Buffer& buffer = placed.buffer;
  return concat(
      code(buffer->name), " is ", typed_shape(buffer), " in ", code(buffer->scope),
      buffer->strides.empty() ? "" : ", with strides " + code(join(buffer->strides, ", ")),
      placed.loop.defined() ? ", inside " + code(placed.loop.name()) : "", ": ", marked_size(buffer),
      placed.kernel_bytes > 0 ? concat(", and ", grouped(placed.kernel_bytes), " with the kernel's copies") : "");
}

void add_placed(List& list, const Finished& finished, const ir::Buffer& buffer) {
  for (const Placed& placed : placed_buffers(finished)) {
    if (is_same_buffer(placed.buffer, buffer)) list.add(describe_placed(placed));
  }
}

std::string describe_access(const Access& access, bool with_block) {
  const bool names_block =
      with_block && !access.blocks.empty() && access.blocks.back().name() != access.warp.buffer->name;
  const std::string by = names_block ? " in block " + code(access.blocks.back().name()) : "";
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
    std::vector<ir::Expr> extents;
    for (const ir::Range& range : access::relax(bound, own, facts).ranges) {
      const ir::Expr extent = arith::simplify(range.extent, facts);
      const ir::Expr& whole = region.buffer->shape.at(extents.size());
      // The loops of a ragged split cover more than their guard lets through.
      const bool is_cut = !predicate_of(block).is_true() && arith::evidently(ir::ge(extent, whole), facts);
      extents.push_back(is_cut ? whole : extent);
    }
    const std::string box = join(extents, " × ", factor_text);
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
    list.add(concat(code(bound.axis.var.name()), ": ", describe_range(bound.range)));
  }
  return list.under("Inferred bounds:");
}

/// Where the buffers that the blocks write end up, and how the blocks' accesses fare. For a block that a later step
/// replaces, `writes` stands in.
std::string outcome_of(const tvm::Thing& thing, const te::Schedule* schedule, std::span<const Finished> ends,
                       std::span<const ir::Region> writes = {}) {
  List list;
  for (const Finished& finished : ends) {
    const ir::Function& function = finished.checked->scheduled;
    const std::vector<ir::Label> labels = blocks_of(function, thing, schedule);
    if (labels.empty()) {
      for (const ir::Region& region : writes) add_placed(list, finished, region.buffer);
      continue;
    }
    for (const ir::Label& label : labels) {
      const ir::Path path = ir::find_block(function.body, label);
      for (const ir::Region& region : path.back().as<ir::Block>()->writes) add_placed(list, finished, region.buffer);
    }
    for (const Access& access : accesses_of(finished)) {
      if (access.is_made_by(labels)) list.add(describe_access(access, false));
    }
  }
  return list.under(title_for(ends));
}

/// What takes the buffer's stores in the end, if a step such as `set_scope` has replaced it; else itself.
ir::Buffer successor_of(const ir::Buffer& buffer, const Finished& finished) {
  const auto find_store = [](const ir::Function& function, llvm::function_ref<bool(const ir::Store&)> test) {
    const ir::Path path = ir::find_path(function.body, [&](const ir::Stmt& stmt) {
      return stmt.as<ir::Store>() != nullptr && test(*stmt.as<ir::Store>());
    });
    return path.empty() ? nullptr : path.back().as<ir::Store>();
  };
  const auto writes_it = [&](const ir::Store& store) { return is_same_buffer(store.buffer, buffer); };
  const ir::Store* first = find_store(finished.checked->unscheduled, writes_it);
  if (first == nullptr || find_store(finished.checked->scheduled, writes_it) != nullptr) return buffer;
  const ir::Store* last =
      find_store(finished.checked->scheduled, [&](const ir::Store& store) { return store.origin == first->origin; });
  return last != nullptr ? last->buffer : buffer;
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
    const ir::Block& block = *path.back().as<ir::Block>();
    return concat("**block** ", code(block.label.name()), nest, outcome_of(thing, schedule, ends, block.writes));
  }
  const te::Stage* stage = stage_of(schedule, thing);
  if (stage == nullptr || stage->is_group()) return "";
  const std::optional<te::StageBounds> bounds = bounds_of(*schedule, *stage);
  if (!bounds) return describe_buffer(stage->op->outputs[0], ends);
  const std::string head = "**stage** " + code(stage->name());
  if (stage->attachment.kind == te::Attachment::Kind::Inline) return head + " · inlined";
  return concat(head, bounds->place == "root" ? " · at the root" : " · in " + code(bounds->place), " · ",
                code(bounds->scope), nest, inferred_bounds(*stage, *bounds), outcome_of(thing, schedule, ends));
}

std::string describe_fate(std::span<const ir::Buffer> buffers, std::span<const Finished> ends) {
  if (buffers.empty()) return "";
  List list;
  for (const Finished& finished : ends) {
    const std::vector<Access> accesses = accesses_of(finished);
    for (const ir::Buffer& written : buffers) {
      const ir::Buffer buffer = successor_of(written, finished);
      add_placed(list, finished, buffer);
      for (const Access& access : accesses) {
        if (is_same_buffer(access.warp.buffer, buffer)) list.add(describe_access(access, true));
      }
    }
  }
  return list.under(title_for(ends));
}

std::string describe_buffer(const ir::Buffer& buffer, std::span<const Finished> ends) {
  const bool is_argument =
      llvm::any_of(ends, [&](const Finished& each) { return has_parameter(each.checked->scheduled, buffer); });
  const std::string fate = describe_fate({&buffer, 1}, ends);
  // What the function allocates is smaller once it is placed, and a tensor has no scope of its own.
  return concat(is_argument ? "**argument** " : "**buffer** ", code(buffer->name), " · ", typed_shape(buffer),
                is_argument || buffer->scope != "global" ? " · " + code(buffer->scope) : "",
                is_argument || fate.empty() ? " · " + marked_size(buffer) : "", fate);
}

std::string describe_element(const File& file, const ir::Expr& load) {
  std::vector<Finished> ends = all_finished(file);
  std::erase_if(ends, [&](const Finished& each) {
    return !has_access(each.checked->scheduled, [&](Origin origin) { return origin == load.origin(); });
  });
  ends.resize(std::min(ends.size(), tvm::Trace::kMaxVisits));
  List list;
  for (const Finished& finished : ends) {
    for (const Access& access : accesses_of(finished)) {
      if (access.warp.origin == load.origin()) list.add(describe_access(access, true));
    }
  }
  const std::string accesses = list.under(title_for(ends));
  return accesses.empty() ? "" : concat("**element** ", code(to_string(load)), accesses);
}

}  // namespace heddle::ide
