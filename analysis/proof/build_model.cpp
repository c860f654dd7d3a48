#include <algorithm>
#include <array>

#include "analysis/access/context.h"
#include "analysis/access/fragments.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/thread.h"
#include "analysis/ir/visit.h"
#include "analysis/proof/reader.h"

namespace heddle::proof {
namespace {

using ir::Expr;
using ir::Op;
using ir::Stmt;
using ir::Storage;

std::optional<size_t> slot_of(const ir::For& loop) {
  const std::optional<ir::ThreadAxis> axis = ir::thread_axis_of(loop);
  if (!axis || axis->level == ir::ThreadLevel::Virtual) return std::nullopt;
  return axis->dimension + (axis->level == ir::ThreadLevel::Thread ? kLaneSlot : 0);
}

/// Virtual threads around real ones are a part of their kernel.
bool starts_launch(const ir::For& loop, const Stmt& nest) {
  return ir::thread_axis_of(loop) && ir::contains(nest, [](const Stmt& stmt) {
           return stmt.as<ir::For>() != nullptr && slot_of(*stmt.as<ir::For>());
         });
}

/// `if c: B[i] = x` with `else: B[i] = y` as one store, and so for several. None for another kind of branch.
Stmt as_stores(const ir::If& branch) {
  if (!branch.else_body.defined()) return {};
  const std::vector<Stmt> then = ir::statements_of(branch.then_body);
  const std::vector<Stmt> otherwise = ir::statements_of(branch.else_body);
  const ir::Var condition("condition", branch.condition.type());
  std::vector<Stmt> stores;
  for (size_t i = 0; i < then.size() && then.size() == otherwise.size(); ++i) {
    const auto* a = then[i].as<ir::Store>();
    const auto* b = otherwise[i].as<ir::Store>();
    if (a == nullptr || b == nullptr || a->buffer != b->buffer || !ir::equal(a->indices, b->indices)) return {};
    stores.emplace_back(ir::Store{a->buffer, a->indices, ir::if_then_else(condition, a->value, b->value), a->origin});
  }
  return stores.empty() ? Stmt() : ir::Let{condition, branch.condition, ir::sequence(stores), branch.origin};
}

/// Whether constant strides give two elements one address.
bool overlaps_itself(const ir::Buffer& buffer) {
  std::vector<std::pair<int64_t, int64_t>> dimensions;
  for (size_t i = 0; i < buffer->strides.size() && i < buffer->shape.size(); ++i) {
    const std::optional<int64_t> stride = buffer->strides[i].as_int();
    if (stride && !buffer->shape[i].is_int(1))
      dimensions.emplace_back(std::abs(std::max(*stride, -INT64_MAX)),
                              std::max<int64_t>(buffer->shape[i].as_int().value_or(2), 0));
  }
  std::sort(dimensions.begin(), dimensions.end());
  arith::Interval span = arith::Interval::point(0);
  for (const auto& [stride, extent] : dimensions) {
    if (stride <= span.hi) return true;
    span = span + arith::Interval::point(stride) * arith::Interval::point(extent - 1);
  }
  return false;
}

class Builder : Reader {
 public:
  Builder(Threads threads, Model& model) : Reader(model), threads_(threads), fragments_(model.function.body) {}

  void build() {
    for (const ir::Param& param : model_.function.params) {
      if (param.buffer.defined()) homes_[param.buffer];
    }
    visit(model_.function.body,
          {.site = {.guard = ir::bool_literal(true), .ranges = model_.facts, .facts = model_.facts}});
    share_reduced_copies();
  }

 private:
  void visit(const Stmt& stmt, const Context& context) {
    if (!stmt.defined() || context.site.guard.is_false()) return;
    if (const auto* loop = stmt.as<ir::For>()) return visit(*loop, stmt, context);
    if (const auto* block = stmt.as<ir::Block>()) return visit(*block, context);
    if (const auto* store = stmt.as<ir::Store>()) return visit(*store, context);
    if (const auto* branch = stmt.as<ir::If>()) return visit(*branch, context);
    if (const auto* seq = stmt.as<ir::Seq>()) return visit(*seq, context);
    if (stmt.as<ir::While>() != nullptr) throw Unmodelled("a while loop", stmt.origin());
    if (const auto* let = stmt.as<ir::Let>()) {
      lets_[let->var] = read(let->value, context);
      ++number_;
    } else if (const auto* allocate = stmt.as<ir::Allocate>()) {
      homes_[allocate->buffer] = {context.site.loops.size(), context.entered};
    } else if (const auto* call = stmt.as<ir::Evaluate>(); call != nullptr && !assumption_of(stmt).defined()) {
      read(call->value, context);
    } else if (stmt.as<ir::Barrier>() != nullptr && context.site.launch != nullptr) {
      add_barrier(context.site, *stmt.as<ir::Barrier>());
    }
    ir::for_each_child(stmt, [&](const Stmt& child) { visit(child, context); });
  }

