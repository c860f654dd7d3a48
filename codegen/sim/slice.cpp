#include "codegen/sim/slice.h"

#include <unordered_map>

#include <llvm/ADT/STLExtras.h>

#include "analysis/access/accesses.h"
#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"
#include "analysis/lower/warp_ops.h"
#include "codegen/effects.h"
#include "codegen/sim/arguments.h"

namespace heddle::codegen::sim {
namespace {

using arith::Facts;
using arith::Interval;
using ir::Expr;
using ir::For;
using ir::Stmt;

/// One round goes back by one stage.
constexpr int kMaxRounds = 32;
/// Of halving, for one end of one loop.
constexpr int kMaxSteps = 256;
constexpr Interval kNothing{0, -1};

/// An interval for each dimension. Dimensions that it leaves out are whole.
using Box = std::vector<Interval>;

bool is_empty(Interval values) { return values.lo > values.hi; }

ir::Range range_of(const For& loop, Interval values) {
  return {ir::int_literal(values.lo, loop.var.type()), ir::int_literal(values.hi - values.lo + 1, loop.var.type())};
}

/// Whether other threads count on the statement being run, or it does what cannot be seen.
bool has_side_effects(const Stmt& root) {
  return ir::contains(root, [](const Stmt& stmt) {
    bool found = stmt.as<ir::Barrier>() != nullptr;
    for_each_expr(stmt, [&](const Expr& expr) { found = found || has_effects(expr); });
    return found;
  });
}

/// Grows the boxes that are needed and the iterations that are kept, until every store into a box is kept and every
/// load that is kept lies in a box.
class Slicer {
 public:
  /// `layouts` gives dimensions back to flat buffers.
  Slicer(Stmt root, const Bindings& bindings, std::unordered_map<ir::Buffer, Layout> layouts)
      : root_(std::move(root)), layouts_(std::move(layouts)) {
    for (const auto& [var, value] : bindings) {
      if (var.type().is_index()) facts_ = facts_.with_value(var, ir::int_literal(value.integer, var.type()));
    }
    ir::walk(root_, [&](const Stmt& stmt) { note_statement(stmt); });
    access::for_each_access(root_, facts_, [&](const access::Access& access) { note_access(access); });
  }

  /// None if it does not settle.
  Stmt cut(const ir::Buffer& buffer, const Patch& patch) {
    Box& box = needed_[buffer];
    for (const auto& [first, extent] : llvm::zip(patch.first, patch.shape)) box.push_back({first, first + extent - 1});
    for (int round = 0; round < kMaxRounds; ++round) {
      for (const auto& [loop, whole] : loops_) kept_[loop] = narrowed(loop, whole);
      bool has_grown = false;
      for (const Touch& touch : touches_) has_grown |= touch.reads && need(touch);
      if (!has_grown) return rewritten(root_);
    }
    return {};
  }

 private:
  struct Touch {
    ir::Buffer buffer;
    std::vector<Expr> indices;  ///< None if it may be anywhere.
    bool reads = false;
    bool writes = false;
    std::vector<const For*> loops;
    size_t outside = 0;  ///< How many of them stand around the buffer's allocation.
  };

  void note_statement(const Stmt& stmt) {
    if (const auto* block = stmt.as<ir::Block>()) {
      for (const ir::Match& match : block->matches) sources_[match.buffer] = source_of(match.source.buffer);
    }
    const auto* loop = stmt.as<For>();
    if (loop == nullptr) return;
    const bool is_free =
        loop->kind == ir::LoopKind::Thread ? loop->thread.starts_with("blockIdx") : !has_side_effects(stmt);
    const Interval first = arith::bounds_of(loop->range.min, facts_);
    const Interval extent = arith::bounds_of(loop->range.extent, facts_);
    if (is_free && first.is_point() && extent.is_point() && extent.lo > 1) {
      loops_.emplace_back(loop, Interval{first.lo, first.lo + extent.lo - 1});
    }
  }

  ir::Buffer source_of(const ir::Buffer& buffer) const {
    const auto source = sources_.find(buffer);
    return source != sources_.end() ? source->second : buffer;
  }

  void note_access(const access::Access& access) {
    Touch touch{.buffer = source_of(access.buffer),
                .reads = access.kind != access::AccessKind::Write,
                .writes = access.kind != access::AccessKind::Read};
    if (access.kind == access::AccessKind::Opaque) {
      note_call(access, touch);
    } else if (touch.buffer == access.buffer && !access.indices.empty()) {
      touch.indices = indices_of(access);
    }
    for (const Stmt& stmt : access.path) {
      if (const auto* loop = stmt.as<For>()) touch.loops.push_back(loop);
      const auto* allocate = stmt.as<ir::Allocate>();
      const auto* block = stmt.as<ir::Block>();
      if (allocate != nullptr ? allocate->buffer == touch.buffer
                              : block != nullptr && block->allocations.contains(touch.buffer)) {
        touch.outside = touch.loops.size();
      }
    }
    touches_.push_back(std::move(touch));
  }

