#include "analysis/te/translate.h"

#include <set>

#include <llvm/ADT/STLExtras.h>

#include "analysis/access/regions.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"
#include "analysis/te/blocks.h"
#include "analysis/te/refusal.h"
#include "analysis/te/views.h"

namespace heddle::te {
namespace {

using ir::Expr;
using ir::Stmt;

Stmt make_loop(const Loop& loop, const ir::Var& var, Stmt body) {
  if (loop.repeats) return body;
  ir::For result{.var = var,
                 .range = ir::range_to(loop.extent),
                 .kind = loop.marks.kind,
                 .body = std::move(body),
                 .origin = var.origin()};
  if (loop.thread()) {
    result.kind = ir::LoopKind::Thread;
    result.thread = loop.marks.thread->thread;
  }
  for (const Pragma& pragma : loop.marks.pragmas) {
    result.annotations["pragma_" + pragma.key] = {.scalar = pragma.value.defined() ? pragma.value : 1};
  }
  return result;
}

/// The stage's guards that are decided outside its loop at `position`.
Expr guards_outside(const Nest& nest, size_t position) {
  std::vector<Expr> guards = guards_of(nest);
  for (const Loop& loop : llvm::drop_begin(nest.loops, position)) {
    std::erase_if(guards, [&](const Expr& guard) { return ir::uses(guard, loop.var); });
  }
  return ir::all_of(guards);
}

ir::Block with_regions(ir::Block block) {
  access::Regions regions = access::infer_regions(block);
  block.reads = std::move(regions.reads);
  block.writes = std::move(regions.writes);
  return block;
}

/// A reduce axis whose start depends on the element is counted from that start, so that the loops in its binding are
/// its own.
ir::Block plain_block(const Nest& nest, Part part) {
  Operation op = nest.op;
  ir::VarMap values = values_of(nest.ranges, nest.offsets);
  for (size_t i = 0; i < op.reduce_axes().size(); ++i) {
    const Axis axis = op.reduce_axes()[i];
    if (llvm::none_of(op.axes, [&](const Axis& other) { return ir::uses(axis.domain.min, other.var); })) continue;
    map_exprs(op, [&](const Expr& expr) { return ir::substitute(expr, {{axis.var, axis.domain.min + axis.var}}); });
    op.reduction->axes[i].domain = ir::range_to(axis.domain.extent);
    values[axis.var] = nest.offsets.at(axis.var);
  }
  for (const Axis& axis : op.all_axes()) {
    values[axis.var] = arith::simplify(values.at(axis.var), nest.inside, arith::UnitVars::Keep);
  }
  return with_regions(make_block(op, part, values));
}

/// What `storage_align` and `double_buffer` ask of the buffers that the stage writes.
void annotate(const Nest& nest, ir::Block& block) {
  for (size_t dim = 0; dim < nest.op.axes.size(); ++dim) {
    const AxisMarks* marks = nest.stage->marks_of(nest.op.axes[dim]);
    for (size_t output = 0; marks != nullptr && marks->align_factor > 0 && output < block.writes.size(); ++output) {
      block.annotations["buffer_dim_align"].items.push_back(
          {.items = {{output}, {dim}, {marks->align_factor}, {marks->align_offset}}});
    }
  }
  if (nest.stage->double_buffer) block.annotations["double_buffer"] = {1};
}

class Translator {
 public:
  Translator(const Schedule& schedule, const Signature& signature)
      : schedule_(schedule),
        signature_(signature),
        plan_(make_plan(schedule)),
        buffers_(signature.buffers),
        function_(signature.head) {}

  Translation run() {
    choose_buffers();
    for (const Nest& nest : plan_.nests)
      residents_[nest.around.empty() ? nullptr : nest.around.back()].push_back(&nest);
    std::vector<Stmt> stmts = factor_checks();
    stmts.push_back(ir::replace_buffers(nests_at(nullptr, {}), buffers_));
    const Stmt body = ir::sequence(stmts);
    function_.body = ir::Block{.label = ir::Label("root"),
                               .allocations = ir::Allocations(allocations_[nullptr]),
                               .body = body,
                               .origin = function_.origin};
    add_free_scalars(function_);
    llvm::append_range(quirks_, find_quirks(schedule_, plan_, signature_));
    return {std::move(function_), std::move(plan_.errors), std::move(plan_.build_errors), std::move(quirks_)};
  }