  void add_barrier(Site site, const ir::Barrier& barrier) {
    const auto varies = [&](const Loop* loop) {
      return ir::contains(
                 loop->range.extent,
                 [&](const Expr& part) { return part.is(Op::Var) && model_.facts.find(part.var()) == nullptr; }) ||
             arith::bounds_of(loop->range.extent, model_.facts).lo < 0;
    };
    site.number = number_++;
    if (site.guard.is_true() && site.exact && barrier.scope != "warp" &&
        std::none_of(site.loops.begin(), site.loops.end(), varies)) {
      model_.barriers.push_back(std::move(site));
    } else {
      model_.launches.back().may_synchronize = true;
    }
  }

  static Expr assumption_of(const Stmt& stmt) {
    if (const auto* check = stmt.as<ir::Assert>()) return check->condition;
    return access::assumed_by(stmt);
  }

  void visit(const ir::Seq& seq, Context context) {
    for (const Stmt& stmt : seq.stmts) {
      visit(stmt, context);
      const Expr assumed = assumption_of(stmt);
      if (!assumed.defined() || !ir::is_pure(assumed)) continue;
      const Expr condition = read(assumed, context);
      if (!context.site.guard.is_true() || !context.site.exact || !context.site.loops.empty() ||
          context.site.launch != nullptr || is_data(condition))
        continue;
      // It holds wherever the function comes to an end.
      model_.facts = model_.facts.assuming(condition);
      context.site.ranges = context.site.ranges.assuming(condition);
      context.site.facts = context.site.facts.assuming(condition);
    }
  }

  void visit(const ir::If& branch, const Context& context) {
    if (const Stmt store = as_stores(branch); store.defined()) return visit(store, context);
    const Expr condition = read(branch.condition, context);
    ++number_;
    visit(branch.then_body, under(condition, context));
    if (branch.else_body.defined()) visit(branch.else_body, under(ir::logical_not(condition), context));
  }

  void visit(const ir::For& loop, const Stmt& stmt, Context context) {
    const ir::Range written{read(loop.range.min, context), read(loop.range.extent, context)};
    if (is_data(written.min) || is_data(written.extent)) throw Unmodelled("a loop whose range is data", loop.origin);
    const std::optional<size_t> slot = threads_ != Threads::Serial ? slot_of(loop) : std::nullopt;
    if (context.site.launch == nullptr && threads_ != Threads::Serial && starts_launch(loop, stmt))
      launch(stmt, context.site);
    const ir::Range range = arith::simplify(ir::substitute(written, bindings_), context.site.ranges);
    const auto outer = std::find_if(context.virtual_axes.begin(), context.virtual_axes.end(),
                                    [&](const auto& axis) { return axis.first == loop.thread; });
    Expr value = range.min;
    if (slot) {
      value = enter_axis(loop, *slot, range, context);
    } else if (outer != context.virtual_axes.end() && !range.extent.is_int(1)) {
      value = outer->second + range.min;
      narrow(context.site, ir::lt(outer->second, range.extent));
    } else if (!range.extent.is_int(1)) {
      value = enter_loop(loop, range, context.site);
      if (threads_ != Threads::Serial && loop.thread.starts_with("vthread."))
        context.virtual_axes.emplace_back(loop.thread, value - range.min);
    }
    bind(loop.var, written, value);
    context.turning.push_back(loop.var);
    if (range.extent.as_int().value_or(1) > 0) visit(loop.body, context);
  }

  Expr enter_loop(const ir::For& loop, const ir::Range& range, Site& site) {
    using enum Loop::Kind;
    Loop::Kind kind = loop.kind == ir::LoopKind::Parallel ? Parallel : Serial;
    if (loop.kind == ir::LoopKind::Vectorized) kind = Vector;
    if (loop.kind == ir::LoopKind::Thread && threads_ != Threads::Serial) kind = Virtual;
    // Threads keep step by the number of their trips, wherever each starts.
    const bool counts_trips = site.launch != nullptr && !range.min.is(Op::Int);
    const ir::Var var = counts_trips ? loop.var.fresh() : loop.var;
    site.loops.push_back(&model_.loops.emplace_back(Loop{
        var, counts_trips ? ir::range_to(range.extent) : range, kind, kAxisSlots + site.loops.size(), {loop.var}}));
    widen(site, *site.loops.back());
    return counts_trips ? var + range.min : Expr(var);
  }