  /// Of the calls that take addresses, only the tensor cores' store is followed to its elements.
  void note_call(access::Access access, Touch& touch) {
    const auto* call = access.path.back().as<ir::Evaluate>();
    if (call == nullptr) return;
    const Use use = Effects(access.path.back()).of(access.buffer);
    touch.reads = use.read;
    touch.writes = use.written;
    const std::optional<lower::MatrixOp> op = lower::as_matrix_op(call->value);
    if (!op || op->kind != lower::MatrixOp::Kind::Store || op->places[0].buffer != access.buffer) return;
    const Expr row = free_index(op->shape[op->transposed ? 1 : 0], access.facts);
    const Expr column = free_index(op->shape[op->transposed ? 0 : 1], access.facts);
    access.indices = {op->places[0].index + row * op->value + column};
    touch.indices = indices_of(access);
  }

  /// A variable that takes all its values in each iteration.
  Expr free_index(int extent, Facts& facts) {
    ir::Var index("index");
    facts = facts.with_range(index, ir::range_to(extent));
    facts_ = facts_.with_range(index, ir::range_to(extent));
    return index;
  }

  std::vector<Expr> indices_of(const access::Access& access) {
    std::vector<Expr> indices = access.indices;
    Facts facts = access.facts;
    if (const Expr vector = indices.back(); !vector.type().is_scalar()) {
      if (!vector.is(ir::Op::Ramp)) return {};
      indices.back() = vector[0] + vector[1] * free_index(vector.type().lanes, facts);
    }
    const auto layout = layouts_.find(access.buffer);
    if (layout == layouts_.end()) return indices;
    std::vector<Expr> digits;
    Expr rest = indices[0];
    for (const int64_t stride : layout->second.strides) {
      digits.push_back(arith::simplify(floor_div(rest, stride), facts));
      rest = arith::simplify(floor_mod(rest, stride), facts);
    }
    return digits;
  }

  /// Where it may be, in the iterations that are kept; but with `loop` at `values`, and the loops inside that whole.
  std::optional<Box> box_of(const Touch& touch, const For* loop = nullptr, Interval values = {}) const {
    Facts facts = facts_;
    bool is_inside = false;
    for (const For* each : touch.loops) {
      const auto kept = is_inside ? kept_.end() : kept_.find(each);
      is_inside = is_inside || each == loop;
      if (each != loop && kept == kept_.end()) {
        facts = facts.with_range(each->var, each->range);
        continue;
      }
      const Interval own = each == loop ? values : kept->second;
      if (is_empty(own)) return std::nullopt;
      facts = facts.with_range(each->var, range_of(*each, own));
    }
    Box box;
    for (const Expr& index : touch.indices) box.push_back(arith::bounds_of(index, facts));
    return box;
  }

  bool is_needed(const For* loop, Interval values) const {
    return llvm::any_of(touches_, [&](const Touch& touch) {
      const auto needed = needed_.find(touch.buffer);
      const bool outlives = llvm::is_contained(std::span(touch.loops).subspan(touch.outside), loop);
      if (!touch.writes || !outlives || needed == needed_.end()) return false;
      const std::optional<Box> box = box_of(touch, loop, values);
      return box && llvm::none_of(llvm::zip(*box, needed->second), [](const auto& both) {
               return is_empty(intersect(std::get<0>(both), std::get<1>(both)));
             });
    });
  }

  /// The least or the greatest of the values that may be needed.
  std::optional<int64_t> end_of(const For* loop, Interval values, bool least, int& steps) const {
    if (!is_needed(loop, values)) return std::nullopt;
    if (values.is_point() || --steps < 0) return least ? values.lo : values.hi;
    const int64_t middle = values.lo + (values.hi - values.lo) / 2;
    const std::array<Interval, 2> halves{{{values.lo, middle}, {middle + 1, values.hi}}};
    const std::optional<int64_t> found = end_of(loop, halves[least ? 0 : 1], least, steps);
    return found ? found : end_of(loop, halves[least ? 1 : 0], least, steps);
  }

