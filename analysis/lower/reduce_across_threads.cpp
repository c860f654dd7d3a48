#include <algorithm>
#include <limits>

#include "analysis/access/context.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// How many partial results one thread combines between two barriers.
constexpr int64_t kFanIn = 4;

bool feeds(const For& loop, const Block& block, bool reduce) {
  return !loop.range.extent.is_int(1) &&
         std::any_of(block.iters.begin(), block.iters.end(), [&](const BlockIter& iter) {
           return (iter.kind == IterKind::Reduce) == reduce && uses(iter.value, loop.var);
         });
}

/// The value that `op` leaves its other operand alone with; none if `op` is no reducer.
Expr identity_of(Op op, Type type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (op) {
    case Op::Add:
    case Op::Or:
    case Op::BitOr:
    case Op::BitXor:
      return int_literal(0, type);
    case Op::Mul:
    case Op::And:
      return int_literal(1, type);
    case Op::Max:
      return type.is_float() ? float_literal(-kInfinity, type) : int_literal(type.min_value(), type);
    case Op::Min:
      if (type.kind == TypeKind::UInt) return bit_not(int_literal(0, type));
      return type.is_float() ? float_literal(kInfinity, type) : int_literal(type.max_value(), type);
    default:
      return {};
  }
}

/// One block, and the loops around it from the outermost that it reduces over.
class Reduction {
 public:
  Reduction(Path path, const arith::Facts& facts, arith::Prover& prover)
      : path_(std::move(path)), block_(*path_.back().as<Block>()) {
    read_loops();
    read_update();
    check_predicate(facts, prover);
  }

  /// The path's root, with the reduction rewritten.
  Stmt lowered() {
    const Buffer partial = scratch("_partial", "local", {1});
    const std::vector<Expr> first{0};
    const Expr mine = load(partial, first, origin());

    Block own = block_;
    own.init = {};
    own.writes = {whole_region(partial)};
    own.body = Store{partial, first, binary(op_, mine, term_), update_->origin};
    std::vector<Stmt> steps{Store{partial, first, identity_, origin()},
                            replace_at(std::span(path_).subspan(top_), std::move(own))};

    staged_ = scratch("_staged", "shared", staged_shape());
    steps.push_back(in_each_thread(Store{staged_, slot(rank()), mine, origin()}));
    combine(steps);
    const Stmt body = Allocate{partial, Allocate{staged_, sequence(steps), origin()}, origin()};
    return replace_at(std::span(path_).first(top_ + 1), body);
  }

 private:
  Origin origin() const { return block_.origin; }

  Refusal refusal(const std::string& why, Origin where) const {
    return not_analyzed(concat("the reduction ", quote(block_.label.name()), " runs across threads, and ", why),
                        where.or_else(origin()));
  }

  void read_loops() {
    top_ = path_.size();
    for (size_t step = 0; step < path_.size(); ++step) {
      const auto* loop = path_[step].as<For>();
      if (loop != nullptr && feeds(*loop, block_, true)) {
        top_ = std::min(top_, step);
        add_reduce_loop(*loop);
      }
      if (loop != nullptr && step >= top_ && feeds(*loop, block_, false)) {
        throw refusal(concat("its spatial loop ", quote(loop->var.name()), " is not outside its reduce loops"),
                      loop->origin);
      }
      if (loop != nullptr && step >= top_) at_start_.emplace(loop->var, loop->range.min);
      if (step > top_ && step + 1 < path_.size() && loop == nullptr && path_[step].kind() != StmtKind::Seq) {
        throw refusal("more than loops stand between it and its reduce loops", path_[step].origin());
      }
    }
    // The other thread axes tell apart the groups that reduce side by side. The innermost loop of an axis counts.
    for (size_t step = top_; step-- > 0;) {
      const auto* loop = path_[step].as<For>();
      if (loop == nullptr || !is_bound_to(*loop, ThreadLevel::Thread)) continue;
      const auto same_axis = [&](const For* other) { return other->thread == loop->thread; };
      if (std::none_of(threads_.begin(), threads_.end(), same_axis) &&
          std::none_of(groups_.begin(), groups_.end(), same_axis)) {
        groups_.insert(groups_.begin(), loop);
      }
    }
  }

