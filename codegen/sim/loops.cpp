#include <array>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/SaveAndRestore.h>

#include "analysis/base/text.h"
#include "analysis/ir/thread.h"
#include "analysis/ir/visit.h"
#include "codegen/sim/compiler.h"
#include "codegen/sim/operations.h"
#include "codegen/sim/order.h"

namespace heddle::codegen::sim {
namespace {

constexpr int64_t kMaxWhileTrips = 50'000'000;

std::string over_budget(int64_t /*value*/) { return "this loop was still running at the limit on simulated work"; }

/// What the iterations are, if they may run side by side in one thread or on a CPU.
std::optional<Parties> parties_of(const ir::For& loop) {
  if (loop.kind == ir::LoopKind::Parallel) return Parties::ParallelIterations;
  if (loop.kind == ir::LoopKind::Vectorized) return Parties::VectorLanes;
  const std::optional<ir::ThreadAxis> axis = thread_axis_of(loop);
  return axis && axis->level == ir::ThreadLevel::Virtual ? std::optional(Parties::VirtualThreads) : std::nullopt;
}

bool holds_init(const ir::For& loop) {
  const auto* block = loop.body.as<ir::Block>();
  return block != nullptr && block->init.defined() && block->body.as<ir::Store>() != nullptr;
}

}  // namespace

void Compiler::loop(const ir::For& loop) {
  const Value first = index(loop.range.min);
  const Value extent = index(loop.range.extent);
  if (extent.range.hi <= 0) return;
  decide(first);
  decide(extent);
  if (options_.subject == Subject::Function && holds_init(loop) && extent.range.lo > 1) {
    // The other iterations then need not ask whether they are the first.
    iteration(loop, first);
    return iterate(loop, first + Value::of(1), extent + Value::of(-1));
  }
  if (options_.subject != Subject::Placed) return iterate(loop, first, extent);
  const std::optional<Parties> parties = parties_of(loop);
  // A plain "vthread" is an axis of its own each time.
  const bool is_axis = thread_axis_of(loop) && loop.thread.find('.') != std::string::npos;
  const bool is_idle = loop.range.extent.is_int(1) && !uses(loop.body, loop.var);
  const bool begins_kernel = axes_.empty();
  if (is_axis && (!parties || !begins_kernel)) join_axis(loop, extent, is_idle);
  if (parties) {
    const bool is_in_step = parties != Parties::ParallelIterations && !contains(loop.body, [](const ir::Stmt& stmt) {
                              return stmt.as<ir::For>() != nullptr || stmt.as<ir::While>() != nullptr;
                            });
    assembler_.emit({.opcode = Opcode::Fork, .distance = is_in_step ? 1 : 0, .count = static_cast<int64_t>(*parties)});
    iterate(loop, first, extent);
    assembler_.emit({.opcode = Opcode::Join});
  } else if (is_axis && axes_[loop.thread].index && !is_idle) {
    iteration(loop, first + *axes_[loop.thread].index);
  } else {
    iterate(loop, first, extent);
  }
  if (begins_kernel) axes_.clear();
}

/// A kernel is launched with the extent of each axis's first loop, and every loop of the axis is that one index.
void Compiler::join_axis(const ir::For& loop, const Value& extent, bool is_idle) {
  const auto [entry, is_first] = axes_.try_emplace(loop.thread, Axis{extent});
  const Value& launched = entry->second.extent;
  if (is_first || is_idle || !launched.is_constant()) return;
  const auto describe = [count = launched.constant, name = loop.var.name(), tag = loop.thread](int64_t own) {
    return concat(tag, " runs to ", count, " in this kernel, so ", quote(name), ", of extent ", own, ", ",
                  own < count ? "goes on to " : "never comes to ", std::min(own, count));
  };
  require(test(ir::Op::Eq, ir::kInt64, extent, launched), site("thread-extent-mismatch", describe), extent);
}

void Compiler::iterate(const ir::For& loop, const Value& first, const Value& extent) {
  const Value end = first + extent;
  const Value last = end + Value::of(-1);
  const Lanes picked = options_.sample != nullptr ? picks(loop, first, last) : Lanes();
  const auto run_at = [&](Value value) {
    value.range = {first.range.lo, last.range.hi};
    const auto axis = axes_.find(loop.thread);
    if (axis == axes_.end() || axis->second.index) return iteration(loop, value);
    const llvm::SaveAndRestore<std::optional<Value>> inside(axis->second.index,
                                                            value + assembler_.multiply(first, Value::of(-1)));
    iteration(loop, value);
  };
  Register counter = 0;
  const Assembler::Fragment body = assembler_.scope([&] {
    counter = assembler_.variable();
    if (picked.empty()) return run_at(Value::in(counter));
    // The counter skips to the least pick that it has not passed.
    Value next = end;
    for (const Value& pick : picked) {
      const Value least =
          apply(binary_operation(ir::Op::Min, ir::kInt64), ir::kInt64, ir::kInt64, std::array{next, pick});
      const Value is_ahead = test(ir::Op::Le, ir::kInt64, Value::in(counter), pick);
      next = apply(choose, ir::kInt64, ir::kBool, std::array{is_ahead, least, next});
    }
    guarded(test(ir::Op::Lt, ir::kInt64, next, end), [&] { run_at(next); });
    assembler_.emit({.opcode = Opcode::Move, .to = counter, .a = assembler_.place(next)});
  });
  // An extent that is read from memory is bounded only by its type.
  const bool is_known = extent.is_constant() || extent.range.hi < INT32_MAX / 2;
  assembler_.loop(counter, assembler_.place(first), assembler_.place(end), body,
                  is_known ? static_cast<double>(extent.range.hi) : 1, site("runaway-loop", over_budget));
}

void Compiler::iteration(const ir::For& loop, const Value& value) {
  if (options_.subject == Subject::Placed && parties_of(loop)) assembler_.emit({.opcode = Opcode::Turn});
  values_[loop.var] = {value};
  witness_.emplace_back(loop.var.name(), assembler_.place(value));
  statement(loop.body);
  witness_.pop_back();
}

Compiler::Lanes Compiler::picks(const ir::For& loop, const Value& first, const Value& last) {
  Lanes picked;
  for (const WitnessValue& given : *options_.sample) {
    const std::string name = llvm::StringRef(given.name).rtrim('\'').str();
    const bool is_inside = given.value >= first.range.lo && given.value <= last.range.hi;
    if (is_inside && (name == loop.var.name() || name == loop.thread)) picked.push_back(Value::of(given.value));
  }
  if (picked.empty()) picked = {first, last};
  // A race takes two.
  if (parties_of(loop)) picked.push_back(picked.front() + Value::of(1));
  return picked;
}

/// A counted loop without an end, until the condition fails and sets one.
void Compiler::repeat(const ir::While& loop) {
  const Register end = assembler_.variable();
  assembler_.emit({.opcode = Opcode::Move, .to = end, .a = assembler_.constant({INT64_MAX})});
  const uint32_t runaway = site("runaway-loop", [condition = loop.condition](int64_t) {
    return concat("this loop does not seem to end: ", condition, " held ", kMaxWhileTrips, " times in a row");
  });
  Register counter = 0;
  const Assembler::Fragment body = assembler_.scope([&] {
    counter = assembler_.variable();
    const auto trip = [&] {
      require(test(ir::Op::Lt, ir::kInt64, Value::in(counter), Value::of(kMaxWhileTrips)), runaway);
      statement(loop.body);
    };
    const Value condition = control(loop.condition).front();
    decide(condition);
    guarded(condition, trip, [&] { assembler_.emit({.opcode = Opcode::Move, .to = end}); });
  });
  assembler_.loop(counter, 0, end, body, 1, site("runaway-loop", over_budget));
}

}  // namespace heddle::codegen::sim