  Interval narrowed(const For* loop, Interval whole) const {
    std::array steps{kMaxSteps, kMaxSteps};
    const std::optional<int64_t> lo = end_of(loop, whole, true, steps[0]);
    const std::optional<int64_t> hi = lo ? end_of(loop, {*lo, whole.hi}, false, steps[1]) : lo;
    return lo && hi ? Interval{*lo, *hi} : kNothing;
  }

  /// Whether that is more than was needed before.
  bool need(const Touch& touch) {
    const std::optional<Box> box = box_of(touch);
    if (!box) return false;
    const auto [needed, is_new] = needed_.try_emplace(touch.buffer, *box);
    Box grown;
    for (const auto& [old, more] : llvm::zip(needed->second, *box)) grown.push_back(hull(old, more));
    return std::exchange(needed->second, grown) != grown || is_new;
  }

  Stmt rewritten(const Stmt& stmt) const {
    Stmt result = ir::map_children(stmt, [&](const Stmt& child) { return rewritten(child); });
    const auto kept = kept_.find(stmt.as<For>());
    if (kept == kept_.end()) return result;
    For loop = *result.as<For>();
    loop.range = range_of(loop, kept->second);
    return loop;
  }

  Stmt root_;
  std::unordered_map<ir::Buffer, Layout> layouts_;
  Facts facts_;
  ir::BufferMap sources_;
  std::vector<Touch> touches_;
  std::vector<std::pair<const For*, Interval>> loops_;  ///< Those that may be cut, outer ones first.
  std::unordered_map<const For*, Interval> kept_;
  std::unordered_map<ir::Buffer, Box> needed_;
};

/// The kernel as six loops, of which the outer three are the grid's.
Stmt as_loops(const lower::Kernel& kernel) {
  Stmt body = kernel.body;
  const auto wrap = [&](const lower::LaunchAxis& axis, const char* level) {
    body = For{.var = axis.index.defined() ? axis.index : ir::Var(level),
               .range = ir::range_to(axis.extent),
               .kind = ir::LoopKind::Thread,
               .thread = level,
               .body = body};
  };
  for (const lower::LaunchAxis& axis : kernel.block) wrap(axis, "threadIdx");
  for (const ir::Buffer& buffer : kernel.shared) body = ir::Allocate{buffer, body};
  for (const lower::LaunchAxis& axis : kernel.grid) wrap(axis, "blockIdx");
  return body;
}

void take_loops(lower::Kernel& kernel, Stmt nest) {
  ir::VarMap shifts;
  for (lower::LaunchAxis& axis : llvm::reverse(kernel.grid)) {
    const For loop = *nest.as<For>();
    axis.extent = loop.range.extent;
    shifts[loop.var] = loop.var + loop.range.min;
    nest = loop.body;
  }
  for (size_t skipped = 0; skipped < kernel.shared.size() + kernel.block.size(); ++skipped) {
    nest = Stmt(skipped < kernel.shared.size() ? nest.as<ir::Allocate>()->body : nest.as<For>()->body);
  }
  kernel.body = ir::substitute(nest, shifts);
}

}  // namespace

std::optional<ir::Function> slice(const ir::Function& function, const Bindings& bindings, const Patch& patch) {
  if (patch.argument >= function.params.size()) return std::nullopt;
  const ir::Buffer& buffer = function.params[patch.argument].buffer;
  if (!buffer.defined() || !buffer->type.is_scalar()) return std::nullopt;
  ir::Function result = function;
  result.body = Slicer(function.body, bindings, {}).cut(buffer, patch);
  return result.body.defined() ? std::optional(std::move(result)) : std::nullopt;
}

std::optional<lower::Program> slice(const lower::Program& program, const Bindings& bindings, const Patch& patch) {
  std::unordered_map<ir::Buffer, Layout> layouts;
  for (const lower::Argument& argument : program.arguments) {
    if (!argument.flat.defined()) continue;
    const Layout layout(argument.declared.buffer, bindings);
    if (layout.offset == 0 && layout.strides == dense_strides(layout.shape)) layouts.emplace(argument.flat, layout);
  }
  const lower::Argument& argument = program.arguments[patch.argument];
  if (!layouts.contains(argument.flat) || !argument.declared.buffer->type.is_scalar()) return std::nullopt;

  std::vector<Stmt> nests;
  for (const lower::Kernel& kernel : program.kernels) nests.push_back(as_loops(kernel));
  const Stmt cut = Slicer(ir::sequence(nests), bindings, layouts).cut(argument.flat, patch);
  if (!cut.defined()) return std::nullopt;
  nests = statements_of(cut);
  lower::Program result = program;
  for (size_t i = 0; i < nests.size(); ++i) take_loops(result.kernels[i], nests[i]);
  return result;
}

}  // namespace heddle::codegen::sim
