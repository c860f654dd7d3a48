#include <algorithm>

#include "analysis/access/context.h"
#include "analysis/base/limit.h"
#include "analysis/base/text.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/fill_padding.h"
#include "analysis/schedule/layout_primitives.h"
#include "analysis/schedule/relayout.h"

namespace heddle::schedule {
namespace {

using ir::Expr;
using Raises = Refusal::Raises;

std::string shape_text(std::span<const Expr> shape) { return concat("(", join(shape, ", "), ")"); }

void for_each_match(const Call& call, llvm::function_ref<void(const ir::Block&, const ir::Match&)> visit) {
  ir::walk(call.function().body, [&](const ir::Stmt& stmt) {
    if (const auto* block = stmt.as<ir::Block>()) {
      for (const ir::Match& match : block->matches) visit(*block, match);
    }
  });
}

/// Refuses a buffer that is a view of another. Unless `views_follow`, also one of which there are views.
void require_own_storage(const Call& call, const ir::Buffer& buffer, bool views_follow) {
  for_each_match(call, [&](const ir::Block& block, const ir::Match& match) {
    const bool is_view = match.buffer == buffer;
    if (!is_view && (views_follow || match.source.buffer != buffer)) return;
    call.refuse({.rule = "not-allocated",
                 .message = concat("cannot change the layout of ", named(buffer), ", since ", named(block), " matches ",
                                   named(match.buffer), " to ", match.source),
                 .help = "change the layout before tensorize, or whatever else made the match",
                 .notes = {{"the match is made here", match.buffer->origin}},
                 .raises = is_view ? Raises::ScheduleError : Raises::InternalError});
  });
}

/// The block that allocates the buffer, else the root.
BlockSite owner_of(const BlockSite& block, const ir::Buffer& buffer) {
  ir::Path path = block.path();
  for (; path.size() > 1; path.pop_back()) {
    const auto* owner = path.back().as<ir::Block>();
    if (owner != nullptr && std::count(owner->allocations.begin(), owner->allocations.end(), buffer) > 0) break;
  }
  return BlockSite(std::move(path));
}

void commit_with_buffer(Call& call, ir::Stmt body, const ir::Buffer& from, const ir::Buffer& to) {
  ir::Function after = call.function();
  after.body = std::move(body);
  for (ir::Param& param : after.params) {
    if (param.buffer == from) param.buffer = to;
  }
  call.commit(std::move(after));
}

void require_rank(const Call& call, const IndexMap& map, size_t rank, std::string_view subject) {
  if (map.inputs.size() == rank) return;
  call.refuse({.rule = "index-map",
               .message = concat(map, " has ", count_of(std::ssize(map.inputs), "parameter"), ", but ", subject,
                                 " has ", count_of(static_cast<long long>(rank), "dimension")),
               .help = "give it one parameter for each dimension, or take *indices",
               .raises = Raises::InternalError});
}

void require_pad_value(const Call& call, const ir::Buffer& buffer, const IndexMap& value) {
  if (value.outputs.size() != 1) {
    call.refuse({.rule = "pad-value",
                 .message = concat("pad_value gives ", count_of(std::ssize(value.outputs), "value"), " for an element"),
                 .help = "return one value",
                 .raises = Raises::InternalError});
  }
  const Expr& pad = value.outputs[0];
  if (pad.type() != buffer->type) {
    call.refuse({.rule = "pad-value",
                 .message = concat(named(buffer), " holds ", buffer->type, ", but the pad value is ", pad.type()),
                 .help = concat("write T.", buffer->type, "(", pad, ")")});
  }
  ir::walk(pad, [&](const Expr& part) {
    if (!part.is(ir::Op::Load) || part.buffer() == buffer) return;
    call.refuse({.rule = "pad-value",
                 .message = concat("the pad value of ", named(buffer), " reads another buffer, ", named(part.buffer())),
                 .help = "give a constant, or a function of the new indices"});
  });
}

/// TVM refuses a map that it cannot invert, but takes one that only drops digits, as `i % 2` does.
void check_overlap(Call& call, const ir::Buffer& buffer, const Image& image, bool is_trusted) {
  const std::optional<std::string> unreadable = is_trusted ? std::nullopt : image.why_unreadable();
  const std::optional<arith::Assignment> collision = image.collision();
  if (!collision) {
    if (!unreadable) return;
    return call.tvm_refuses(concat("it cannot invert the map, since ", *unreadable),
                            "pass assume_injective_transform=True");
  }
  Fault fault{.rule = "layout-overlap",
              .message = concat("the new layout of ", named(buffer), " takes ", image.describe(*collision)),
              .help = "give each element a place of its own, unless the two are never needed at the same time",
              .witness = *collision};
  if (!unreadable) return call.report(Severity::Warning, std::move(fault));
  fault.rule = "index-map";
  fault.help = "give each element a place of its own";
  fault.raises = Raises::InternalError;
  call.refuse(std::move(fault));
}

void require_no_padding(Call& call, const ir::Buffer& buffer, const Image& image, const arith::Verdict& dense) {
  if (!dense.refuted()) return call.unproved(concat("the new layout of ", named(buffer), " has no padding"));
  call.refuse({.rule = "pad-value",
               .message = concat("the layout takes ", named(buffer), " from ", shape_text(buffer->shape), " to ",
                                 shape_text(image.shape()), ", which has padding, and there is no pad_value"),
               .help = concat("pass pad_value=T.", buffer->type, "(0), or use factors that divide the extents"),
               .witness = dense.witness});
}

}  // namespace

void transform_layout(Schedule& schedule, Origin origin, const BlockHandle& handle, const ir::Buffer& buffer,
                      const IndexMap& map, const LayoutOptions& options) {
  Call call(schedule, "transform_layout", origin, handle.function);
  const BlockSite owner = owner_of(call.locate(handle), buffer);
  require_rank(call, map, buffer->shape.size(), named(buffer));
  require_own_storage(call, buffer, false);
  if (options.pad_value) require_pad_value(call, buffer, *options.pad_value);
  if (options.pad_value && options.assume_injective) {
    call.tvm_refuses("it does not look for padding in a map that is assumed to be injective",
                     "leave out either pad_value or assume_injective_transform");
  }

  const Image image(call, map, box_of(buffer->shape), with_domains(ranges_at(call.function(), owner.path()), *owner));
  const bool is_trusted = options.assume_injective || call.releases().within(Releases::until(9));
  check_overlap(call, buffer, image, is_trusted);
  ir::BufferInfo info = *buffer;
  info.shape = image.shape();
  info.strides.clear();
  if (!map.separators.empty() || info.shape.size() != buffer->shape.size()) info.axis_separators = map.separators;
  const ir::Buffer moved(std::move(info));

  ir::Stmt body = call.function().body;
  const arith::Verdict dense = image.is_dense();
  if (options.pad_value && !dense.proved() && !map.inverse) {
    require_rank(call, *options.pad_value, moved->shape.size(), "the new layout");
    const std::optional<IndexMap> inverse = image.inverse();
    if (!inverse) throw LimitExceeded("the padding of this layout could not be located");
    body = fill_padding(call, owner, {buffer, moved, map, *inverse, image, *options.pad_value});
  } else if (!dense.proved() && !is_trusted && !map.inverse && !image.why_unreadable()) {
    require_no_padding(call, buffer, image, dense);
  }

  const auto relocate = [&](std::span<const Expr> old, const arith::Facts& facts) {
    std::vector<Expr> indices = map(old);
    for (Expr& index : indices) index = tidy_index(index, facts);
    return indices;
  };
  body = move_accesses(body, access::facts_of(call.function()), buffer, moved, relocate);
  commit_with_buffer(call, std::move(body), buffer, moved);
}

void set_axis_separator(Schedule& schedule, Origin origin, const BlockHandle& handle, const ir::Buffer& buffer,
                        const std::vector<int64_t>& separators) {
  Call call(schedule, "set_axis_separator", origin, handle.function);
  require_own_storage(call, buffer, true);
  ir::BufferMap moved;
  const auto separate = [&](const ir::Buffer& old) {
    ir::BufferInfo info = *old;
    // A view of a lower rank lies between two separators.
    info.axis_separators =
        old->shape.size() == buffer->shape.size() ? separators : std::vector<int64_t>(separators.size(), 0);
    moved.emplace(old, ir::Buffer(std::move(info)));
  };
  separate(buffer);
  for_each_match(call, [&](const ir::Block& /*block*/, const ir::Match& match) {
    if (moved.contains(match.source.buffer)) separate(match.buffer);
  });
  commit_with_buffer(call, ir::replace_buffers(call.function().body, moved), buffer, moved.at(buffer));
}

}  // namespace heddle::schedule
