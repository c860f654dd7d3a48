#include "analysis/lower/edit.h"

#include <algorithm>

#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// Products of extents are taken in 64 bits, and come back to 32 where they are constants that fit.
Expr narrowed(const Expr& count) {
  const std::optional<int64_t> value = count.as_int();
  return value ? Expr(*value) : count;
}

Expr wide(const Expr& value) { return cast(kInt64, value); }

/// Strides that do not number the dimensions are ignored; cache_index makes such buffers.
bool has_strides(const Buffer& buffer) {
  return !buffer->strides.empty() && buffer->strides.size() == buffer->shape.size();
}

bool has_pure_header(const Stmt& stmt) {
  bool pure = true;
  for_each_expr(stmt, [&](const Expr& expr) { pure = pure && is_pure(expr); });
  return pure;
}

}  // namespace

Storage storage_of(const Buffer& buffer) { return parse_storage(buffer->scope).value_or(Storage::Fragment); }

bool is_shared(const Buffer& buffer) { return storage_of(buffer) == Storage::Shared; }

bool is_bound_to(const For& loop, ThreadLevel level) {
  const std::optional<ThreadAxis> axis = thread_axis_of(loop);
  return axis && axis->level == level;
}

bool is_launched(const Stmt& stmt) {
  const auto* loop = stmt.as<For>();
  return loop != nullptr && (is_bound_to(*loop, ThreadLevel::Block) || is_bound_to(*loop, ThreadLevel::Thread));
}

bool does_nothing(const Stmt& stmt) {
  return !stmt.defined() || (stmt.kind() == StmtKind::Seq && stmt.as<Seq>()->stmts.empty());
}

bool reads(const Stmt& stmt, const Buffer& buffer) {
  bool found = false;
  walk_exprs(stmt, mentions_of(buffer), [&](const Expr& expr) {
    found = found || ((expr.is(Op::Load) || expr.is(Op::Pointer)) && expr.buffer() == buffer);
  });
  return found;
}

bool writes(const Stmt& stmt, const Buffer& buffer) {
  return contains(stmt, writes_of(buffer), [&](const Stmt& inner) {
    const auto* store = inner.as<Store>();
    return store != nullptr && store->buffer == buffer;
  });
}

bool reads_or_writes(const Stmt& stmt, const Buffer& buffer) {
  return mentions_of(buffer).may_be_in(stmt) && (writes(stmt, buffer) || reads(stmt, buffer));
}

void for_each_use(const Stmt& stmt, llvm::function_ref<void(const Buffer&)> visit) {
  walk(stmt, [&](const Stmt& inner) {
    if (const auto* store = inner.as<Store>()) visit(store->buffer);
    for_each_expr(inner, [&](const Expr& root) {
      if (root.buffers() == 0) return;
      walk(root, [&](const Expr& expr) {
        if (expr.is(Op::Load) || expr.is(Op::Pointer)) visit(expr.buffer());
      });
    });
  });
}

bool has_barrier(const Stmt& stmt) { return stmt.has(StmtKind::Barrier); }

bool has_launch(const Stmt& stmt) { return stmt.has(LoopKind::Thread) && contains(stmt, is_launched); }

std::unordered_set<Var> let_vars(const Stmt& stmt) {
  std::unordered_set<Var> vars;
  walk(stmt, [&](const Stmt& inner) {
    if (const auto* let = inner.as<Let>()) vars.insert(let->var);
  });
  walk_exprs(stmt, [&](const Expr& expr) {
    if (expr.is(Op::Let)) vars.insert(expr[0].var());
  });
  return vars;
}

std::vector<Var> thread_dependent_vars(const Stmt& nest) {
  std::vector<Var> vars;
  walk_exprs(nest, [&](const Expr& expr) {
    if (expr.is(Op::Let)) vars.push_back(expr[0].var());
  });
  walk(nest, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) vars.push_back(let->var);
    const auto* loop = stmt.as<For>();
    if (loop != nullptr && (is_bound_to(*loop, ThreadLevel::Thread) || !has_pure_header(stmt) ||
                            uses_any(loop->range.min, vars) || uses_any(loop->range.extent, vars))) {
      vars.push_back(loop->var);
    }
  });
  return vars;
}

arith::Facts without_edge_guards(const arith::Facts& facts, std::span<const Var> running) {
  const auto stands_still = [&](const Expr& expr) {
    if (!expr.is(Op::Var) || uses_any(expr, running)) return false;
    const arith::Facts::Bound* bound = facts.find(expr.var());
    return bound == nullptr || !bound->range.extent.defined() || !bound->range.extent.is_int(1);
  };
  std::vector<Expr> guards = facts.conditions();
  if (std::erase_if(guards, [&](const Expr& guard) { return contains(guard, stands_still); }) == 0) return facts;
  arith::Facts fewer;
  for (const arith::Facts::Bound& bound : facts.bounds()) {
    fewer = bound.range.extent.defined() ? fewer.with_range(bound.var, bound.range) : fewer.with_size(bound.var);
  }
  return fewer.assuming(all_of(guards));
}

