#include "analysis/rules/trial.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>

#include <llvm/ADT/DenseMap.h>

#include "analysis/arith/simplify.h"
#include "analysis/ir/fold.h"
#include "analysis/ir/thread.h"
#include "analysis/ir/visit.h"

namespace heddle::rules {
namespace {

using ir::Expr;
using ir::Op;
using ir::Stmt;
using Standing = Sample::Standing;

/// The extents of blockIdx.x, y, z and threadIdx.x, y, z; or a thread's place among them.
using Grid = std::array<int64_t, 6>;

constexpr int64_t kMaxElements = 1 << 18;

std::optional<size_t> place_in_grid(const ir::For& loop) {
  const std::optional<ir::ThreadAxis> axis = ir::thread_axis_of(loop);
  if (!axis || axis->level == ir::ThreadLevel::Virtual) return std::nullopt;
  return axis->dimension + (axis->level == ir::ThreadLevel::Thread ? 3 : 0);
}

/// The operations of one thread under `stmt`, at most; and the launch that holds its bound loops.
double measure(const Stmt& stmt, const arith::Facts& facts, Grid& grid) {
  double work = 1;
  ir::for_each_expr(stmt, [&](const Expr& expr) { work += expr.size(); });
  const auto* loop = stmt.as<ir::For>();
  if (loop == nullptr) {
    ir::for_each_child(stmt, [&](const Stmt& child) { work += measure(child, facts, grid); });
    return work;
  }
  const int64_t trips = std::max<int64_t>(arith::bounds_of(loop->range.extent, facts).hi, 1);
  const std::optional<size_t> place = place_in_grid(*loop);
  if (place) grid.at(*place) = std::max(grid.at(*place), trips);
  return work +
         measure(loop->body, facts.with_range(loop->var, loop->range), grid) * static_cast<double>(place ? 1 : trips);
}

/// The launches of a function, in order: all below its own allocations and sequences.
void for_each_nest(const Stmt& stmt, ir::StmtVisitor allocate, ir::StmtVisitor run) {
  if (stmt.as<ir::Allocate>() == nullptr && stmt.as<ir::Seq>() == nullptr) return run(stmt);
  if (stmt.as<ir::Allocate>() != nullptr) allocate(stmt);
  ir::for_each_child(stmt, [&](const Stmt& child) { for_each_nest(child, allocate, run); });
}

class Machine {
 public:
  Machine(const ir::Function& function, const arith::Assignment& sizes) : function_(function), sizes_(sizes) {
    for (const auto& [size, value] : sizes) facts_ = facts_.with_value(size, value);
  }

  Trial run() {
    double work = 0;
    for_each_nest(
        function_.body, [](const Stmt&) {}, [&](const Stmt& nest) { work += plan(nest).second; });
    if (work > kTrialBudget) throw Inconclusive();

    for (const auto& [size, value] : sizes_) set(host_, size, {.integer = value});
    for (size_t i = 0; i < function_.params.size(); ++i) fill(function_.params[i], i);
    Lanes host = {&host_};
    const auto allocate_on_host = [&](const Stmt& stmt) {
      const ir::Buffer& buffer = stmt.as<ir::Allocate>()->buffer;
      ir::parse_storage(buffer->scope) == ir::Storage::Global ? allocate(buffer, host)
                                                              : for_launches_.push_back(buffer);
    };
    for_each_nest(function_.body, allocate_on_host, [&](const Stmt& nest) { launch(nest); });

    for (const ir::Param& param : function_.params) {
      trial_.arguments.emplace_back();
      if (!param.buffer.defined()) continue;
      for (const Cell& cell : memory_of(host_, param.buffer).cells) trial_.arguments.back().push_back(cell.value);
    }
    return std::move(trial_);
  }

 private:
  struct Cell {
    Sample value;
    int epoch = 0;         ///< When it last changed; 0 for never.
    uint64_t threads = 0;  ///< Who wrote it in that epoch, a bit for each number modulo 64,
    uint64_t blocks = 0;   ///< and from which blocks.
    Origin written;
  };

  struct Memory {
    std::vector<int64_t> shape;
    std::vector<Cell> cells;
  };

  /// A thread, or one virtual thread of it.
  struct Lane {
    Grid place{};
    int64_t thread = 0;
    int64_t block = 0;
    int64_t virtual_thread = 0;
    std::vector<Sample> values;
    std::vector<std::shared_ptr<Memory>> memories;
  };

  using Lanes = std::vector<Lane*>;

  std::pair<Grid, double> plan(const Stmt& nest) const {
    Grid grid = {1, 1, 1, 1, 1, 1};
    double work = measure(nest, facts_, grid);
    for (const int64_t extent : grid) work *= static_cast<double>(extent);
    return {grid, work};
  }