 private:
  /// The bounds hold where the variables of the split factors are at least 1, which only sizes are known to be.
  std::vector<Stmt> factor_checks() const {
    std::vector<ir::Var> known = ir::sizes_of(function_);
    std::vector<Stmt> checks;
    for (const Nest& nest : plan_.nests) {
      for (const Relation& relation : nest.stage->relations) {
        for (const ir::Var& var : ir::vars_of(relation.factor.defined() ? relation.factor : relation.parts)) {
          if (!var.type().is_integer() || llvm::is_contained(known, var)) continue;
          known.push_back(var);
          checks.emplace_back(ir::Assert{ir::ge(var, 1), "a split needs a positive factor", relation.origin});
        }
      }
    }
    return checks;
  }

  // Buffers.

  void choose_buffers() {
    for (const Nest& nest : llvm::reverse(plan_.nests)) {
      for (size_t i = 0; i < nest.op.outputs.size(); ++i) {
        allocate(nest, nest.op.outputs[i]);
        if (nest.op.kind != OperationKind::Scan) continue;
        const Scan& scan = nest.op.scan;
        const ir::Buffer all_steps = buffers_.at(nest.op.outputs[i]);
        for (const auto* part : {&scan.init, &scan.update, &scan.state}) buffers_[(*part)[i].buffer()] = all_steps;
      }
    }
    for (const StageId id : schedule_.stages()) {
      if (schedule_[id].op->is_placeholder()) require_parameter(schedule_[id].op->outputs[0]);
    }
  }

  /// Lowering finds the place of a buffer from its accesses, which is where TVM realizes it. It would keep those of a
  /// scan's step for all the steps, so they are declared in their places.
  void allocate(const Nest& nest, const ir::Buffer& tensor) {
    const auto [found, is_new] = buffers_.try_emplace(tensor, tensor);
    if (!is_new && (found->second == tensor || ir::is_parameter(function_, found->second) || nest.is_state())) return;
    if (is_new && nest.scope != tensor->scope) {
      ir::BufferInfo info = *tensor;
      info.scope = nest.scope;
      found->second = ir::Buffer(std::move(info));
    }
    const bool in_step =
        llvm::any_of(nest.around, [](const Loop* loop) { return loop->axis.kind == AxisKind::Ordered; });
    std::vector<ir::Buffer>& declared = allocations_[in_step && nest.scope != "global" ? nest.around.back() : nullptr];
    declared.insert(declared.begin(), found->second);
  }

  /// Whether the placeholder is an argument of hybrid scripts that do not read it, and of nothing else.
  bool is_only_passed(const ir::Buffer& input) const {
    bool is_passed = false;
    bool is_read = false;
    for (const Nest& nest : plan_.nests) {
      const Extern& hybrid = nest.op.external;
      if (!hybrid.is_hybrid) for_each_read(nest.op, [&](const ir::Region& read) { is_read |= read.buffer == input; });
      for (size_t i = 0; hybrid.is_hybrid && i < hybrid.inputs.size(); ++i) {
        if (hybrid.inputs[i].buffer() != input) continue;
        is_passed = true;
        ir::walk_exprs(hybrid.body, [&](const Expr& expr) {
          is_read |= expr.is(ir::Op::Load) && expr.buffer() == hybrid.buffers[i];
        });
      }
    }
    return is_passed && !is_read;
  }

  void require_parameter(const ir::Buffer& input) {
    const auto [found, is_new] = buffers_.try_emplace(input, input);
    const bool is_state = llvm::any_of(plan_.nests, [&](const Nest& nest) {
      return llvm::any_of(nest.op.scan.state, [&](const Tensor& state) { return state.buffer() == input; });
    });
    if (is_state || ir::is_parameter(function_, found->second) || is_only_passed(input)) return;
    function_.params.push_back(parameter_for(found->second));
    plan_.errors.push_back(
        {.rule = "invalid-argument",
         .message = concat("the placeholder ", quote(input->name), " is read, and is not among the arguments"),
         .origin = function_.origin,
         .notes = {{"it is declared here", input->origin}},
         .help = "add it to the list of arguments"});
  }

  // Loops.

  /// The stages that are attached at a loop, or at the root, and then `rest`.
  Stmt nests_at(const Loop* place, const Stmt& rest) {
    std::vector<Stmt> stmts;
    for (const Nest* nest : residents_[place]) stmts.push_back(nest_of(*nest));
    stmts.push_back(rest);
    Stmt body = ir::sequence(stmts);
    if (place == nullptr || allocations_[place].empty()) return body;
    const ir::Block holder{.label = label(place->var.name() + "_step"), .body = body, .origin = place->var.origin()};
    ir::Block declared = with_regions(*ir::replace_buffers(holder, buffers_).as<ir::Block>());
    declared.allocations = ir::Allocations(allocations_[place]);
    for (auto* regions : {&declared.reads, &declared.writes}) {
      std::erase_if(*regions, [&](const ir::Region& region) { return declared.allocations.contains(region.buffer); });
    }
    return declared;
  }

