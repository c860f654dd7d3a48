#include "analysis/te/views.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/te/refusal.h"

namespace heddle::te {
namespace {

using ir::Expr;

std::vector<Expr> own_strides(const ir::Buffer& buffer) {
  std::vector<Expr> strides = buffer->strides;
  for (size_t dim = strides.size(); dim < buffer->shape.size(); ++dim) {
    strides.push_back(ir::product(std::span(buffer->shape).subspan(dim + 1)));
  }
  return strides;
}

/// The strides of the part of a tensor that its stage holds at a time. Empty if that is no box of its axes.
std::vector<Expr> held_strides(const Nest& writer) {
  if (writer.op.kind != OperationKind::Compute || writer.is_state()) return {};
  std::vector<Expr> strides(writer.op.axes.size());
  Expr stride = ir::int_literal(1, ir::kInt64);
  for (size_t dim = strides.size(); dim-- > 0;) {
    const Axis& axis = writer.op.axes[dim];
    const AxisMarks* marks = writer.stage->marks_of(axis);
    if (marks != nullptr && marks->align_factor > 0) {
      stride = stride + ir::floor_mod(marks->align_offset - stride, marks->align_factor);
    }
    strides[dim] = stride;
    stride = stride * writer.ranges.at(axis.var).extent;
  }
  return strides;
}

}  // namespace

Diagnostics check_views(const Nest& nest, const Tile& tile, const Plan& plan, const ir::BufferMap& buffers,
                        const Signature& signature, const ir::Function& function) {
  Diagnostics doubts;
  for (size_t i = 0; i < tile.regions.size(); ++i) {
    const ir::Buffer& view = tile.intrinsic->buffers[i];
    const ir::Buffer& source = buffers.at(tile.regions[i].buffer);
    const auto mismatch = [&](const std::string& ours, const std::string& theirs, const std::string& declaration) {
      return Diagnostic{
          .rule = "tensorize-mismatch",
          .message = concat(quote(nest.stage->name()), " does not match ", quote(tile.intrinsic->name), ": ",
                            quote(source->name), ours, ", and the intrinsic's ", quote(view->name), theirs),
          .origin = tile.origin,
          .notes = {{"the intrinsic is declared here", tile.intrinsic->origin}},
          .help = concat("bind ", quote(view->name), " to a buffer that is declared with ", declaration)};
    };
    if (view->scope != source->scope) {
      throw Refusal(mismatch(concat(" is in ", quote(source->scope)), concat(" in ", quote(view->scope)),
                             concat("scope=", quote(source->scope))));
    }

    // Only a parameter's offsets are known by now, since other buffers shrink when they are placed.
    const bool is_parameter = ir::is_parameter(function, source);
    const auto is_shifted = [](const ir::Range& range) { return !range.min.is_int(0); };
    const bool has_offset = view->elem_offset.defined() && !view->elem_offset.is_int(0);
    if (!has_offset && is_parameter && llvm::any_of(tile.regions[i].ranges, is_shifted)) {
      throw Refusal(mismatch(" is taken from an offset", " has none", "offset_factor=1"));
    }

    const Nest* writer = plan.writer_of(tile.regions[i].buffer);
    const bool is_whole = is_parameter || writer == nullptr;
    const std::vector<Expr> all = is_whole ? own_strides(source) : held_strides(*writer);
    const std::vector<Expr> declared = own_strides(view);
    if (all.size() < declared.size() || declared.size() != view->shape.size()) continue;
    const std::span<const Expr> real = std::span(all).last(declared.size());
    for (size_t dim = 0; dim < declared.size(); ++dim) {
      if (view->shape[dim].as_int().value_or(1) == 1 || !real[dim].as_int() || !declared[dim].as_int()) continue;
      if (real[dim].as_int() == declared[dim].as_int()) continue;
      Diagnostic found = mismatch(concat(" has the stride ", *real[dim].as_int(), " in the tile's dimension ", dim),
                                  concat(" has ", *declared[dim].as_int()), "that stride, or with a variable for it");
      if (!signature.is_guessed && (is_whole || declared[dim].as_int() < real[dim].as_int())) throw Refusal(found);
      found.severity = Severity::Warning;
      doubts.push_back(std::move(found));
    }
  }
  return doubts;
}

}  // namespace heddle::te
