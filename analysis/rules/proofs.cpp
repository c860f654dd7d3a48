#include "analysis/rules/proofs.h"

#include <algorithm>
#include <set>
#include <string>

#include <llvm/ADT/STLExtras.h>

#include "analysis/access/context.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/visit.h"
#include "analysis/lower/fold.h"
#include "analysis/lower/passes.h"
#include "analysis/lower/refusal.h"
#include "analysis/proof/combiner.h"
#include "analysis/proof/reducer.h"

namespace heddle::rules {

namespace {

constexpr std::string_view kStorePredicate = "store_predicate";

ir::Stmt lane_by_lane(const ir::Stmt& body) {
  try {
    return lower::scalarize_vectors(body);
  } catch (const lower::Refusal&) {
    return body;  // The model names the vector that it cannot take.
  }
}

/// Whether the reducer is one operator for each output, which its identity may be folded in by any number of times.
bool has_plain_operators(const lower::Fold& fold) {
  for (size_t i = 0; i < fold.results.size(); ++i) {
    const ir::Expr& result = fold.results[i];
    if (!proof::is_reorderable(result.op())) return false;
    const auto is_operand = [&](const ir::Var& var) { return result[0].same(var) || result[1].same(var); };
    const bool starts_freely = proof::is_identity(fold.identities[i], result.op()) || proof::is_idempotent(result.op());
    if (!is_operand(fold.left[i]) || !is_operand(fold.right[i]) || !starts_freely) return false;
  }
  return true;
}

bool takes_any_order(const lower::Fold& fold, arith::Prover& prover) {
  return has_plain_operators(fold) || proof::freedom_of({fold.left, fold.right, fold.results}, fold.identities,
                                                        prover) >= proof::Freedom::OrderButTies;
}

/// Whether lowering a reduction across threads is sure to fold each term once, and to store the result: its reducer
/// takes terms in any order, and no store predicate but the usual one says who stores.
bool is_plain(const ir::Block& block, arith::Prover& prover) {
  const std::optional<lower::Fold> fold = lower::read_fold(block);
  if (!fold || !takes_any_order(*fold, prover)) return false;
  const auto predicate = block.annotations.find(kStorePredicate);
  if (predicate == block.annotations.end()) return true;
  const auto is_first_thread = [](const ir::Expr& part) {
    return part.is(ir::Op::Eq) && part[0].is(ir::Op::Var) && part[1].is_int(0);
  };
  const auto is_reduced = [&](const ir::Expr& part) {
    return is_first_thread(part) && std::any_of(block.iters.begin(), block.iters.end(), [&](const ir::BlockIter& iter) {
             return iter.kind == ir::IterKind::Reduce && ir::uses(iter.value, part[0].var());
           });
  };
  const std::vector<ir::Expr> parts = ir::conjuncts(predicate->second.scalar);
  return std::all_of(parts.begin(), parts.end(), is_reduced);
}

/// Whether the model is right to give the threads of a reduction one copy of its local result: none stores a value of
/// its own there, and if only the first gets the result, no other reads it.
bool shares_rightly(const proof::Model& model, const ir::Block& block, arith::Prover& prover) {
  for (const proof::Statement& update : model.statements) {
    if (update.block != block.label.name() || !update.buffer->scope.starts_with("local")) continue;
    for (const proof::Loop* axis : update.across) {
      const auto is_own = [&](const proof::Statement& store) {
        return store.buffer == update.buffer && store.block != update.block;
      };
      const auto finds_nothing = [&](const proof::Read& read) {
        return read.buffer == update.buffer && model.reduction_of(read) != &update &&
               block.annotations.contains(kStorePredicate) &&
               !prover.prove(ir::eq(axis->var, 0), read.site.facts).proved();
      };
      if (llvm::any_of(model.statements, is_own) || llvm::any_of(model.reads, finds_nothing)) return false;
    }
  }
  return true;
}

/// The names of the blocks that reduce across threads.
std::set<std::string> across_threads(const proof::Model& model) {
  std::set<std::string> names;
  for (const proof::Statement& update : model.statements) {
    if (!update.across.empty()) names.insert(update.block);
  }
  return names;
}

/// Whether the model takes each reduction across threads rightly as a whole.
bool takes_as_wholes(const ir::Function& function, const proof::Model& model, arith::Prover& prover) {
  const std::set<std::string> across = across_threads(model);
  return !ir::contains(function.body, [&](const ir::Stmt& stmt) {
    const auto* block = stmt.as<ir::Block>();
    return block != nullptr && across.contains(block->label.name()) &&
           (!is_plain(*block, prover) || !shares_rightly(model, *block, prover));
  });
}

std::optional<ir::Function> with_trees(ir::Function function, arith::Prover& prover) {
  try {
    function.body =
        lower::reduce_across_threads(function.body, access::facts_of(function), prover, lower::Exchange::SharedMemory);
  } catch (const lower::Refusal&) {
    return std::nullopt;  // check_lowering says why.
  }
  return function;
}

/// The kernels one after another, as they are when their barriers have been placed.
ir::Function with_barriers(const lower::Lowered& lowered) {
  ir::Function function = *lowered.placed;
  function.body = lane_by_lane(ir::sequence(lowered.synchronized));
  std::vector<ir::Buffer> workspace;
  ir::walk(function.body, [&](const ir::Stmt& stmt) {
    const auto* store = stmt.as<ir::Store>();
    if (store != nullptr && proof::storage_of(store->buffer) == ir::Storage::Global &&
        !ir::is_parameter(function, store->buffer) && !llvm::is_contained(workspace, store->buffer))
      workspace.push_back(store->buffer);
  });
  for (const ir::Buffer& buffer : workspace) function.body = ir::Allocate{.buffer = buffer, .body = function.body};
  return function;
}

}  // namespace

Proofs& Proofs::of(State& state) {
  if (state.proofs) return *state.proofs;
  // A permutation is of compacted rows, so it shows only in the placed function.
  const bool is_permuted = lower::has_permuted_blocks(state.function().body) && state.lowered().permuted.partly;
  state.proofs = std::make_shared<Proofs>(is_permuted ? *state.lowered().placed : state.function(), state.release(),
                                          state.prover());
  return *state.proofs;
}

std::unique_ptr<proof::Program> Proofs::make(ir::Function function, Allocation allocation,
                                             proof::Threads threads) const {
  if (allocation == Allocation::Placed)
    function.body = lower::place_buffers(lower::guard_inits(function.body), release_).body;
  function.body = lane_by_lane(function.body);
  return std::make_unique<proof::Program>(function, threads, prover_);
}

proof::Program& Proofs::program(Allocation allocation, proof::Threads threads) {
  std::unique_ptr<proof::Program>& known =
      programs_.at(static_cast<size_t>(allocation) * 2 + static_cast<size_t>(threads));
  if (known) return *known;
  known = make(function_, allocation, threads);
  if (allocation == Allocation::Declared || takes_as_wholes(function_, known->model(), prover_)) return *known;
  if (const std::optional<ir::Function> lowered = with_trees(function_, prover_))
    known = make(*lowered, allocation, proof::Threads::Lowered);
  return *known;
}

proof::Program& Proofs::program_in_real_order() {
  if (!in_real_order_)
    in_real_order_ =
        make(with_trees(function_, prover_).value_or(function_), Allocation::Placed, proof::Threads::Lowered);
  return *in_real_order_;
}

const std::vector<proof::Race>& Proofs::races(State& state) {
  if (races_) return *races_;
  races_ = proof::find_races(program(Allocation::Placed));
  const auto awaits_barriers = [](const proof::Race& race) { return race.awaits_barriers; };
  if (llvm::none_of(*races_, awaits_barriers) || !state.lowered().program) return *races_;
  try {
    synchronized_ =
        std::make_unique<proof::Program>(with_barriers(state.lowered()), proof::Threads::Synchronized, prover_);
  } catch (const proof::Unmodelled&) {
    return *races_;
  }
  std::erase_if(*races_, awaits_barriers);
  llvm::append_range(*races_, proof::find_races(*synchronized_));
  return *races_;
}

std::optional<Fault> Proofs::unproved_reducer() {
  const std::set<std::string> across = across_threads(program(Allocation::Declared).model());
  std::optional<Fault> fault;
  ir::walk(function_.body, [&](const ir::Stmt& stmt) {
    const auto* block = stmt.as<ir::Block>();
    const auto fold =
        block != nullptr && across.contains(block->label.name()) ? lower::read_fold(*block) : std::nullopt;
    if (!fold || takes_any_order(*fold, prover_)) return;
    fault = unproved(concat("that the reducer of ", quote(block->label.name()), " is associative and commutative, and ",
                            "counts its start once, as a reduction across threads needs"),
                     block->origin);
  });
  return fault;
}

Fault unproved(const std::string& clause, Origin origin) {
  return {.diagnostic = {.rule = "unproved",
                         .severity = Severity::Hint,
                         .message = concat("could not prove ", clause),
                         .origin = origin}};
}

std::string element_name(const ir::Buffer& buffer, const proof::Element& element) {
  return concat(buffer->name, "[", element.empty() ? "()" : join(element, ", "), "]");
}

void add_instance(Fault& fault, arith::Assignment& witness, const proof::Site& site, const proof::Point& point) {
  for (const proof::Loop* loop : proof::running(site, {})) {
    witness.emplace_back(loop->var, point[loop->slot]);
    if (loop->kind != proof::Loop::Kind::Serial)
      fault.loops.insert(fault.loops.end(), loop->written.begin(), loop->written.end());
  }
}

}  // namespace heddle::rules