  /// The place of a variable's value, or of a buffer's memory, in every lane.
  template <class Item>
  Item& slot(llvm::DenseMap<const void*, size_t>& slots, std::vector<Item>& items, const void* key) {
    const size_t index = slots.try_emplace(key, slots.size()).first->second;
    if (index >= items.size()) items.resize(index + 1);
    return items[index];
  }

  void set(Lane& lane, const ir::Var& var, const Sample& value) { slot(var_slots_, lane.values, var.node()) = value; }

  Memory& memory_of(Lane& lane, const ir::Buffer& buffer) {
    const std::shared_ptr<Memory>& memory = slot(buffer_slots_, lane.memories, &*buffer);
    if (!memory) throw Inconclusive();
    return *memory;
  }

  void fill(const ir::Param& param, uint64_t position) {
    if (param.buffer.defined()) {
      allocate(param.buffer, {&host_});
      uint64_t seed = position << 32;
      for (Cell& cell : memory_of(host_, param.buffer).cells) cell.value = Sample::input(param.buffer->type, ++seed);
    } else if (param.var.type().is_float()) {
      set(host_, param.var, Sample::input(param.var.type(), position << 32));
    }
  }

  void allocate(const ir::Buffer& buffer, const Lanes& lanes) {
    const std::optional<ir::Storage> storage = ir::parse_storage(buffer->scope);
    if (!storage || !buffer->type.is_scalar()) throw Inconclusive();
    std::map<std::vector<int64_t>, std::shared_ptr<Memory>> copies;
    for (Lane* lane : lanes) {
      std::shared_ptr<Memory>& copy = copies[owner(*storage, *lane)];
      if (!copy) copy = make_memory(buffer, *lane);
      slot(buffer_slots_, lane->memories, &*buffer) = copy;
    }
  }

  /// The same for the lanes that share one copy of a buffer that is allocated here.
  std::vector<int64_t> owner(ir::Storage storage, Lane& lane) {
    if (storage != ir::Storage::Global)
      return {storage == ir::Storage::Shared ? lane.block : lane.thread, lane.virtual_thread};
    std::vector<int64_t> iteration;
    for (const ir::For* loop : loops_) {
      if (loop->kind == ir::LoopKind::Thread) iteration.push_back(integer(loop->var, lane));
    }
    return iteration;
  }

  std::shared_ptr<Memory> make_memory(const ir::Buffer& buffer, Lane& lane) {
    auto memory = std::make_shared<Memory>();
    int64_t elements = 1;
    for (const Expr& extent : buffer->shape) {
      memory->shape.push_back(std::clamp<int64_t>(integer(extent, lane), 0, kMaxElements + 1));
      elements *= memory->shape.back();
      if (elements > kMaxElements) throw Inconclusive();
    }
    spend(elements);
    memory->cells.assign(elements, {.value = {.standing = Standing::Unwritten, .unwritten_in = &*buffer}});
    return memory;
  }

  void launch(const Stmt& nest) {
    const Grid grid = plan(nest).first;
    const int64_t threads_per_block = grid[3] * grid[4] * grid[5];
    std::vector<Lane> threads(grid[0] * grid[1] * grid[2] * threads_per_block, host_);
    Lanes lanes;
    for (Lane& lane : threads) {
      int64_t rest = lane.thread = std::ssize(lanes);
      lane.block = lane.thread / threads_per_block;
      for (size_t axis = grid.size(); axis-- > 0; rest /= grid.at(axis)) lane.place.at(axis) = rest % grid.at(axis);
      lanes.push_back(&lane);
    }
    for (const ir::Buffer& buffer : for_launches_) allocate(buffer, threads.size() == 1 ? first_use(buffer) : lanes);
    if (threads.size() == 1) threads[0].memories = host_.memories;
    ++epoch_;
    execute(nest, lanes);
  }

  /// Nests without threads are one thread's work, and share what it owns.
  Lanes first_use(const ir::Buffer& buffer) {
    return slot(buffer_slots_, host_.memories, &*buffer) ? Lanes() : Lanes{&host_};
  }

  void spend(int64_t operations) {
    if ((budget_ -= operations) < 0) throw Inconclusive();
  }