  /// `body` in the stage's loops from `begin` to `end`, with what is attached to them.
  Stmt in_loops(const Nest& nest, size_t begin, size_t end, Stmt body) {
    for (size_t i = end; i-- > begin;) {
      const Loop& loop = nest.loops[i];
      body = make_loop(loop, loop.var, nests_at(&loop, body));
      // An extent that is read from memory, as that of a sparse row, is read only for the elements that there are.
      if (!ir::is_pure(loop.extent)) body = ir::guarded(guards_outside(nest, i), body, loop.var.origin());
    }
    return body;
  }

  Stmt nest_of(const Nest& nest) {
    if (nest.op.kind == OperationKind::Scan) return scan(nest);
    if (nest.op.kind == OperationKind::Extern) return in_loops(nest, 0, nest.loops.size(), external(nest));
    std::optional<Tile> tile;
    try {
      tile = match_tile(nest);
      for (const Diagnostic& doubt :
           tile ? check_views(nest, *tile, plan_, buffers_, signature_, function_) : Diagnostics()) {
        quirks_.push_back({doubt});
      }
    } catch (const Refusal& refusal) {
      plan_.errors.push_back(refusal.diagnostic());
      // A call of an intrinsic has no other form, and later caches may give it the buffers that it wants.
      if (nest.op.kind != OperationKind::IntrinsicCall) tile.reset();
      if (nest.op.kind == OperationKind::IntrinsicCall && !tile) return in_loops(nest, 0, nest.loops.size(), {});
    }
    return computation(nest, tile);
  }

  Stmt scan(const Nest& nest) {
    const Loop& last = nest.loops.back();
    const Stmt step = ir::guarded(ir::all_of(guards_of(nest)), nests_at(&last, {}), nest.op.origin);
    return in_loops(nest, 0, nest.loops.size() - 1, make_loop(last, last.var, step));
  }

  Stmt computation(const Nest& nest, const std::optional<Tile>& tile) {
    const size_t end = tile ? nest.outer_loops : nest.loops.size();
    size_t first_reduce = 0;
    while (first_reduce < end && !nest.loops[first_reduce].reduces) ++first_reduce;
    if (tile ? first_reduce == end : !nest.op.reduction || nest.reduces_across_threads()) {
      return in_loops(nest, 0, end, stored_where_asked(nest, block(nest, Part::Whole, tile)));
    }
    if (tile && !tile->intrinsic->reset.defined()) return in_loops(nest, 0, end, first_or_later(nest, tile));
    const Stmt start = init(nest, block(nest, Part::Init, tile), first_reduce, end);
    const Stmt steps = in_loops(nest, first_reduce, end, stored_where_asked(nest, block(nest, Part::Update, tile)));
    return in_loops(nest, 0, first_reduce, ir::sequence({start, steps}));
  }

  /// The start of a reduction, in copies of the spatial loops that lie inside its first reduce loop.
  static Stmt init(const Nest& nest, ir::Block block, size_t begin, size_t end) {
    std::vector<ir::Var> left_out;
    ir::VarMap copies;
    for (size_t i = begin; i < end; ++i) {
      const ir::Var& var = nest.loops[i].var;
      if (nest.loops[i].spreads) {
        copies[var] = ir::Var(var.name() + ".init", var.type(), var.origin());
      } else {
        left_out.push_back(var);
      }
    }
    std::vector<Expr> guards = ir::conjuncts(predicate_of(block));
    std::erase_if(guards, [&](const Expr& guard) { return ir::uses_any(guard, left_out); });
    block.predicate = guards.empty() ? Expr() : ir::all_of(guards);
    Stmt body = std::move(block);
    for (size_t i = end; i-- > begin;) {
      if (nest.loops[i].spreads) body = make_loop(nest.loops[i], copies.at(nest.loops[i].var).var(), body);
    }
    return ir::substitute(body, copies);
  }

  /// An intrinsic that cannot reset starts a reduction with its whole body.
  Stmt first_or_later(const Nest& nest, const std::optional<Tile>& tile) {
    std::vector<Expr> at_start;
    for (const Axis& axis : nest.op.reduce_axes()) {
      at_start.push_back(ir::eq(tile->corner.at(axis.var), nest.ranges.at(axis.var).min));
    }
    const Expr is_first = arith::simplify(ir::all_of(at_start), nest.inside);
    ir::Block first = block(nest, Part::Whole, tile);
    ir::Block later = block(nest, Part::Update, tile);
    first.predicate = ir::logical_and(predicate_of(first), is_first);
    later.predicate = ir::logical_and(predicate_of(later), ir::logical_not(is_first));
    return ir::sequence({first, later});
  }