  void add_reduce_loop(const For& loop) {
    if (loop.kind != LoopKind::Thread) return;
    const std::string name = quote(loop.var.name());
    if (!is_bound_to(loop, ThreadLevel::Thread)) {
      throw refusal(concat("its loop ", name, " is bound to ", quote(loop.thread), ", not to threadIdx"), loop.origin);
    }
    const std::optional<int64_t> extent = loop.range.extent.as_int();
    if (!extent || *extent < 1 || *extent > kMaxCount / count_) {
      throw refusal(concat("the extent of ", name, " is not a small constant"), loop.origin);
    }
    threads_.push_back(&loop);
    count_ *= *extent;
  }

  void read_update() {
    update_ = block_.body.as<Store>();
    const auto* init = block_.init.as<Store>();
    const auto is_output = [&](const Buffer& buffer, std::span<const Expr> indices) {
      return buffer == update_->buffer && equal(indices, update_->indices);
    };
    if (update_ != nullptr && update_->value.type().is_scalar() && block_.matches.empty()) {
      const Expr& value = update_->value;
      op_ = value.op();
      identity_ = identity_of(op_, value.type());
      for (size_t side = 0; side < 2 && identity_.defined(); ++side) {
        if (value[side].is(Op::Load) && is_output(value[side].buffer(), value[side].operands()))
          term_ = value[1 - side];
      }
    }
    if (!term_.defined() || (block_.init.defined() && (init == nullptr || !is_output(init->buffer, init->indices)))) {
      throw refusal("it is not a plain sum, product, minimum or maximum into one element", origin());
    }
    start_ = init != nullptr ? init->value : load(update_->buffer, update_->indices, update_->origin);

    const Stmt others = replace_at(std::span(path_).subspan(top_), Evaluate{term_, origin()});
    if (reads(others, update_->buffer) || writes(others, update_->buffer)) {
      throw refusal(concat(quote(update_->buffer->name), " is used before it is complete"), origin());
    }
    for (const BlockIter& iter : block_.iters) {
      const auto uses_iter = [&](const Expr& index) { return uses(index, iter.var); };
      if (iter.kind == IterKind::Reduce && std::any_of(update_->indices.begin(), update_->indices.end(), uses_iter)) {
        throw refusal(concat("the element that it writes depends on ", quote(iter.var.name())), update_->origin);
      }
    }
  }

  /// The result is written under the predicate of the first term, which must therefore run if any does.
  void check_predicate(arith::Facts facts, arith::Prover& prover) const {
    for (size_t step = 0; step + 1 < path_.size(); ++step)
      facts = access::facts_inside(path_[step], path_[step + 1], facts);
    const Expr predicate = predicate_of(block_);
    if (!prover.prove(substitute(predicate, at_start_), facts.assuming(predicate)).proved()) {
      throw refusal("its predicate may leave out its first term", origin());
    }
  }

  Buffer scratch(const char* suffix, const char* scope, std::vector<Expr> shape) const {
    return Buffer({.name = update_->buffer->name + suffix,
                   .type = update_->buffer->type,
                   .shape = std::move(shape),
                   .scope = scope,
                   .origin = origin()});
  }

  static int64_t next_level(int64_t count) { return (count + kFanIn - 1) / kFanIn; }

  /// Each level has slots of its own. So no step updates in place, and threads that differ only along an axis that the
  /// reduction does not use store the same values.
  std::vector<Expr> staged_shape() const {
    std::vector<Expr> shape;
    shape.reserve(groups_.size() + 1);
    for (const For* group : groups_) shape.push_back(group->range.extent);
    int64_t slots = count_;
    for (int64_t count = count_; count > kFanIn; count = next_level(count)) slots += next_level(count);
    shape.emplace_back(slots);
    return shape;
  }

  std::vector<Expr> slot(const Expr& place) const {
    std::vector<Expr> indices;
    indices.reserve(groups_.size() + 1);
    for (const For* group : groups_) indices.push_back(group->var - group->range.min);
    indices.push_back(place);
    return indices;
  }

  /// The thread's number among those that reduce together.
  Expr rank() const {
    Expr number = 0;
    for (const For* loop : threads_) number = number * loop->range.extent + (loop->var - loop->range.min);
    return number;
  }

