#include "analysis/access/regions.h"

#include <algorithm>

#include "analysis/arith/relax.h"
#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::access {
namespace {

using arith::Facts;
using ir::Expr;
using ir::Op;
using ir::Region;

/// Whether TVM gives up on an index and takes the whole dimension: it has a call, a bitwise operator or a float.
bool is_beyond_inference(const Expr& index) {
  if (index.is(Op::Load)) return false;
  const Op op = index.op();
  if (op == Op::Call || op == Op::IfThenElse || op == Op::BitNot || (op >= Op::BitAnd && op <= Op::ShiftRight))
    return true;
  if (op == Op::Select) return is_beyond_inference(index[1]) || is_beyond_inference(index[2]);
  return index.type().is_float() || std::any_of(index.operands().begin(), index.operands().end(), is_beyond_inference);
}

/// Gathers the regions that the inside of one block uses.
class RegionCollector {
 public:
  explicit RegionCollector(const ir::Block& block)
      : block_(block), local_(block.allocations.begin(), block.allocations.end()) {
    // The outer loops' ranges are not known yet, and those of the iterators are what the regions must not rely on.
    visit(block.init, {});
    visit(block.body, {});
  }

  Regions finish(Accumulators accumulators) {
    if (block_.init.defined() && accumulators == Accumulators::WrittenOnly) {
      std::erase_if(found_.reads,
                    [&](const Region& read) { return find_region(found_.writes, read.buffer) != nullptr; });
    }
    for (const ir::Buffer& buffer : opaque_) {
      for (std::vector<Region>* regions : {&found_.reads, &found_.writes})
        record(*regions, ir::whole_region(buffer), {});
    }
    return std::move(found_);
  }

 private:
  void visit(const ir::Stmt& stmt, const Facts& facts) {
    if (const auto* inner = stmt.as<ir::Block>()) {
      const ir::VarMap bindings = ir::bindings_of(*inner);
      visit(inner->predicate, facts);
      for (const ir::BlockIter& iter : inner->iters) visit(iter.value, facts);
      const Facts inside = assuming(facts, ir::predicate_of(*inner));
      for (const Region& region : inner->reads) record(found_.reads, ir::substitute(region, bindings), inside);
      for (const Region& region : inner->writes) record(found_.writes, ir::substitute(region, bindings), inside);
      return;
    }
    ir::for_each_expr(stmt, [&](const Expr& expr) { visit(expr, facts); });
    if (const auto* store = stmt.as<ir::Store>())
      record(found_.writes, ir::point_region(store->buffer, store->indices), facts);
    if (const auto* allocate = stmt.as<ir::Allocate>()) local_.push_back(allocate->buffer);
    if (const auto* let = stmt.as<ir::Let>()) lets_[let->var] = ir::substitute(let->value, lets_);
    if (const auto* loop = stmt.as<ir::For>()) {
      loops_.push_back(loop->var);
      visit(loop->body, facts.with_range(loop->var, ir::substitute(loop->range, lets_)));
      loops_.pop_back();
    } else if (const auto* branch = stmt.as<ir::If>()) {
      visit(branch->then_body, assuming(facts, branch->condition));
      visit(branch->else_body, assuming(facts, ir::logical_not(branch->condition)));
    } else {
      ir::for_each_child(stmt, [&](const ir::Stmt& child) { visit(child, facts); });
    }
  }

  void visit(const Expr& expr, const Facts& facts) {
    if (!expr.defined()) return;
    if (expr.is(Op::IfThenElse)) {
      visit(expr[0], facts);
      visit(expr[1], assuming(facts, expr[0]));
      visit(expr[2], assuming(facts, ir::logical_not(expr[0])));
      return;
    }
    if (expr.is(Op::Let)) lets_[expr[0].var()] = ir::substitute(expr[1], lets_);
    if (expr.is(Op::Pointer)) opaque_.push_back(expr.buffer());
    if (expr.is(Op::Load)) record(found_.reads, ir::point_region(expr.buffer(), expr.operands()), facts);
    if (visit_access_pointer(expr, facts)) return;
    for (const Expr& operand : expr.operands()) visit(operand, facts);
  }

  /// `tvm_access_ptr(type, data, offset, extent, mask)` says by its mask whether it reads (1) or writes (2).
  bool visit_access_pointer(const Expr& expr, const Facts& facts) {
    if (!expr.is(Op::Call) || expr.name() != "tvm_access_ptr" || expr.operands().size() != 5) return false;
    const int64_t mask = expr[4].as_int().value_or(3);
    if (!expr[1].is(Op::Pointer) || (mask != 1 && mask != 2)) return false;
    record(mask == 1 ? found_.reads : found_.writes, ir::whole_region(expr[1].buffer()), facts);
    return true;
  }