Stmt redirect(const Stmt& stmt, const Views& views) {
  if (views.empty()) return stmt;
  const auto view_of = [&](const Buffer& buffer) {
    const auto found = views.find(buffer);
    return found == views.end() ? nullptr : &found->second;
  };
  const auto redirect_read = [&](const Expr& expr) {
    const View* view = expr.is(Op::Load) || expr.is(Op::Pointer) ? view_of(expr.buffer()) : nullptr;
    if (view == nullptr) return expr;
    if (expr.is(Op::Pointer)) return pointer_to(view->target, expr.origin());
    return load(view->target, view->indices(expr.operands()), expr.origin());
  };
  return rewrite(stmt, [&](const Stmt& old) -> Stmt {
    Stmt inner = map_exprs(old, [&](const Expr& expr) { return rewrite(expr, redirect_read); });
    if (const auto* store = inner.as<Store>()) {
      if (const View* view = view_of(store->buffer)) {
        return Store{view->target, view->indices(store->indices), store->value, store->origin};
      }
    } else if (const auto* allocate = inner.as<Allocate>()) {
      if (const View* view = view_of(allocate->buffer)) return Allocate{view->target, allocate->body, allocate->origin};
    }
    return inner;
  });
}

View copy_for_each(const For& loop, const Buffer& buffer) {
  BufferInfo info = *buffer;
  info.shape.insert(info.shape.begin(), loop.range.extent);
  if (has_strides(buffer)) {
    info.strides.insert(info.strides.begin(), span_of(buffer));
  } else {
    info.strides.clear();
  }
  return {Buffer(std::move(info)), [copy = loop.var - loop.range.min](std::span<const Expr> indices) {
            std::vector<Expr> longer{copy};
            longer.insert(longer.end(), indices.begin(), indices.end());
            return longer;
          }};
}

std::vector<Expr> strides_of(const Buffer& buffer) {
  if (has_strides(buffer)) return buffer->strides;
  std::vector<Expr> strides(buffer->shape.size(), 1);
  for (size_t dim = strides.size(); dim > 1; --dim) {
    const Expr& inner = strides[dim - 1];
    const Expr& extent = buffer->shape[dim - 1];
    strides[dim - 2] = inner.as_int() && extent.as_int() ? narrowed(wide(extent) * inner) : extent * inner;
  }
  return strides;
}

Expr span_of(const Buffer& buffer) {
  const std::vector<Expr>& shape = buffer->shape;
  if (!has_strides(buffer)) {
    if (shape.size() == 1) return narrowed(shape[0]);
    Expr count = 1;
    for (const Expr& extent : shape) count = count * wide(extent);
    return narrowed(count);
  }
  Expr span = 1;
  for (size_t dim = 0; dim < shape.size(); ++dim) span = span + (wide(shape[dim]) - 1) * buffer->strides[dim];
  // The last row keeps its padding, so that copies laid end to end stay aligned.
  return narrowed(arith::simplify(maximum(span, wide(shape[0]) * buffer->strides[0])));
}

Stmt spill(const Let& let) {
  const Buffer slot(
      {.name = let.var.name(), .type = let.var.type(), .shape = {1}, .scope = "local", .origin = let.origin});
  const std::vector<Expr> first{0};
  const Stmt body = substitute(let.body, {{let.var, load(slot, first, let.origin)}});
  return Allocate{slot, sequence({Store{slot, first, let.value, let.origin}, body}), let.origin};
}

Stmt sink_guard(const Expr& condition, const Stmt& body, StmtTest opens) {
  if (condition.is_true() || does_nothing(body) || body.kind() == StmtKind::Barrier) return body;
  if (opens(body)) {
    const auto* let = body.as<Let>();
    if (let != nullptr && !is_pure(let->value)) return sink_guard(condition, spill(*let), opens);
    bool has_children = false;
    for_each_child(body, [&](const Stmt&) { has_children = true; });
    if (has_children && body.kind() != StmtKind::While && has_pure_header(body)) {
      return map_children(body, [&](const Stmt& child) { return sink_guard(condition, child, opens); });
    }
  }
  return guarded(condition, body, body.origin());
}

Stmt sink_branch(const If& branch, StmtTest opens) {
  return sequence({sink_guard(branch.condition, branch.then_body, opens),
                   sink_guard(logical_not(branch.condition), branch.else_body, opens)});
}

}  // namespace heddle::lower