  Expr enter_axis(const ir::For& loop, size_t slot, const ir::Range& range, Context& context) {
    Loop* axis = axes_.at(slot);
    if (axis == nullptr) return range.min;
    axis->written.push_back(loop.var);
    if (!has(context.entered, axis)) context.entered.push_back(axis);
    // A unit loop whose variable is not used is no different from a statement outside the axis.
    if (!range.extent.is_int(1) || ir::uses(loop.body, loop.var)) narrow(context.site, ir::lt(axis->var, range.extent));
    return axis->var + range.min;
  }

  /// Gives the site the axes that the nest binds, each with its greatest extent.
  void launch(const Stmt& nest, Site& site) {
    Launch& launch = model_.launches.emplace_back(Launch{.depth = site.loops.size()});
    axes_ = {};
    std::vector<ir::Var> inner;
    ir::walk(nest, [&](const Stmt& stmt) {
      const auto* store = stmt.as<ir::Store>();
      launch.may_synchronize |=
          threads_ != Threads::Synchronized && store != nullptr && storage_of(store->buffer) == Storage::Shared;
      if (const auto* let = stmt.as<ir::Let>()) inner.push_back(let->var);
      const auto* loop = stmt.as<ir::For>();
      if (loop == nullptr) return;
      inner.push_back(loop->var);
      const std::optional<size_t> slot = slot_of(*loop);
      if (!slot) return;
      const Expr extent = arith::simplify(in_loops(ir::substitute(loop->range.extent, lets_)), site.ranges);
      if (!ir::is_pure(extent) || ir::uses_any(extent, inner)) {
        throw Unmodelled(concat("an extent of ", loop->thread, " that is not known before the launch"), loop->origin);
      }
      Loop*& axis = axes_.at(*slot);
      if (axis != nullptr) {
        axis->range.extent = arith::simplify(ir::maximum(axis->range.extent, extent), site.ranges);
      } else if (!extent.is_int(1)) {
        axis =
            &model_.loops.emplace_back(Loop{ir::Var(loop->thread, loop->var.type(), loop->origin), ir::range_to(extent),
                                            *slot < kLaneSlot ? Loop::Kind::Block : Loop::Kind::Thread, *slot});
        launch.axes.push_back(axis);
      }
    });
    site.launch = &launch;
    site.threads = launch.axes;
    for (const Loop* axis : launch.axes) widen(site, *axis);
  }

  void visit(const ir::Block& block, Context context) {
    if (block.predicate.defined()) context = under(read(block.predicate, context), context);
    if (!context.tensorized) context.block = block.label.name();
    if (!block.iters.empty()) context.turning.clear();
    const bool is_leaf = block.matches.empty() &&
                         !ir::contains(block.body, [](const Stmt& inner) { return inner.as<ir::Block>() != nullptr; });
    Expr at_start = ir::bool_literal(true);
    for (const ir::BlockIter& iter : block.iters) {
      const Expr value = read(iter.value, context);
      declare(iter, value, !block.matches.empty());
      // TVM trusts the labels; an update may well have terms along a spatial iterator.
      if (is_leaf) context.reducing.push_back(iter.var);
      if (iter.kind != ir::IterKind::Reduce) continue;
      at_start = ir::logical_and(at_start, ir::eq(iter.var, iter.domain.min));
      context.turning.push_back(iter.var);
      context.reducing.push_back(iter.var);
      for (const Loop* axis : context.site.threads) {
        const auto is_placed_by = [&](const ir::BlockIter& other) {
          return other.kind == ir::IterKind::Spatial &&
                 ir::uses(in_loops(ir::substitute(other.value, lets_)), axis->var);
        };
        if (threads_ == Threads::Launched && axis->kind == Loop::Kind::Thread && ir::uses(in_loops(value), axis->var) &&
            !has(context.across, axis) && std::none_of(block.iters.begin(), block.iters.end(), is_placed_by))
          context.across.push_back(axis);
      }
    }
    ++number_;
    for (const ir::Buffer& buffer : block.allocations) homes_[buffer] = {context.site.loops.size(), context.entered};
    for (const ir::Match& match : block.matches) add_view(match, context);
    if (block.init.defined()) visit(block.init, under(read(at_start, context), context));
    visit(body_of(block, context), context);
  }

  /// An implementation that makes opaque calls gives way to its description.
  Stmt body_of(const ir::Block& block, Context& context) {
    if (Stmt calls = fragments_.meaning_of(block); calls.defined()) {
      context.tensorized = true;
      return calls;
    }
    if (!block.description || block.description->buffers.size() != block.matches.size()) return block.body;
    bool is_opaque = block.description->built_in;
    ir::walk_exprs(block.body, [&](const Expr& expr) { is_opaque |= expr.is(Op::Call) && ir::has_effects(expr); });
    if (!is_opaque) return block.body;
    if (!block.description->built_in) model_.trusted.emplace_back(block.description->intrinsic, block.origin);
    for (size_t i = 0; i < block.matches.size(); ++i) {
      add_view({block.description->buffers[i], block.matches[i].source}, context);
    }
    context.tensorized = true;
    return ir::duplicate(block.description->body);
  }