  // Blocks.

  ir::Label label(const std::string& stem) {
    std::string name = stem;
    for (int number = 1; !names_.insert(name).second; ++number) name = concat(stem, "_", number);
    return ir::Label(name);
  }

  ir::Block block(const Nest& nest, Part part, const std::optional<Tile>& tile) {
    ir::Block result = tile ? make_block(nest.op, part, *tile) : plain_block(nest, part);
    result.label = label(result.label.name());
    if (const std::vector<Expr> guards = guards_of(nest); !guards.empty()) result.predicate = ir::all_of(guards);
    if (nest.role == Role::Update) result.iters[0].kind = ir::IterKind::Scan;
    if (part != Part::Init) annotate(nest, result);
    return result;
  }

  /// The block under the stage's store predicate. A thread axis that it names and that no loop around the block is
  /// bound to gets a loop of its own, like one elsewhere in the kernel.
  Stmt stored_where_asked(const Nest& nest, ir::Block block) const {
    const Expr& asked = nest.stage->store_predicate;
    if (!asked.defined()) return block;
    ir::VarMap values = values_of(nest.ranges, nest.offsets);
    const Loops around = nest.all_loops();
    Loops added;
    for (const ir::Var& var : ir::vars_of(asked)) {
      if (values.contains(var) || nest.outside.find(var) != nullptr) continue;
      const Loop* loop = find_thread(var, around.empty() ? nullptr : around.front());
      if (loop == nullptr) continue;
      const auto own = llvm::find_if(around, [&](const Loop* other) {
        return other->marks.thread && other->marks.thread->thread == loop->marks.thread->thread;
      });
      values[var] = own != around.end() ? (*own)->var : loop->var.fresh();
      if (own == around.end()) added.push_back(loop);
    }
    const Expr predicate = ir::substitute(asked, values);
    if (nest.reduces_across_threads() && added.empty()) {
      block.annotations["store_predicate"] = {predicate};
      return block;
    }
    block.predicate = ir::logical_and(predicate_of(block), predicate);
    Stmt body = std::move(block);
    for (const Loop* loop : added) body = make_loop(*loop, values.at(loop->marks.thread->var).var(), body);
    return body;
  }

  /// A loop that is bound to that thread axis, inside or at the outermost loop `top`.
  const Loop* find_thread(const ir::Var& thread, const Loop* top) const {
    for (const Nest& nest : plan_.nests) {
      const Loops loops = nest.all_loops();
      for (const Loop* loop : loops) {
        if (loops.front() == top && loop->marks.thread && loop->marks.thread->var == thread) return loop;
      }
    }
    return nullptr;
  }

  /// The statement over the tensors themselves.
  Stmt external(const Nest& nest) {
    const Operation& op = nest.op;
    ir::BufferMap tensors;
    ir::VarMap layout = values_of(nest.ranges, nest.offsets);
    const size_t inputs = op.external.inputs.size();
    for (size_t i = 0; i < op.external.buffers.size(); ++i) {
      const ir::Buffer& view = op.external.buffers[i];
      const ir::Buffer& tensor = tensors[view] = i < inputs ? op.external.inputs[i].buffer() : op.outputs[i - inputs];
      const auto define = [&](const Expr& field, const Expr& value) {
        if (field.is(ir::Op::Var) && !field.same(value)) layout.emplace(field.var(), value);
      };
      define(view->elem_offset, 0);
      for (size_t dim = 0; dim < view->shape.size(); ++dim) {
        define(view->shape[dim], tensor->shape[dim]);
        if (dim < view->strides.size())
          define(view->strides[dim], ir::product(std::span(tensor->shape).subspan(dim + 1)));
      }
    }
    const Stmt body = ir::replace_buffers(ir::substitute(ir::duplicate(op.external.body), layout), tensors);
    const ir::Block block = with_regions({.label = label(op.name), .body = body, .origin = op.origin});
    return ir::guarded(ir::all_of(guards_of(nest)), block, op.origin);
  }

  const Schedule& schedule_;
  const Signature& signature_;
  Plan plan_;
  ir::BufferMap buffers_;  ///< From a tensor's to the function's.
  ir::Function function_;
  std::unordered_map<const Loop*, std::vector<const Nest*>> residents_;  ///< Null stands for the root.
  std::unordered_map<const Loop*, std::vector<ir::Buffer>> allocations_;
  std::set<std::string> names_;
  std::vector<Quirk> quirks_;
};

}  // namespace

Translation translate(const Schedule& schedule, const Signature& signature) {
  return Translator(schedule, signature).run();
}

}  // namespace heddle::te
