#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/layout_primitives.h"
#include "analysis/schedule/pipeline.h"
#include "analysis/schedule/relayout.h"

namespace heddle::schedule {
namespace {

using ir::Expr;

/// The releases in which the padding is added to the extents, and buffers grow where they are.
constexpr Releases kByAmounts = Releases::until(12);

/// Where the script leaves its release open, a 0 shows that it means amounts.
bool pads_by_amounts(Call& call, std::span<const int64_t> padding) {
  const Releases later = call.releases() - kByAmounts;
  if (later.empty()) return true;
  if (later == call.releases() || std::count(padding.begin(), padding.end(), 0) == 0) return false;
  call.report(Severity::Warning,
              {.rule = "not-einsum",
               .message = concat("TVM ", later, " refuses a padding of 0, since it takes multiples and not amounts"),
               .help = "set tvm-version, or pass the multiples that the extents should be rounded up to"});
  return true;
}

void require_padding(const Call& call, const ir::Block& block, std::span<const int64_t> padding, bool by_amounts) {
  const int64_t least = by_amounts ? 0 : 1;
  const auto is_usable = [&](int64_t value) { return value >= least && ir::kInt32.holds(value); };
  if (padding.size() == block.iters.size() && std::all_of(padding.begin(), padding.end(), is_usable)) return;
  call.refuse({.rule = "not-einsum",
               .message = concat("cannot pad ", named(block), " by [", join(padding, ", "), "]: that takes ",
                                 count_of(std::ssize(block.iters), by_amounts ? "amount" : "multiple"), " of at least ",
                                 least, ", one for each iterator"),
               .help = concat("write ", least, " for an iterator that stays as it is")});
}

/// The block's reads and then its writes, each of which is one element, of a buffer of its own.
std::vector<ir::Region> require_einsum(const Call& call, const ir::Block& block) {
  std::vector<ir::Region> operands;
  const auto is_plain = [](const ir::Range& range) {
    return range.extent.is_int(1) && (range.min.is(ir::Op::Var) || range.min.is(ir::Op::Int));
  };
  for (const auto* regions : {&block.reads, &block.writes}) {
    for (const ir::Region& region : *regions) {
      const bool repeats = access::find_region(operands, region.buffer) != nullptr;
      if (repeats || !std::all_of(region.ranges.begin(), region.ranges.end(), is_plain)) {
        call.refuse({.rule = "not-einsum",
                     .message = concat(named(block), " is no einsum: ",
                                       repeats ? concat("it declares ", named(region.buffer), " twice")
                                               : concat("an index of ", region, " is not one iterator or a constant")),
                     .help = repeats ? "write the block as a reduction, whose init stands for the first value"
                                     : concat("call reindex on ", named(region.buffer), " first")});
      }
      operands.push_back(region);
    }
  }
  return operands;
}

/// From each iterator that grows to its new extent.
ir::VarMap padded_extents(const ir::Block& block, std::span<const int64_t> padding, bool by_amounts,
                          const arith::Facts& facts) {
  ir::VarMap extents;
  for (size_t i = 0; i < padding.size(); ++i) {
    const Expr& old = block.iters[i].domain.extent;
    const Expr extent =
        arith::simplify(by_amounts ? old + padding[i] : ir::ceil_div(old, padding[i]) * padding[i], facts);
    if (!arith::evidently_equal(extent, old, facts)) extents[block.iters[i].var] = extent;
  }
  return extents;
}

/// The shape of the region's buffer once the iterators have grown. Empty if none of them indexes it.
std::optional<std::vector<Expr>> padded_shape(const ir::Region& region, const ir::VarMap& extents) {
  std::optional<std::vector<Expr>> shape;
  for (size_t i = 0; i < region.ranges.size(); ++i) {
    const Expr& index = region.ranges[i].min;
    if (!index.is(ir::Op::Var) || !extents.contains(index.var())) continue;
    if (!shape) shape = region.buffer->shape;
    (*shape)[i] = extents.at(index.var());
  }
  return shape;
}

/// Gives the iterators their new extents, and likewise the loops that they are bound to.
ir::Stmt grow(const ir::Stmt& stmt, const ir::Block& block, ir::VarMap extents) {
  for (const ir::BlockIter& iter : block.iters) {
    if (extents.contains(iter.var) && iter.value.is(ir::Op::Var)) extents[iter.value.var()] = extents.at(iter.var);
  }
  return ir::rewrite(stmt, [&](const ir::Stmt& part) -> ir::Stmt {
    if (const auto* loop = part.as<ir::For>(); loop != nullptr && extents.contains(loop->var)) {
      ir::For grown = *loop;
      grown.range.extent = ir::cast(loop->var.type(), extents.at(loop->var));
      return grown;
    }
    if (part.as<ir::Block>() == nullptr || part.as<ir::Block>()->label != block.label) return part;
    ir::Block grown = *part.as<ir::Block>();
    for (ir::BlockIter& iter : grown.iters) {
      if (extents.contains(iter.var)) iter.domain.extent = extents.at(iter.var);
    }
    return grown;
  });
}

/// `value` where `point` is within the old buffer, and `filler` elsewhere in the padded one.
Expr or_padding(const Expr& value, const Expr& filler, std::span<const Expr> point, const ir::Buffer& old,
                const ir::Buffer& padded) {
  Expr inside = ir::bool_literal(true);
  for (size_t i = 0; i < point.size(); ++i) {
    if (!ir::equal(old->shape[i], padded->shape[i])) inside = ir::logical_and(inside, ir::lt(point[i], old->shape[i]));
  }
  return ir::if_then_else(inside, value, ir::cast(old->type, filler));
}

/// Has the block work on padded copies, which are made before the statement of the scope that holds it.
ir::Stmt pad_copies(const Call& call, const Scope& scope, const BlockSite& block, std::span<const ir::Region> operands,
                    const ir::VarMap& extents) {
  std::vector<ir::Stmt> before;
  std::vector<ir::Stmt> after;
  std::vector<ir::Buffer> copies;
  ir::BufferMap replaced;
  for (const ir::Region& region : operands) {
    const ir::Buffer& buffer = region.buffer;
    const auto shape = padded_shape(region, extents);
    if (!shape) continue;
    const ir::Buffer copy = buffer_like(buffer, concat(buffer->name, "_pad"), *shape, call.origin());
    copies.push_back(replaced[buffer] = copy);
    const bool is_output = writes(*block, buffer);
    const Grid grid(copy->name, box_of((is_output ? buffer : copy)->shape), call.origin());
    Expr value = ir::load(is_output ? copy : buffer, grid.point, call.origin());
    if (!is_output) value = or_padding(value, 0, grid.point, buffer, copy);
    (is_output ? after : before)
        .push_back(grid.around(call, ir::Store{is_output ? buffer : copy, grid.point, value, call.origin()}));
  }
  const size_t top = scope.root().depth() + (scope.root()->body.as<ir::Seq>() != nullptr ? 2 : 1);
  const ir::Stmt nest = ir::replace_buffers(grow(block.path()[top], *block, extents), replaced);
  return replace_and_allocate(std::span(block.path()).first(top + 1),
                              ir::sequence({ir::sequence(before), nest, ir::sequence(after)}), scope, copies);
}

/// Has the buffer's producer write the padding as well.
ir::Stmt pad_producer(const Call& call, const ir::Stmt& body, const BlockSite& producer, const ir::Buffer& old,
                      const ir::Buffer& padded, const Expr& filler) {
  require_trivial_binding(call, producer);
  const auto* store = producer->body.as<ir::Store>();
  const auto is_iter = [](const Expr& index) { return index.is(ir::Op::Var); };
  if (store == nullptr || producer->init.defined() ||
      !std::all_of(store->indices.begin(), store->indices.end(), is_iter)) {
    call.refuse({.rule = "not-einsum",
                 .message = concat("cannot pad ", named(*producer), ", which is not one store of ", named(old),
                                   " at its iterators"),
                 .help = concat("put a cache_read of ", named(old), " between the two blocks")});
  }
  ir::VarMap extents;
  for (size_t i = 0; i < store->indices.size(); ++i) {
    if (!ir::equal(old->shape[i], padded->shape[i])) extents[store->indices[i].var()] = padded->shape[i];
  }
  return edit_block(grow(body, *producer, extents), producer->label, [&](ir::Block& block) {
    const Expr value = or_padding(store->value, filler, store->indices, old, padded);
    block.body = ir::Store{store->buffer, store->indices, value, store->origin};
  });
}

/// Grows the buffers themselves, and pads the inputs with the reduction's first value.
ir::Stmt pad_in_place(const Call& call, const Scope& scope, const BlockSite& block,
                      std::span<const ir::Region> operands, const ir::VarMap& extents) {
  require_trivial_binding(call, block);
  const auto* init = block->init.as<ir::Store>();
  ir::Stmt body = grow(call.function().body, *block, extents);
  ir::BufferMap replaced;
  for (const ir::Region& region : operands) {
    const ir::Buffer& buffer = region.buffer;
    const auto shape = padded_shape(region, extents);
    if (!shape) continue;
    if (!scope.root()->allocations.contains(buffer)) {
      call.refuse(
          {.rule = "not-allocated",
           .message = concat("cannot pad ", named(buffer), ", which ", named(*scope.root()), " does not allocate"),
           .help = concat("call ", writes(*block, buffer) ? "cache_write" : "cache_read", " on it first")});
    }
    const ir::Buffer padded = replaced[buffer] = buffer_like(buffer, buffer->name, *shape, buffer->origin);
    for (const BlockSite& producer : scope.earlier_writers(*block, buffer)) {
      body = pad_producer(call, body, producer, buffer, padded, init != nullptr ? init->value : Expr(0));
    }
  }
  return ir::replace_buffers(body, replaced);
}

}  // namespace

void pad_einsum(Schedule& schedule, Origin origin, const BlockHandle& handle, std::span<const int64_t> padding) {
  Call call(schedule, "pad_einsum", origin, handle.function);
  const BlockSite block = call.locate(handle);
  const Scope scope = Scope::around(block, origin);
  require_stage_pipeline(call, scope);
  const bool by_amounts = pads_by_amounts(call, padding);
  require_padding(call, *block, padding, by_amounts);
  const std::vector<ir::Region> operands = require_einsum(call, *block);
  const ir::VarMap extents = padded_extents(*block, padding, by_amounts, ranges_at(call.function(), block.path()));
  call.commit((by_amounts ? pad_in_place : pad_copies)(call, scope, block, operands, extents));
}

}  // namespace heddle::schedule