  void visit(const ir::Store& store, const Context& context) {
    Statement statement;
    fill(statement, store.buffer, store.indices, context, store.origin);
    if (std::any_of(statement.written.begin(), statement.written.end(),
                    [&](const Expr& index) { return is_data(index); })) {
      throw Unmodelled(concat("a store to ", quote(store.buffer->name), " at an index that is data"), store.origin);
    }
    if (overlaps_itself(statement.buffer)) {
      throw Unmodelled(concat("strides that give two elements of ", quote(statement.buffer->name), " one address"),
                       store.origin);
    }
    statement.value = read(store.value, context);
    if (context.data_guard.defined()) {
      const Expr old = read(ir::load(store.buffer, store.indices, store.origin), context);
      statement.value = ir::if_then_else(context.data_guard, statement.value, old);
    }
    for (const Expr& index : statement.written) gather(index, statement);
    gather(statement.value, statement);
    if (own_element(statement) != nullptr) {
      for (const ir::Var& var : context.turning) gather(ir::substitute(var, lets_), statement);
      for (Axis& axis : statement.axes) {
        const auto is_it = [&](const ir::Var& var) { return ir::uses(ir::substitute(var, lets_), axis.var); };
        axis.turns = std::any_of(context.turning.begin(), context.turning.end(), is_it) ||
                     std::any_of(context.reducing.begin(), context.reducing.end(), is_it);
      }
      statement.across = context.across;
    }
    join_lanes(statement, context.tensorized);
    const Statement& added = model_.statements.emplace_back(std::move(statement));
    model_.stores[added.buffer].push_back(&added);
    ++number_;
  }

  /// The lanes of a warp act as one on fragments, and in an intrinsic on warp memory.
  void join_lanes(Statement& statement, bool tensorized) {
    const Loop* lane = statement.site.launch != nullptr ? axes_[kLaneSlot] : nullptr;
    std::vector<Access*> accesses = {&statement};
    for (const Read* read : statement.reads) accesses.push_back(results_.at(read->result));
    const auto is_joint = [&](const Access* access) {
      const Storage storage = storage_of(access->buffer);
      return storage == Storage::Fragment || (tensorized && storage == Storage::Warp);
    };
    if (lane == nullptr || std::none_of(accesses.begin(), accesses.end(), is_joint)) return;
    const auto uses_lane = [&](const Expr& expr) { return ir::uses(expr, lane->var); };
    const auto spans_lanes = [&](const Loop* loop) {
      return uses_lane(loop->range.min) || uses_lane(loop->range.extent);
    };
    for (Access* access : accesses) {
      Site& site = access->site;
      if (has(access->home.threads, lane) || uses_lane(site.guard) || uses_lane(in_loops(statement.value)) ||
          std::any_of(access->indices.begin(), access->indices.end(), uses_lane) ||
          std::any_of(site.loops.begin(), site.loops.end(), spans_lanes)) {
        throw Unmodelled("an operation of a whole warp that depends on threadIdx.x", statement.origin);
      }
      std::erase(site.threads, lane);
    }
  }

  /// Every thread gets the result of a reduction across threads, so its copies of a local buffer are as one.
  void share_reduced_copies() {
    for (const Statement& reduction : model_.statements) {
      if (storage_of(reduction.buffer) != Storage::Local) continue;
      for (const Loop* axis : reduction.across) {
        for (Read& read : model_.reads) {
          if (read.buffer == reduction.buffer) std::erase(read.home.threads, axis);
        }
        for (Statement& store : model_.statements) {
          if (store.buffer == reduction.buffer) std::erase(store.home.threads, axis);
        }
      }
    }
  }

  static void widen(Site& site, const Loop& loop) {
    site.ranges = site.ranges.with_range(loop.var, loop.range);
    site.facts = site.guard.is_true() ? site.ranges : site.facts.with_range(loop.var, loop.range);
  }

  Threads threads_;
  access::Fragments fragments_;
  std::array<Loop*, kAxisSlots> axes_{};  ///< Of the current launch.
};

}  // namespace

void build_model(const ir::Function& function, Threads threads, Model& model) {
  model.function = function;
  model.facts = access::facts_of(function);
  Builder(threads, model).build();
}

}  // namespace heddle::proof
