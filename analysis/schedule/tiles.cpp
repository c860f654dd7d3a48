#include "analysis/schedule/tiles.h"

#include <algorithm>

#include "analysis/arith/range_of.h"
#include "analysis/arith/relax.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/affine.h"
#include "analysis/schedule/lineage.h"
#include "analysis/schedule/tile_losses.h"

namespace heddle::schedule {
namespace {

using arith::Straddle;
using ir::Expr;

/// The search for an extent's divisors goes this far from the tile's size.
constexpr int64_t kMaxFactorDistance = 4096;

/// These cannot read a tile's number back from fused loops that were then split evenly.
constexpr Releases kLosesSplitFusedTiles = Releases::since(26);

/// A quotient or remainder in `expr` whose value depends on both sides of the cut, or none. TVM cuts only between such
/// digits.
Expr digit_across(const Expr& expr, const arith::Cut& cut) {
  if (is_digit(expr)) return cut.is_straddled_by(arith::simplify(expr, cut.facts)) ? expr : Expr();
  for (const Expr& operand : expr.operands()) {
    if (Expr found = digit_across(operand, cut); found.defined()) return found;
  }
  return {};
}

/// The sizes next to `tile`, below and above, at which a tile holds whole loops of the fuse.
std::vector<Expr> whole_rows(const Renumbering& fuse, int64_t tile) {
  std::vector<Expr> sizes;
  Expr size = 1;
  for (auto loop = fuse.before.rbegin(); loop != fuse.before.rend(); ++loop) {
    size = size * loop->range.extent;
    if (!size.as_int()) break;
    if (*size.as_int() < tile) sizes.clear();
    if (*size.as_int() != tile && *size.as_int() > 1) sizes.push_back(size);
    if (*size.as_int() > tile) break;
  }
  return sizes;
}

/// The divisors of `extent` next to `tile`, below and above.
std::vector<Expr> nearest_divisors(int64_t extent, int64_t tile) {
  std::vector<Expr> sizes;
  for (const int64_t direction : {-1, 1}) {
    for (int64_t size = tile + direction; size > 1 && std::abs(size - tile) < kMaxFactorDistance; size += direction) {
      if (extent % size != 0) continue;
      sizes.emplace_back(size);
      break;
    }
  }
  return sizes;
}

/// What to do in place of the split, so that both Heddle and TVM can divide.
std::string advice(const Lineage& lineage, const Renumbering& split, const arith::Cut& cut) {
  const ir::For& whole = split.before[0];
  Expr tile = 1;
  bool is_inside = false;
  for (const ir::For& loop : split.after) {
    const Expr parts = lineage.descendants(loop.var);
    if (ir::uses_any(parts, cut.inner) || !ir::uses_any(parts, cut.outer)) {
      is_inside = true;
      tile = tile * loop.range.extent;
    } else if (is_inside) {
      return concat("reorder the loops that come from ", named(whole), ", so that its last parts are the inner ones");
    }
  }
  if (!tile.as_int()) return concat("give the inner parts of ", named(whole), " constant extents");
  const Renumbering* fuse = lineage.fuse_of(whole.var);
  const std::optional<int64_t> extent = whole.range.extent.as_int();
  if (fuse == nullptr && extent && *extent % *tile.as_int() == 0) {
    return concat("split ", named(whole), " by ", tile, " first, and then split its outer part of ",
                  *extent / *tile.as_int(), " iterations");
  }
  std::vector<Expr> sizes;
  if (fuse != nullptr) sizes = whole_rows(*fuse, *tile.as_int());
  if (fuse == nullptr && extent) sizes = nearest_divisors(*extent, *tile.as_int());

  const std::string factors =
      sizes.empty() ? "" : concat("split ", named(whole), " by ", join(sizes, " or "), " in place of ", tile, ", or ");
  if (fuse != nullptr) return concat(factors, "split the loops without fusing them");
  const std::string padded =
      extent ? concat(ir::ceil_div(whole.range.extent, tile) * tile) : concat("a multiple of ", tile);
  return concat(factors, "pad its extent from ", whole.range.extent, " to ", padded, " before the split");
}

/// For a guard `outer * tile + inner < extent` that no split of the block's own made.
std::string ragged_advice(const Expr& guard, const arith::Cut& cut) {
  const std::optional<ir::Range> tile =
      guard.is(ir::Op::Lt) ? arith::relax(guard[0], cut.inner, cut.facts) : std::nullopt;
  if (!tile || tile->extent.as_int() < 2 || !guard[1].as_int()) return "pad the extents, so that every tile is whole";
  const std::vector<Expr> sizes = nearest_divisors(*guard[1].as_int(), *tile->extent.as_int());
  return concat(
      sizes.empty() ? "" : concat("use tiles of ", join(sizes, " or "), " in place of ", tile->extent, ", or "),
      "pad the extent from ", guard[1], " to ", ir::ceil_div(guard[1], tile->extent) * tile->extent);
}

std::string what_straddles(const Straddle& straddle, const ir::Block& block) {
  if (straddle.kind == Straddle::Kind::Predicate) {
    return concat("its predicate ", straddle.culprit, " leaves some tiles incomplete");
  }
  const std::string binding = concat("its binding ", block.iters[straddle.index].var.name(), " = ", straddle.culprit);
  if (straddle.kind == Straddle::Kind::Shape) return binding + " does not cover the same box in every tile";
  return concat(binding, " spans ", straddle.extent,
                " values in a tile, and the tiles do not start at multiples of that");
}

/// An inner loop of the culprit whose extent is not the same in all tiles, as where a copy is cut to a ragged tile.
struct UnevenLoop {
  Expr extent;
  std::string clause;
  arith::Assignment witness;
};

std::optional<UnevenLoop> uneven_loop(const Call& call, const Expr& culprit, const arith::Cut& cut) {
  for (const ir::Var& loop : cut.inner) {
    const Expr extent = arith::range_of(loop, cut.facts).extent;
    if (!ir::uses(culprit, loop) || !ir::uses_any(extent, cut.outer)) continue;
    Expr first = extent;
    for (auto outer = cut.outer.rbegin(); outer != cut.outer.rend(); ++outer) {
      first = ir::substitute(first, {{*outer, arith::range_of(*outer, cut.facts).min}});
    }
    first = arith::simplify(first, cut.facts);
    arith::Verdict is_even = call.prover().prove(ir::eq(extent, first), cut.facts);
    if (is_even.proved()) continue;
    std::erase_if(is_even.witness, [&](const auto& entry) { return ir::uses_any(entry.first, cut.inner); });
    return UnevenLoop{extent,
                      concat("its loop ", quote(loop.name()), " has ", extent, " iterations, so not every tile has ",
                             first, " as the first does"),
                      std::move(is_even.witness)};
  }
  return std::nullopt;
}

[[noreturn]] void refuse_straddle(const Call& call, const ir::Block& block, const arith::Cut& cut, Straddle straddle) {
  std::string clause = what_straddles(straddle, block);
  std::optional<UnevenLoop> uneven;
  if (straddle.kind == Straddle::Kind::Shape) uneven = uneven_loop(call, straddle.culprit, cut);
  if (uneven) {
    clause = std::move(uneven->clause);
    straddle.culprit = uneven->extent;
    straddle.witness = std::move(uneven->witness);
  }
  Fault fault{
      .rule = "subspace-not-divisible",
      .message = concat("cannot cut ", named(block), " into tiles at ", quote(cut.inner.at(0).name()), ": ", clause),
      .witness = std::move(straddle.witness)};
  const Lineage lineage(call, block.label);
  const Renumbering* split = lineage.split_behind(straddle.culprit, cut);
  if (split == nullptr || ir::uses_any(split->before[0].range.extent, cut.outer)) {
    // The block came under the tiles of another, and is cut short with them.
    const bool is_cut_short = uneven || straddle.kind == Straddle::Kind::Predicate;
    if (const Renumbering* above = is_cut_short ? lineage.ragged_split_above(straddle.culprit, cut) : nullptr) {
      split = above;
      fault.notes.push_back(
          {concat(named(block), " is cut to the tiles here"), ir::predicate_of(block).origin().or_else(block.origin)});
    }
  }
  if (split != nullptr) {
    const auto extents = [](std::span<const ir::For> loops) {
      return join(loops, " * ", [](const ir::For& loop) { return loop.range.extent; });
    };
    const ir::For& whole = split->before[0];
    if (const Renumbering* fuse = lineage.fuse_of(whole.var)) {
      fault.notes.push_back({concat(named(whole), " is fused here from ", extents(fuse->before)), fuse->step->origin});
    }
    fault.notes.push_back(
        {concat(named(whole), ", of ", whole.range.extent, " iterations, is split here into ", extents(split->after)),
         split->step->origin});
    fault.help = advice(lineage, *split, cut);
  } else if (straddle.kind == Straddle::Kind::Predicate) {
    // The block got its guard where it was attached under a tile that does not divide.
    const Origin guard = block.predicate.origin().or_else(block.origin);
    fault.notes.push_back({concat(named(block), " gets its predicate here"), guard});
    fault.help = ragged_advice(straddle.culprit, cut);
  } else {
    fault.notes.push_back({concat(named(block), " comes from here"), block.origin});
  }
  if (fault.help.empty())
    fault.help = concat("make the tiles divide the extents, by other factors or by padding, or ", call.primitive(),
                        " at a loop further out");
  call.refuse(std::move(fault));
}

/// Where TVM is told to preserve the loops of extent 1, it reads them as digits like any other, and trips over some.
std::string trouble_with_units(const BlockSite& block, const arith::Cut& cut) {
  if (const std::optional<std::string> unread = why_guard_is_unread(block)) return "it cannot read " + *unread;
  for (const Expr& condition : ir::conjuncts(ir::predicate_of(*block))) {
    if (!cut.is_straddled_by(condition) || !is_in_bindings(condition, *block, cut)) continue;
    if (arith::evidently(condition, cut.facts)) continue;
    return concat("the condition ", condition, " uses loops on both sides of the cut");
  }
  for (const ir::BlockIter& iter : block->iters) {
    for (const ir::Var& inner : cut.inner) {
      const auto is_lower = [&](const ir::Var& outer) {
        return 0 < stride_of(iter.value, outer) && stride_of(iter.value, outer) < stride_of(iter.value, inner);
      };
      if (std::none_of(cut.outer.begin(), cut.outer.end(), is_lower)) continue;
      return concat("in ", iter.value, " the inner loop ", quote(inner.name()),
                    " has a greater stride than an outer one");
    }
  }
  return {};
}

/// Warns if TVM cannot find the division, for the `reason` that is known or for another. Gives whether it can.
bool compare_with_tvm(Call& call, const ir::Block& block, const arith::Cut& cut, std::string reason) {
  const Lineage lineage(call, block.label);
  const auto straddles = [&](const ir::BlockIter& iter) { return cut.is_straddled_by(iter.value); };
  if (const Renumbering* split = lineage.split_of_fused_tiles(cut);
      split != nullptr && kLosesSplitFusedTiles.contains(call.releases().newest()) &&
      ir::predicate_of(block).is_true() && std::any_of(block.iters.begin(), block.iters.end(), straddles)) {
    call.tvm_refuses(concat("it cannot find the tiles once ", named(split->before[0]), " has been split"),
                     concat("call ", call.primitive(), " before fusing and splitting the outer loops"));
    return false;
  }
  if (block.iters.empty() && !ir::predicate_of(block).is_true()) {
    reason = concat(named(block), " has a predicate and no iterators");
  }
  Expr culprit = ir::predicate_of(block);
  for (const Expr& binding : lineage.bindings()) {
    const Expr digit = digit_across(binding, cut);
    if (!digit.defined()) continue;
    reason = concat("it cannot divide ", digit, " between the outer and the inner loops");
    culprit = digit;
    break;
  }
  if (reason.empty()) return true;
  const Renumbering* split = lineage.split_behind(culprit, cut);
  const std::string help = split != nullptr ? advice(lineage, *split, cut) : "";
  call.tvm_refuses(reason, help.empty() ? "bind each iterator to loops of its own, as split makes them" : help);
  return false;
}

/// Gives each side its conditions with their loops of extent 1, unless one of those takes a condition across the cut.
void keep_as_written(const Expr& predicate, const arith::Cut& cut, arith::Division& division) {
  std::vector<Expr> outer;
  std::vector<Expr> inner;
  for (const Expr& condition : ir::conjuncts(predicate)) {
    if (cut.is_straddled_by(condition)) return;
    (ir::uses_any(condition, cut.inner) ? inner : outer).push_back(condition);
  }
  division.outer_predicate = ir::all_of(outer);
  division.inner_predicate = ir::all_of(inner);
}

}  // namespace

arith::Cut cut_at(const Call& call, const BlockSite& block, size_t depth) {
  arith::Cut cut{.facts = ranges_at(call.function(), block.path())};
  for (const LoopSite& loop : loops_around(block)) (loop.depth() < depth ? cut.outer : cut.inner).push_back(loop->var);
  return cut;
}

arith::Division divide_bindings(Call& call, const BlockSite& block, size_t depth, bool preserve_unit_iters) {
  const arith::Cut cut = cut_at(call, block, depth);
  std::vector<arith::Index> indices;
  for (const ir::BlockIter& iter : block->iters) {
    indices.push_back({preserve_unit_iters ? iter.value : without_units(iter.value, cut), iter.domain});
  }
  const Expr predicate = kept_predicate(*block, cut);

  const auto unit_vars = preserve_unit_iters ? arith::UnitVars::Keep : arith::UnitVars::Replace;
  auto outcome = arith::divide_subspace(indices, without_units(predicate, cut), cut, unit_vars, call.prover());
  const auto* found = std::get_if<arith::Division>(&outcome);
  std::optional<arith::Division> division;
  if (ir::predicate_of(*block).is_true() && (found == nullptr || !found->irregularity.empty())) {
    division = arith::divide_trivially(indices, cut);
  }
  // TVM goes through with bindings that overlap, whatever else is out of the ordinary.
  const bool overlaps = found != nullptr && check_overlaps(call, *block, cut);
  if (!division) {
    if (found == nullptr) refuse_straddle(call, *block, cut, std::get<Straddle>(std::move(outcome)));
    std::string reason = found->irregularity;
    if (reason.empty() && preserve_unit_iters) reason = trouble_with_units(block, cut);
    if (!overlaps && compare_with_tvm(call, *block, cut, std::move(reason))) {
      check_predicate(call, *block, cut, preserve_unit_iters);
    }
    division = *found;
    if (preserve_unit_iters) keep_as_written(predicate, cut, *division);
  }
  check_offsets(call, *block, *division);
  return *division;
}

}  // namespace heddle::schedule
