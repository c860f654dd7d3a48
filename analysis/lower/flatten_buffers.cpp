#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// A variable offset is part of the address that the caller passes.
Expr offset_of(const Buffer& buffer) {
  return buffer->elem_offset.defined() && !buffer->elem_offset.is(Op::Var) ? buffer->elem_offset : Expr(0);
}

/// The type in which the constants of the buffer's indices can be folded. Symbolic indices are widened later.
Type folding_type(const Buffer& buffer) {
  double constant_part = buffer->type.lanes;
  for (const Expr& extent : buffer->shape) constant_part *= static_cast<double>(extent.as_int().value_or(1));
  const bool fits =
      constant_part <= static_cast<double>(kInt32.max_value()) && kInt32.holds(span_of(buffer).as_int().value_or(0));
  return fits ? kInt32 : kInt64;
}

Expr at_least(Type type, const Expr& index) {
  const Type own = index.type();
  return own.element() == kInt64 ? index : cast((own.bits > 32 ? kInt64 : type).with_lanes(own.lanes), index);
}

/// The lanes of the vector elements at `index`.
Expr lanes_at(const Expr& index, const Buffer& buffer) {
  const int lanes = buffer->type.lanes;
  if (lanes == 1) return index;
  if (index.type().is_scalar()) return ramp(index * lanes, 1, lanes);
  throw not_analyzed(concat(quote(buffer->name), " holds vectors, and is indexed by one"), buffer->origin);
}

}  // namespace

View flat_view(const Buffer& buffer) {
  const Type type = folding_type(buffer);
  const int lanes = buffer->type.lanes;
  Expr size = span_of(buffer) + offset_of(buffer);
  if (lanes > 1) size = cast(size.as_int() ? type : kInt64, size) * lanes;
  Buffer flat({.name = buffer->name,
               .type = buffer->type.element(),
               .shape = {size},
               .scope = buffer->scope,
               .alignment = buffer->alignment,
               .origin = buffer->origin});
  return {std::move(flat), [buffer, type, strides = strides_of(buffer)](std::span<const Expr> indices) {
            Expr sum = offset_of(buffer);
            for (size_t dim = 0; dim < indices.size(); ++dim) sum = sum + at_least(type, indices[dim]) * strides[dim];
            return std::vector<Expr>{lanes_at(sum, buffer)};
          }};
}

Stmt flatten_buffers(const Stmt& nest, const Views& globals, std::span<Overlay> overlays) {
  Views views;
  for_each_use(nest, [&](const Buffer& buffer) {
    if (const auto global = globals.find(buffer); global != globals.end() && !views.contains(buffer))
      views.insert(*global);
  });
  for (Overlay& overlay : overlays) {
    overlay.buffer = views.emplace(overlay.buffer, flat_view(overlay.buffer)).first->second.target;
  }
  walk(nest, [&](const Stmt& stmt) {
    if (const auto* allocate = stmt.as<Allocate>()) views.emplace(allocate->buffer, flat_view(allocate->buffer));
  });
  return redirect(nest, views);
}

}  // namespace heddle::lower
