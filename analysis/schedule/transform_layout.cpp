#include <algorithm>

#include "analysis/access/context.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/limit.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/fill_padding.h"
#include "analysis/schedule/layout_primitives.h"
#include "analysis/schedule/relayout.h"

namespace heddle::schedule {
namespace {

using ir::Expr;
using Raises = Refusal::Raises;

std::string shape_text(std::span<const Expr> shape) { return concat("(", join(shape, ", "), ")"); }

void for_each_match(const ir::Stmt& body, ir::Sought sought,
                    llvm::function_ref<void(const ir::Block&, const ir::Match&)> visit) {
  ir::walk(body, sought, [&](const ir::Stmt& stmt) {
    if (const auto* block = stmt.as<ir::Block>()) {
      for (const ir::Match& match : block->matches) visit(*block, match);
    }
  });
}

void require_own_storage(const Call& call, const ir::Buffer& buffer) {
  for_each_match(
      call.function().body, ir::mentions_of(buffer), [&](const ir::Block& /*block*/, const ir::Match& match) {
        if (match.buffer != buffer) return;
        call.refuse(
            {.rule = "not-allocated",
             .message = concat("cannot change the layout of ", named(buffer), ", which is a view of ", match.source),
             .help = concat("change that of ", named(match.source.buffer))});
      });
}

/// Whether the map moves the matched region as a whole, so that the view's dimensions are still the last ones.
bool keeps_view(const IndexMap& map, const ir::Match& match, arith::Facts facts) {
  const size_t rank = match.buffer->shape.size();
  if (map.outputs.size() < rank) return false;
  std::vector<Expr> offsets;
  for (const ir::Range& range : std::span(match.source.ranges).last(rank)) {
    offsets.push_back(ir::Var("offset", range.extent.type()));
    facts = facts.with_range(offsets.back().var(), ir::range_to(range.extent));
  }
  const std::vector<Expr> corner = map(access::source_indices(match, std::vector<Expr>(rank, 0)));
  const std::vector<Expr> element = map(access::source_indices(match, offsets));
  offsets.insert(offsets.begin(), corner.size() - rank, 0);
  for (size_t i = 0; i < corner.size(); ++i) {
    if (!arith::evidently_equal(element[i], corner[i] + offsets[i], facts)) return false;
  }
  return true;
}

void require_views_kept(Call& call, const ir::Buffer& buffer, const IndexMap& map) {
  const ir::Function& function = call.function();
  for_each_match(function.body, ir::mentions_of(buffer), [&](const ir::Block& block, const ir::Match& match) {
    if (match.source.buffer != buffer) return;
    const arith::Facts facts = ranges_at(function, ir::find_block(function.body, block.label));
    if (keeps_view(map, match, with_domains(facts, block))) {
      if (call.releases().newest() < 26) return;
      return call.tvm_refuses(
          concat("since 0.26 it does not move a buffer that has a view, as ", named(match.buffer), " is"),
          "change the layout before the match is made");
    }
    call.refuse({.rule = "index-map",
                 .message = concat("the new layout takes ", match.source, " apart, which ", named(block),
                                   " matches to ", named(match.buffer)),
                 .help = "change the layout before tensorize, or whatever else made the match",
                 .notes = {{"the match is made here", match.buffer->origin}},
                 .raises = Raises::InternalError});
  });
}

/// From the buffer, and from each view of it in `body`, to one that has the separators.
ir::BufferMap separated(const ir::Stmt& body, const ir::Buffer& buffer, const std::vector<int64_t>& separators) {
  ir::BufferMap buffers;
  const auto separate = [&](const ir::Buffer& old) {
    ir::BufferInfo info = *old;
    // A view of a lower rank lies between two separators.
    info.axis_separators =
        old->shape.size() == buffer->shape.size() ? separators : std::vector<int64_t>(separators.size(), 0);
    buffers.emplace(old, ir::Buffer(std::move(info)));
  };
  separate(buffer);
  for_each_match(body, ir::kAnySite, [&](const ir::Block& /*block*/, const ir::Match& match) {
    if (buffers.contains(match.source.buffer)) separate(match.buffer);
  });
  return buffers;
}

/// The block that allocates the buffer, else the root.
BlockSite owner_of(const BlockSite& block, const ir::Buffer& buffer) {
  ir::Path path = block.path();
  for (; path.size() > 1; path.pop_back()) {
    const auto* owner = path.back().as<ir::Block>();
    if (owner != nullptr && owner->allocations.contains(buffer)) break;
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

IndexMap require_inverse(const Call& call, const ir::Buffer& buffer, const Image& image) {
  if (std::optional<IndexMap> inverse = image.inverse()) return std::move(*inverse);
  const std::optional<std::string> unreadable = image.why_unreadable();
  if (!unreadable) throw LimitExceeded("the padding of this layout could not be located");
  call.refuse(
      {.rule = "index-map",
       .message = concat("cannot tell the padding of ", named(buffer), " from its elements, since ", *unreadable),
       .help = "pass assume_injective_transform=True in place of pad_value",
       .raises = Raises::InternalError});
}

/// The constants by which the map divides its parameter at `dimension`. None, if it computes anything else.
std::vector<int64_t> divisors_of(const IndexMap& map, size_t dimension) {
  std::vector<int64_t> divisors;
  for (const Expr& output : map.outputs) {
    if (output.is(ir::Op::Var)) continue;
    if (!output.is(ir::Op::FloorDiv) && !output.is(ir::Op::FloorMod)) return {};
    divisors.push_back(output.operands()[1].as_int().value_or(0));
    if (divisors.back() < 1 || !output.operands()[0].same(map.inputs[dimension])) return {};
  }
  return divisors;
}

/// Whether the region is one element, with an index `c - v` that TVM divides as if `c` were a multiple of the divisor.
/// It does so where the divisors cut the domain of `v` evenly. The other indices are iterators.
bool is_misdivided(const ir::Block& block, const ir::Region& region, const IndexMap& map) {
  const auto is_point = [](const ir::Range& range) { return range.extent.is_int(1); };
  const auto is_computed = [](const ir::Range& range) { return !range.min.is(ir::Op::Var); };
  const std::vector<ir::Range>& ranges = region.ranges;
  if (!std::all_of(ranges.begin(), ranges.end(), is_point)) return false;
  if (std::count_if(ranges.begin(), ranges.end(), is_computed) != 1) return false;
  const auto computed = std::find_if(ranges.begin(), ranges.end(), is_computed);
  const std::vector<int64_t> divisors = divisors_of(map, computed - ranges.begin());
  return std::any_of(block.iters.begin(), block.iters.end(), [&](const ir::BlockIter& iter) {
    const std::optional<int64_t> start = arith::simplify(computed->min + iter.var).as_int();
    const std::optional<int64_t> extent = iter.domain.extent.as_int();
    const auto all_divide = [&](int64_t value) {
      return std::all_of(divisors.begin(), divisors.end(), [&](int64_t divisor) { return value % divisor == 0; });
    };
    return start && extent && iter.domain.min.is_int(0) && all_divide(*extent) && !all_divide(*start);
  });
}

void warn_of_reversed_index(Call& call, const BlockSite& owner, const ir::Buffer& buffer, const IndexMap& map) {
  if (call.releases().newest() < 26) return;
  for (const BlockSite& block : all_blocks_under(owner.path(), ir::mentions_of(buffer))) {
    for (const auto* regions : {&block->reads, &block->writes}) {
      for (const ir::Region& region : *regions) {
        if (region.buffer != buffer || !is_misdivided(*block, region, map)) continue;
        return call.report(Severity::Warning,
                           {.rule = "changes-result",
                            .message = concat("TVM 0.26 divides the falling index of ", region, " wrongly, so ",
                                              named(*block), " would use other elements"),
                            .help = "leave that dimension undivided",
                            .notes = {{concat(named(*block), " is here"), block->origin}}});
      }
    }
  }
}

/// Whether the map computes with an index that has one value. TVM simplifies some of those away, and keeps others.
bool computes_with_unit(const IndexMap& map, const ir::Buffer& buffer) {
  for (size_t dim = 0; dim < map.inputs.size(); ++dim) {
    const auto computes = [&](const Expr& output) {
      return !output.is(ir::Op::Var) && ir::uses(output, map.inputs[dim]);
    };
    if (buffer->shape[dim].is_int(1) && std::any_of(map.outputs.begin(), map.outputs.end(), computes)) return true;
  }
  return false;
}

}  // namespace

void transform_layout(Schedule& schedule, Origin origin, const BlockHandle& handle, const ir::Buffer& buffer,
                      const IndexMap& map, const LayoutOptions& options) {
  Call call(schedule, "transform_layout", origin, handle.function);
  const BlockSite owner = owner_of(call.locate(handle), buffer);
  require_rank(call, map, buffer->shape.size(), named(buffer));
  require_own_storage(call, buffer);
  require_views_kept(call, buffer, map);
  if (options.pad_value) require_pad_value(call, buffer, *options.pad_value);
  if (options.pad_value && options.assume_injective) {
    call.tvm_refuses("it does not look for padding in a map that is assumed to be injective",
                     "leave out either pad_value or assume_injective_transform");
  }

  const Image image(call, map, box_of(buffer->shape), with_domains(ranges_at(call.function(), owner.path()), *owner));
  const bool is_trusted = options.assume_injective || call.releases().within(Releases::until(9));
  check_overlap(call, buffer, image, is_trusted);
  warn_of_reversed_index(call, owner, buffer, map);
  if (computes_with_unit(map, buffer)) call.form_may_differ();
  ir::BufferInfo info = *buffer;
  info.shape = image.shape();
  info.strides.clear();
  if (info.shape.size() != buffer->shape.size()) info.axis_separators.clear();
  const ir::Buffer moved(std::move(info));

  ir::Stmt body = call.function().body;
  const arith::Verdict dense = image.is_dense();
  if (options.pad_value && !dense.proved() && !map.inverse) {
    require_rank(call, *options.pad_value, moved->shape.size(), "the new layout");
    const IndexMap inverse = require_inverse(call, buffer, image);
    body = fill_padding(call, owner, {buffer, moved, map, inverse, image, *options.pad_value});
  } else if (!dense.proved() && !is_trusted && !map.inverse && !image.why_unreadable()) {
    require_no_padding(call, buffer, image, dense);
  }

  const auto relocate = [&](std::span<const Expr> old, const arith::Facts& facts) {
    std::vector<Expr> indices = map(old);
    for (size_t i = 0; i < indices.size(); ++i) {
      const bool has_one_value =
          moved->shape[i].is_int(1) && indices[i].type().is_scalar() && !indices[i].is(ir::Op::Var);
      indices[i] = has_one_value ? ir::int_literal(0, indices[i].type()) : tidy_index(indices[i], facts);
    }
    return indices;
  };
  body = move_accesses(body, access::facts_of(call.function()), buffer, moved, relocate);
  if (map.separators.empty()) return commit_with_buffer(call, std::move(body), buffer, moved);
  const ir::BufferMap buffers = separated(body, moved, map.separators);
  commit_with_buffer(call, ir::replace_buffers(body, buffers), buffer, buffers.at(moved));
}

void set_axis_separator(Schedule& schedule, Origin origin, const BlockHandle& handle, const ir::Buffer& buffer,
                        const std::vector<int64_t>& separators) {
  Call call(schedule, "set_axis_separator", origin, handle.function);
  require_own_storage(call, buffer);
  const ir::BufferMap moved = separated(call.function().body, buffer, separators);
  commit_with_buffer(call, ir::replace_buffers(call.function().body, moved), buffer, moved.at(buffer));
}

}  // namespace heddle::schedule