  void execute(const Stmt& stmt, const Lanes& lanes) {
    if (!stmt.defined() || lanes.empty()) return;
    if (const auto* loop = stmt.as<ir::For>()) return execute(*loop, lanes);
    if (const auto* store = stmt.as<ir::Store>()) return execute(*store, lanes);
    if (const auto* branch = stmt.as<ir::If>()) {
      std::array<Lanes, 2> sides;
      for (Lane* lane : lanes) sides.at(integer(branch->condition, *lane)).push_back(lane);
      execute(branch->then_body, sides[1]);
      return execute(branch->else_body, sides[0]);
    }
    if (const auto* let = stmt.as<ir::Let>()) {
      for (Lane* lane : lanes) set(*lane, let->var, evaluate(let->value, *lane));
    } else if (const auto* allocation = stmt.as<ir::Allocate>()) {
      allocate(allocation->buffer, lanes);
    } else if (stmt.as<ir::Barrier>() != nullptr) {
      ++epoch_;
    } else if (const auto* call = stmt.as<ir::Evaluate>()) {
      for (Lane* lane : lanes) evaluate(call->value, *lane);
    } else if (stmt.as<ir::While>() != nullptr || stmt.as<ir::Assert>() != nullptr) {
      throw Inconclusive();
    }
    ir::for_each_child(stmt, [&](const Stmt& child) { execute(child, lanes); });
  }

  void execute(const ir::For& loop, const Lanes& lanes) {
    std::vector<std::pair<int64_t, int64_t>> ranges;
    int64_t trips = 0;
    for (Lane* lane : lanes) {
      ranges.emplace_back(integer(loop.range.min, *lane), integer(loop.range.extent, *lane));
      trips = std::max(trips, ranges.back().second);
    }
    const std::optional<size_t> place = place_in_grid(loop);
    const bool is_virtual = !place && loop.kind == ir::LoopKind::Thread;
    const auto is_same_axis = [&](const ir::For* outer) { return outer->thread == loop.thread; };
    if (is_virtual && loop.thread != "vthread" && std::any_of(loops_.begin(), loops_.end(), is_same_axis))
      throw Inconclusive();
    // Loops around all bound loops run on the host, and launch anew each time.
    if (place && places_.empty()) ++epoch_;

    loops_.push_back(&loop);
    if (place) places_.push_back(*place);
    std::deque<Lane> copies;
    Lanes active;
    for (int64_t trip = 0; trip < (place ? 1 : trips); ++trip) {
      spend(std::ssize(lanes));
      for (size_t i = 0; i < lanes.size(); ++i) {
        const int64_t step = place ? lanes[i]->place.at(*place) : trip;
        if (step >= ranges[i].second) continue;
        active.push_back(is_virtual ? &copies.emplace_back(*lanes[i]) : lanes[i]);
        if (is_virtual) active.back()->virtual_thread = active.back()->virtual_thread * trips + trip;
        set(*active.back(), loop.var, {.integer = ranges[i].first + step});
      }
      if (is_virtual && trip + 1 < trips) continue;
      execute(loop.body, active);
      active.clear();
    }
    loops_.pop_back();
    if (place) places_.pop_back();
  }

  void execute(const ir::Store& store, const Lanes& lanes) {
    llvm::SmallVector<std::pair<Cell*, Sample>, 1> results;
    for (Lane* lane : lanes)
      results.emplace_back(&cell_of(store.buffer, store.indices, *lane), evaluate(store.value, *lane));
    for (size_t i = 0; i < lanes.size(); ++i) {
      auto& [cell, value] = results[i];
      // Storing what is there already races with nothing.
      const bool changes = !cell->value.is_known() || differ(cell->value, value);
      if (cell->epoch != epoch_ && changes) *cell = {.epoch = epoch_, .written = store.origin};
      cell->value = value;
      cell->threads |= uint64_t{1} << lanes[i]->thread % 64;
      cell->blocks |= uint64_t{1} << lanes[i]->block % 64;
    }
    if (lanes.size() == 1 || trial_.race) return;

    // Threads may all store one value, unless a thread that comes late would store another.
    llvm::SmallDenseMap<const Cell*, Lane*, 16> first_writers;
    for (size_t i = 0; i < lanes.size() && !trial_.race; ++i) {
      Lane& first = *first_writers.try_emplace(results[i].first, lanes[i]).first->second;
      if (!are_other_iterations(first, *lanes[i]) || !results[i].second.is_known()) continue;
      const Sample late = evaluate(store.value, *lanes[i]);
      if (late.is_known() && differ(late, results[i].second)) note_race(store.buffer, store.origin, {}, *lanes[i]);
    }
  }

  /// Whether two threads differ along an axis that a loop around this place is bound to.
  bool are_other_iterations(const Lane& a, const Lane& b) const {
    return std::any_of(places_.begin(), places_.end(),
                       [&](size_t place) { return a.place.at(place) != b.place.at(place); });
  }

  void note_race(const ir::Buffer& buffer, Origin read, Origin write, Lane& lane) {
    trial_.race = Race{buffer, read, write, sizes_};
    for (const ir::For* loop : loops_) trial_.race->where.emplace_back(loop->var, integer(loop->var, lane));
  }