  /// Only what narrows the block's own loops counts, and only by a constant: a region keeps one size.
  Facts assuming(Facts facts, const Expr& condition) const {
    if (loops_.empty() || condition.type() != ir::kBool) return facts;
    for (const Expr& part : ir::conjuncts(arith::simplify(ir::substitute(condition, lets_)))) {
      const std::vector<ir::Var> vars = ir::vars_of(part);
      if (std::all_of(vars.begin(), vars.end(), [&](const ir::Var& var) { return ir::uses_any(var, loops_); })) {
        facts = facts.assuming(part);
      }
    }
    return facts;
  }

  void record(std::vector<Region>& regions, Region region, const Facts& facts) {
    region = ir::substitute(region, lets_);
    for (size_t i = 0; i < region.ranges.size(); ++i) {
      ir::Range& range = region.ranges[i];
      if (is_beyond_inference(range.min)) range = ir::range_to(region.buffer->shape[i]);
      if (range.min.is(Op::Select))
        range = arith::unite({range.min[1], range.extent}, {range.min[2], range.extent}, {});
    }
    region = relax(region, loops_, facts);
    for (size_t i = block_.matches.size(); i-- > 0;) {
      if (block_.matches[i].buffer == region.buffer) region = source_region(block_.matches[i], region);
    }
    if (std::find(local_.begin(), local_.end(), region.buffer) == local_.end()) add_region(regions, region, {});
  }

  const ir::Block& block_;
  std::vector<ir::Buffer> local_;
  std::vector<ir::Buffer> opaque_;
  std::vector<ir::Var> loops_;
  ir::VarMap lets_;
  Regions found_;
};

}  // namespace

Regions infer_regions(const ir::Block& block, Accumulators accumulators) {
  return RegionCollector(block).finish(accumulators);
}

Region relax(const Region& region, std::span<const ir::Var> vars, const Facts& facts) {
  // A variable that only names a value moves with the variables in that value.
  const auto moves = [&](const Expr& part) {
    const Facts::Bound* bound = part.is(Op::Var) ? facts.find(part.var()) : nullptr;
    return ir::uses_any(bound != nullptr && bound->first.same(bound->last) ? bound->first : Expr(), vars) ||
           (part.is(Op::Var) && ir::uses_any(part, vars));
  };
  Region result = region;
  for (size_t i = 0; i < result.ranges.size(); ++i) {
    ir::Range& range = result.ranges[i];
    if (!ir::contains(range.min, moves) && !ir::contains(range.extent, moves)) continue;
    range = arith::relax(range, vars, facts).value_or(ir::range_to(region.buffer->shape[i]));
  }
  return result;
}

void add_region(std::vector<Region>& regions, const Region& region, const Facts& facts) {
  const auto own =
      std::find_if(regions.begin(), regions.end(), [&](const Region& r) { return r.buffer == region.buffer; });
  if (own == regions.end()) {
    regions.push_back(region);
    return;
  }
  for (size_t i = 0; i < region.ranges.size(); ++i) {
    const ir::Range whole = ir::range_to(region.buffer->shape[i]);
    const auto is_whole = [&](const ir::Range& range) {
      return range.min.is_int(0) && ir::equal(range.extent, whole.extent);
    };
    const ir::Range& other = region.ranges[i];
    ir::Range& range = own->ranges[i];
    range = is_whole(range) || is_whole(other) ? whole : arith::unite(range, other, facts);
  }
}

const Region* find_region(std::span<const Region> regions, const ir::Buffer& buffer) {
  const auto found = std::find_if(regions.begin(), regions.end(), [&](const Region& r) { return r.buffer == buffer; });
  return found == regions.end() ? nullptr : &*found;
}

std::vector<Expr> source_indices(const ir::Match& match, std::span<const Expr> indices) {
  const std::vector<ir::Range>& ranges = match.source.ranges;
  const size_t skipped = ranges.size() - indices.size();
  std::vector<Expr> result;
  for (size_t i = 0; i < ranges.size(); ++i) {
    const Expr index = i < skipped ? 0 : indices[i - skipped];
    result.push_back(index.is(Op::Ramp) ? ir::ramp(ranges[i].min + index[0], index[1], index.type().lanes)
                                        : ranges[i].min + index);
  }
  return result;
}

Region source_region(const ir::Match& match, const Region& region) {
  Region result = match.source;
  const size_t skipped = result.ranges.size() - region.ranges.size();
  for (size_t i = 0; i < region.ranges.size(); ++i) {
    ir::Range& range = result.ranges[skipped + i];
    // A matched buffer's shape may be variables that only the match defines.
    if (!ir::equal(region.ranges[i].extent, match.buffer->shape[i])) range.extent = region.ranges[i].extent;
    range.min = range.min + region.ranges[i].min;
  }
  return result;
}

}  // namespace heddle::access