  Stmt in_each_thread(Stmt body) const {
    for (auto loop = threads_.rbegin(); loop != threads_.rend(); ++loop) {
      For copy = **loop;
      copy.var = copy.var.fresh();
      copy.body = substitute(body, {{(*loop)->var, copy.var}});
      body = std::move(copy);
    }
    return body;
  }

  /// The slots `first`, `first + stride`, ... of the level that has `count` slots from `base`, combined.
  Expr fold(int64_t base, int64_t count, const Expr& first, int64_t stride) const {
    Expr total = load(staged_, slot(first + base), origin());
    for (int64_t offset = stride; offset < count; offset += stride) {
      const Expr next = load(staged_, slot(first + (base + offset)), origin());
      total = binary(op_, total, if_then_else(lt(first + offset, count), next, identity_));
    }
    return total;
  }

  void combine(std::vector<Stmt>& steps) const {
    int64_t base = 0;
    int64_t count = count_;
    for (; count > kFanIn; base += count, count = next_level(count)) {
      const int64_t next = next_level(count);
      const Store step{staged_, slot(rank() + (base + count)), fold(base, count, rank(), next), origin()};
      steps.push_back(in_each_thread(guarded(lt(rank(), next), step, origin())));
    }
    const Expr total = fold(base, count, 0, 1);
    Stmt finish = Store{update_->buffer, update_->indices,
                        equal(start_, identity_) ? total : binary(op_, start_, total), update_->origin};
    // The result is written where the init would have run.
    finish = guarded(predicate_of(block_), substitute(finish, bindings_of(block_)), origin());
    finish = substitute(finish, at_start_);
    // Each thread has its own copy of a local result.
    if (storage_of(update_->buffer) != Storage::Local) finish = guarded(eq(rank(), 0), finish, origin());
    steps.push_back(in_each_thread(finish));
  }

  static constexpr int64_t kMaxCount = int64_t{1} << 24;

  Path path_;
  const Block& block_;
  size_t top_ = 0;   ///< The outermost reduce loop's place in the path.
  VarMap at_start_;  ///< The first iteration of the loops from there down.
  std::vector<const For*> threads_;
  std::vector<const For*> groups_;
  int64_t count_ = 1;  ///< Of threads that reduce together.
  const Store* update_ = nullptr;
  Op op_ = Op::Add;
  Expr identity_;
  Expr term_;
  Expr start_;
  Buffer staged_;
};

void find_reductions(const Stmt& stmt, std::vector<const For*>& bound, std::vector<Label>& found) {
  const auto* loop = stmt.as<For>();
  const bool binds = loop != nullptr && loop->kind == LoopKind::Thread;
  if (binds) bound.push_back(loop);
  if (const auto* block = stmt.as<Block>()) {
    const auto reduces = [&](const For* outer) { return feeds(*outer, *block, true); };
    if (std::any_of(bound.begin(), bound.end(), reduces)) found.push_back(block->label);
  }
  for_each_child(stmt, [&](const Stmt& child) { find_reductions(child, bound, found); });
  if (binds) bound.pop_back();
}

Stmt predicated(const Expr& condition, const Stmt& body, Origin origin) {
  if (!body.defined()) return {};
  return Block{.label = Label("branch"), .predicate = condition, .body = body, .origin = origin};
}

/// Makes the branches around a block into predicates, which give way to the barriers that the block will need.
Stmt open_branches(const Stmt& body, const Label& label) {
  return rewrite(body, [&](const Stmt& stmt) {
    const auto* branch = stmt.as<If>();
    if (branch == nullptr || !is_pure(branch->condition) || find_block(stmt, label).empty()) return stmt;
    return sequence({predicated(branch->condition, branch->then_body, branch->origin),
                     predicated(logical_not(branch->condition), branch->else_body, branch->origin)});
  });
}

}  // namespace

Stmt reduce_across_threads(const Stmt& body, const arith::Facts& facts, arith::Prover& prover) {
  std::vector<const For*> bound;
  std::vector<Label> labels;
  find_reductions(body, bound, labels);
  Stmt result = body;
  for (const Label& label : labels) {
    result = open_branches(Reduction(find_block(result, label), facts, prover).lowered(), label);
  }
  return result;
}

}  // namespace heddle::lower
