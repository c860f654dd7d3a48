#include "analysis/ir/substitute.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"

namespace heddle::ir {
namespace {

/// Replaces variables and buffers in one pass from the top, so that a definition is met before its uses.
class Replacer {
 public:
  enum class Definitions : uint8_t { Keep, Renew };

  Replacer(const VarMap& values, BufferMap buffers, Definitions definitions = Definitions::Keep)
      : values_(values), buffers_(std::move(buffers)), renew_(definitions == Definitions::Renew) {
    for (const auto& replaced : buffers_) buffer_filter_ |= replaced.first.filter();
  }

  Expr operator()(const Expr& expr) const {
    if (keeps(expr)) return expr;
    return rewrite(expr, [&](const Expr& part) {
      if (part.is(Op::Var)) return value_of(part.var());
      if (buffers_.empty() || (!part.is(Op::Load) && !part.is(Op::Pointer))) return part;
      const Buffer& buffer = use(part.buffer());
      if (buffer == part.buffer()) return part;
      return part.is(Op::Load) ? load(buffer, part.operands(), part.origin()) : pointer_to(buffer, part.origin());
    });
  }

  Stmt operator()(const Stmt& stmt) {
    if (only_buffers() && !mentions_of(buffer_filter_).may_be_in(stmt)) return stmt;
    const Stmt head = map_exprs(replace_names(stmt), [&](const Expr& expr) { return (*this)(expr); });
    const auto replace = [&](const Stmt& child) { return (*this)(child); };
    // A buffer that one child defines is not used in the next, so the filter need not follow those.
    return only_buffers() ? map_children(head, mentions_of(buffer_filter_), replace) : map_children(head, replace);
  }

 private:
  bool only_buffers() const { return values_.empty() && !renew_; }

  /// Whether it surely has nothing to replace.
  bool keeps(const Expr& expr) const {
    if (!expr.defined()) return true;
    return !may_meet(expr.buffers(), buffer_filter_) && (expr.variables() == 0 || only_buffers());
  }

  Expr value_of(const Var& var) const {
    if (const auto renewed = renewed_.find(var); renewed != renewed_.end()) return renewed->second;
    const auto found = values_.find(var);
    if (found == values_.end()) return var;
    return found->second.type().is_scalar() && var.type().is_scalar() ? cast(var.type(), found->second) : found->second;
  }

  const Buffer& use(const Buffer& buffer) const {
    const auto found = buffers_.find(buffer);
    return found == buffers_.end() ? buffer : found->second;
  }

  Var define(const Var& var) {
    if (!renew_) return var;
    return (renewed_[var] = var.fresh()).var();
  }

  Buffer define(const Buffer& buffer) {
    if (buffers_.contains(buffer)) return use(buffer);
    const auto is_kept = [&](const Expr& expr) { return keeps(expr); };
    if (!renew_ && llvm::all_of(buffer->shape, is_kept) && llvm::all_of(buffer->strides, is_kept) &&
        keeps(buffer->elem_offset)) {
      return buffer;
    }
    BufferInfo info = *buffer;
    for (Expr& extent : info.shape) extent = (*this)(extent);
    for (Expr& stride : info.strides) stride = (*this)(stride);
    info.elem_offset = (*this)(info.elem_offset);
    const bool unchanged = equal(info.shape, buffer->shape) && equal(info.strides, buffer->strides) &&
                           equal(info.elem_offset, buffer->elem_offset);
    if (unchanged && !renew_) return buffer;
    buffer_filter_ |= buffer.filter();
    return buffers_[buffer] = Buffer(std::move(info));
  }

  /// The variables and buffers that a statement names outside its expressions.
  Stmt replace_names(const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) return with(stmt, &Store::buffer, use(store->buffer));
    if (const auto* allocate = stmt.as<Allocate>()) return with(stmt, &Allocate::buffer, define(allocate->buffer));
    if (const auto* loop = stmt.as<For>()) return with(stmt, &For::var, define(loop->var));
    if (const auto* let = stmt.as<Let>()) return with(stmt, &Let::var, define(let->var));
    const auto* block = stmt.as<Block>();
    if (block == nullptr || (!renew_ && buffers_.empty() && block->allocations.empty() && block->matches.empty())) {
      return stmt;
    }
    Block copy = *block;
    bool changed = renew_;
    const auto set = [&](Buffer& field, Buffer buffer) {
      changed = changed || buffer != field;
      field = std::move(buffer);
    };
    if (renew_) copy.label = Label(copy.label.name());
    for (BlockIter& iter : copy.iters) iter.var = define(iter.var);
    const bool all = !only_buffers();
    for (const Buffer& buffer : block->allocations) {
      if (!all && !may_meet(buffer.declaration_filter(), buffer_filter_)) continue;
      const Buffer defined = define(buffer);
      if (defined == buffer) continue;
      copy.allocations.set(&buffer - block->allocations.begin(), defined);
      changed = true;
    }
    for (Region& region : copy.reads) set(region.buffer, use(region.buffer));
    for (Region& region : copy.writes) set(region.buffer, use(region.buffer));
    for (Match& match : copy.matches) {
      set(match.source.buffer, use(match.source.buffer));
      set(match.buffer, define(match.buffer));
    }
    return changed ? Stmt(std::move(copy)) : stmt;
  }

  template <class Node, class Field>
  static Stmt with(const Stmt& stmt, Field Node::*field, const Field& value) {
    if (stmt.as<Node>()->*field == value) return stmt;
    Node copy = *stmt.as<Node>();
    copy.*field = value;
    return copy;
  }

  const VarMap& values_;
  VarMap renewed_;
  BufferMap buffers_;
  Filter buffer_filter_ = 0;  ///< Of the keys of `buffers_`.
  bool renew_;
};

}  // namespace

Expr substitute(const Expr& expr, const VarMap& values) { return values.empty() ? expr : Replacer(values, {})(expr); }

std::vector<Expr> substitute(std::span<const Expr> exprs, const VarMap& values) {
  std::vector<Expr> result;
  result.reserve(exprs.size());
  for (const Expr& expr : exprs) result.push_back(substitute(expr, values));
  return result;
}

Range substitute(const Range& range, const VarMap& values) {
  return {substitute(range.min, values), substitute(range.extent, values)};
}

Region substitute(const Region& region, const VarMap& values) {
  Region result{.buffer = region.buffer};
  for (const Range& range : region.ranges) result.ranges.push_back(substitute(range, values));
  return result;
}

Stmt substitute(const Stmt& stmt, const VarMap& values) { return values.empty() ? stmt : Replacer(values, {})(stmt); }

Expr replace_buffers(const Expr& expr, const BufferMap& buffers) { return Replacer({}, buffers)(expr); }

Stmt replace_buffers(const Stmt& stmt, const BufferMap& buffers) { return Replacer({}, buffers)(stmt); }

Stmt duplicate(const Stmt& stmt) { return Replacer({}, {}, Replacer::Definitions::Renew)(stmt); }

}  // namespace heddle::ir
