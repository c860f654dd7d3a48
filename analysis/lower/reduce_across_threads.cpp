#include <algorithm>

#include "analysis/access/context.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/fold.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"
#include "analysis/lower/team.h"

namespace heddle::lower {

using namespace ir;

namespace {

bool feeds(const For& loop, const Block& block, bool reduce) {
  return !loop.range.extent.is_int(1) &&
         std::any_of(block.iters.begin(), block.iters.end(), [&](const BlockIter& iter) {
           return (iter.kind == IterKind::Reduce) == reduce && uses(iter.value, loop.var);
         });
}

/// A loop that a spatial iterator uses may move the range of a reduce iterator, and is no reduce loop for that.
bool is_reduced(const For& loop, const Block& block) {
  const auto moves = [&](const BlockIter& iter) {
    return std::any_of(block.iters.begin(), block.iters.end(), [&](const BlockIter& other) {
      return uses(iter.domain.min, other.var) || uses(iter.domain.extent, other.var);
    });
  };
  return feeds(loop, block, true) &&
         !(feeds(loop, block, false) && std::any_of(block.iters.begin(), block.iters.end(), moves));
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
  Stmt lowered(Exchange exchange) const {
    const Team team(threads_, std::span(path_).first(top_ + 1), exchange == Exchange::Shuffles);
    const std::vector<Expr> first{0};
    std::vector<Buffer> scratch;
    Block own = block_;
    own.init = {};
    own.writes.clear();
    own.annotations.erase(kStorePredicate);
    for (const Store& output : fold_.outputs) {
      scratch.emplace_back(BufferInfo{.name = output.buffer->name + "_partial",
                                      .type = output.buffer->type,
                                      .shape = {1},
                                      .scope = "local",
                                      .origin = origin()});
      own.writes.push_back(whole_region(scratch.back()));
    }
    own.body = fold_.step_into(scratch, first);
    // The result is written by those that the block's store predicate names, or else once for each copy of it.
    const Expr asked = store_predicate();
    const bool is_each = team.is_chosen_by(asked) || storage_of(fold_.outputs[0].buffer) == Storage::Local;
    const Team::Combination combination = team.combine(fold_, scratch, is_each);
    Stmt body = sequence({store_each(scratch, first, fold_.identities),
                          replace_at(std::span(path_).subspan(top_), std::move(own)), sequence(combination.steps),
                          team.in_each_thread(guarded(is_each ? asked : logical_and(asked, eq(team.rank(), 0)),
                                                      finish(combination.totals), origin()))});
    scratch.insert(scratch.end(), combination.staged.begin(), combination.staged.end());
    for (size_t i = scratch.size(); i-- > 0;) body = Allocate{scratch[i], body, origin()};
    // The steps are one kernel, even if no loop around them makes one.
    if (std::none_of(path_.begin(), path_.begin() + static_cast<ptrdiff_t>(top_), is_launched)) {
      body = For{.var = Var("block", kInt32, origin()),
                 .range = range_to(1),
                 .kind = LoopKind::Thread,
                 .thread = "blockIdx.x",
                 .body = body,
                 .origin = origin()};
    }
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
      if (loop != nullptr && is_reduced(*loop, block_)) {
        top_ = std::min(top_, step);
        add_reduce_loop(*loop);
      }
      if (loop != nullptr && step >= top_ && feeds(*loop, block_, false)) {
        throw refusal(concat("its spatial loop ", quote(loop->var.name()), " is not outside its reduce loops"),
                      loop->origin);
      }
      if (loop != nullptr && step >= top_) at_start_.emplace(loop->var, loop->range.min);
      const auto* holder = path_[step].as<Block>();
      const bool only_holds = holder != nullptr
                                  ? holder->iters.empty() && !holder->predicate.defined() && holder->matches.empty()
                                  : path_[step].kind() == StmtKind::Seq;
      if (step > top_ && step + 1 < path_.size() && loop == nullptr && !only_holds) {
        throw refusal("more than loops stand between it and its reduce loops", path_[step].origin());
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
    std::optional<Fold> fold = read_fold(block_);
    if (!fold) throw refusal("its init and update are not those of a reducer", origin());
    fold_ = std::move(*fold);

    std::vector<Stmt> terms{Evaluate{fold_.where, origin()}};
    for (const Expr& term : fold_.terms) terms.emplace_back(Evaluate{term, origin()});
    const Stmt others = replace_at(std::span(path_).subspan(top_), sequence(terms));
    // The step of a scan reads the earlier steps in the buffer that it writes.
    const bool is_step = std::any_of(block_.iters.begin(), block_.iters.end(),
                                     [](const BlockIter& iter) { return iter.kind == IterKind::Scan; });
    for (const Store& output : fold_.outputs) {
      if ((!is_step && reads(others, output.buffer)) || writes(others, output.buffer)) {
        throw refusal(concat(quote(output.buffer->name), " is used before it is complete"), origin());
      }
      for (const BlockIter& iter : block_.iters) {
        const auto uses_iter = [&](const Expr& index) { return uses(index, iter.var); };
        if (iter.kind == IterKind::Reduce && std::any_of(output.indices.begin(), output.indices.end(), uses_iter)) {
          throw refusal(concat("the element that it writes depends on ", quote(iter.var.name())), output.origin);
        }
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

  /// Writes the result where the init would have run.
  Stmt finish(std::vector<Expr> totals) const {
    if (!equal(fold_.starts, fold_.identities)) totals = fold_.combine(fold_.starts, totals);
    std::vector<Stmt> stores;
    for (Store output : fold_.outputs) {
      output.value = totals[stores.size()];
      stores.emplace_back(std::move(output));
    }
    return substitute(guarded(predicate_of(block_), substitute(sequence(stores), bindings_of(block_)), origin()),
                      at_start_);
  }

  Expr store_predicate() const {
    const auto asked = block_.annotations.find(kStorePredicate);
    VarMap serial = at_start_;
    for (const For* loop : threads_) serial.erase(loop->var);
    const Expr condition = asked == block_.annotations.end() ? Expr() : substitute(asked->second.scalar, serial);
    return condition.defined() && condition.type() == kBool ? condition : bool_literal(true);
  }

  static constexpr const char* kStorePredicate = "store_predicate";
  static constexpr int64_t kMaxCount = int64_t{1} << 24;

  Path path_;
  const Block& block_;
  size_t top_ = 0;   ///< The outermost reduce loop's place in the path.
  VarMap at_start_;  ///< The first iteration of the loops from there down.
  std::vector<const For*> threads_;
  int64_t count_ = 1;  ///< Of threads that reduce together.
  Fold fold_;
};

void find_reductions(const Stmt& stmt, std::vector<const For*>& bound, std::vector<Label>& found) {
  const auto* loop = stmt.as<For>();
  const bool binds = loop != nullptr && loop->kind == LoopKind::Thread;
  if (binds) bound.push_back(loop);
  if (const auto* block = stmt.as<Block>()) {
    const auto reduces = [&](const For* outer) { return is_reduced(*outer, *block); };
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
  return rewrite(body, block_with(label), [&](const Stmt& stmt) {
    const auto* branch = stmt.as<If>();
    if (branch == nullptr || !is_pure(branch->condition) || find_block(stmt, label).empty()) return stmt;
    return sequence({predicated(branch->condition, branch->then_body, branch->origin),
                     predicated(logical_not(branch->condition), branch->else_body, branch->origin)});
  });
}

}  // namespace

Stmt reduce_across_threads(const Stmt& body, const arith::Facts& facts, arith::Prover& prover, Exchange exchange) {
  std::vector<const For*> bound;
  std::vector<Label> labels;
  find_reductions(body, bound, labels);
  Stmt result = body;
  for (const Label& label : labels) {
    result = open_branches(Reduction(find_block(result, label), facts, prover).lowered(exchange), label);
  }
  return result;
}

}  // namespace heddle::lower