  Cell& cell_of(const ir::Buffer& buffer, std::span<const Expr> indices, Lane& lane) {
    Memory& memory = memory_of(lane, buffer);
    int64_t offset = 0;
    for (size_t i = 0; i < indices.size(); ++i) {
      const int64_t index = integer(indices[i], lane);
      if (index < 0 || index >= memory.shape[i]) throw Inconclusive();
      offset = offset * memory.shape[i] + index;
    }
    return memory.cells[offset];
  }

  Sample load(const Expr& expr, Lane& lane) {
    const Cell& cell = cell_of(expr.buffer(), expr.operands(), lane);
    const bool by_others = cell.epoch == epoch_ && (cell.threads >> lane.thread % 64 & 1) == 0;
    // The barriers that shared memory will get may happen to order the threads of one block.
    if (by_others && !trial_.race && ir::parse_storage(expr.buffer()->scope) == ir::Storage::Global &&
        ((cell.blocks >> lane.block % 64 & 1) == 0 || !has_shared_memory_)) {
      note_race(expr.buffer(), expr.origin(), cell.written, lane);
    }
    return cell.value;
  }

  /// Most of a trial is index arithmetic, which takes a short way here.
  int64_t integer(const Expr& expr, Lane& lane) {
    if (expr.op() == Op::Int) return *expr.as_int();
    if (expr.op() >= Op::Add && expr.op() <= Op::Max && expr.type().is_index()) {
      const int64_t a = integer(expr[0], lane);
      const int64_t b = integer(expr[1], lane);
      const bool is_small = a == static_cast<int32_t>(a) && b == static_cast<int32_t>(b);
      if (is_small && expr.op() == Op::Add) return a + b;
      if (is_small && expr.op() == Op::Mul) return a * b;
      if (const std::optional<int64_t> result = ir::fold(expr.op(), expr.type(), a, b)) return *result;
      throw Inconclusive();
    }
    const Sample value = expr.op() == Op::Var ? value_of(expr, lane) : evaluate(expr, lane);
    if (!value.is_known()) throw Inconclusive();
    return value.integer;
  }

  const Sample& value_of(const Expr& var, const Lane& lane) const {
    const auto found = var_slots_.find(var.node());
    if (found == var_slots_.end() || found->second >= lane.values.size()) throw Inconclusive();
    return lane.values[found->second];
  }

  Sample evaluate(const Expr& expr, Lane& lane) {
    if (!expr.type().is_scalar()) throw Inconclusive();
    if (expr.is(Op::Int)) return {.integer = *expr.as_int()};
    if (expr.is(Op::Float)) return Sample::of_real(expr.float_value());
    if (expr.is(Op::Load)) return load(expr, lane);
    if (expr.is(Op::Var)) return value_of(expr, lane);
    const size_t count = expr.operands().size();
    if (count == 0 || count > 4 || expr.is(Op::Let)) throw Inconclusive();
    const Sample first = evaluate(expr[0], lane);
    if (expr.is(Op::Select) || expr.is(Op::IfThenElse))
      return first.is_known() ? evaluate(expr[2 - first.integer], lane) : first;
    if ((expr.is(Op::And) || expr.is(Op::Or)) && (!first.is_known() || (first.integer != 0) == expr.is(Op::Or)))
      return first;
    if (count == 2) return rules::apply(expr, std::array{first, evaluate(expr[1], lane)});
    std::array<Sample, 4> operands = {first};
    for (size_t i = 1; i < count; ++i) operands.at(i) = evaluate(expr[i], lane);
    return rules::apply(expr, std::span(operands).first(count));
  }

  static bool allocates_shared_memory(const Stmt& stmt) {
    const auto* allocation = stmt.as<ir::Allocate>();
    return allocation != nullptr && ir::parse_storage(allocation->buffer->scope) == ir::Storage::Shared;
  }

  const ir::Function& function_;
  const arith::Assignment& sizes_;
  arith::Facts facts_;
  bool has_shared_memory_ = ir::contains(function_.body, allocates_shared_memory);
  llvm::DenseMap<const void*, size_t> var_slots_;
  llvm::DenseMap<const void*, size_t> buffer_slots_;
  Lane host_;
  std::vector<ir::Buffer> for_launches_;  ///< The shared and local buffers that stand outside all nests.
  std::vector<const ir::For*> loops_;
  std::vector<size_t> places_;     ///< The axes of the grid that `loops_` are bound to.
  int epoch_ = 0;                  ///< Counts the launches and barriers so far.
  int64_t budget_ = kTrialBudget;  ///< For what `measure` does not see.
  Trial trial_;
};

}  // namespace

std::optional<Trial> run_trial(const ir::Function& placed, const arith::Assignment& sizes) {
  try {
    return Machine(placed, sizes).run();
  } catch (const Inconclusive&) {
    return std::nullopt;
  }
}

}  // namespace heddle::rules
