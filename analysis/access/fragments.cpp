#include "analysis/access/fragments.h"

#include <algorithm>
#include <array>

#include "analysis/access/register_calls.h"
#include "analysis/arith/simplify.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/ir/substitute.h"
#include "analysis/ir/visit.h"

namespace heddle::access {
namespace {

using ir::Expr;
using ir::Op;
using ir::Stmt;
using Extents = std::array<int64_t, 2>;

/// The block's body, if that is one call of this name with so many arguments.
Expr call_in(const ir::Block& block, std::string_view name, size_t arity) {
  const std::vector<Stmt> stmts = ir::statements_of(block.body);
  const auto* evaluate = stmts.size() == 1 && !block.init.defined() ? stmts[0].as<ir::Evaluate>() : nullptr;
  if (evaluate == nullptr || !evaluate->value.is(Op::Call)) return {};
  return evaluate->value.name() == name && evaluate->value.operands().size() == arity ? evaluate->value : Expr();
}

/// The matrix that an argument points into, or null.
const ir::Match* tile_at(const ir::Block& block, const Expr& address) {
  for (const ir::Match& match : block.matches) {
    const auto is_it = [&](const Expr& part) {
      return (part.is(Op::Pointer) || part.is(Op::Load)) && part.buffer() == match.buffer;
    };
    if (match.buffer->shape.size() == 2 && ir::contains(address, is_it)) return &match;
  }
  return nullptr;
}

Extents turned(const Extents& extents, bool turn) { return turn ? Extents{extents[1], extents[0]} : extents; }

/// Zeros if there is no tile of constant size.
Extents extents_of(const ir::Match* tile) {
  if (tile == nullptr) return {};
  const std::span<const ir::Range> ranges = std::span(tile->source.ranges).last(2);
  return {ranges[0].extent.as_int().value_or(0), ranges[1].extent.as_int().value_or(0)};
}

bool is_factor(const ir::Match& tile) { return tile.buffer->scope.starts_with("wmma.matrix_"); }

/// The rows and columns of the fragment that a call's m, n and k give.
Extents declared_extents(const ir::Match& tile, const Expr& call) {
  const bool is_b = tile.buffer->scope.starts_with("wmma.matrix_b");
  const bool is_a = is_factor(tile) && !is_b;
  return {call[is_b ? 3 : 1].as_int().value_or(-1), call[is_a ? 3 : 2].as_int().value_or(-1)};
}

bool is_column_major(const Expr& call) { return call[7].is(Op::String) && call[7].name() == "col_major"; }

/// A block in loops over its iterators, the third of which reduces.
class Nest {
 public:
  Nest(std::span<const int64_t> extents, Origin origin) : block_{.label = ir::Label("wmma"), .origin = origin} {
    for (const int64_t extent : extents) {
      const std::string name(1, "ijk"[block_.iters.size()]);
      const ir::IterKind kind = name == "k" ? ir::IterKind::Reduce : ir::IterKind::Spatial;
      block_.iters.push_back({ir::Var("v" + name), kind, ir::range_to(extent), ir::Var(name)});
    }
  }

  Expr element(const ir::Match& tile, size_t row, size_t column, bool turn = false) const {
    const std::array<Expr, 2> indices{block_.iters[turn ? column : row].var, block_.iters[turn ? row : column].var};
    return ir::load(tile.buffer, indices, block_.origin);
  }

  const ir::Var& var(size_t axis) const { return block_.iters[axis].var; }

  arith::Facts facts() const {
    arith::Facts facts;
    for (const ir::BlockIter& iter : block_.iters) facts = facts.with_range(iter.var, iter.domain);
    return facts;
  }

  Stmt storing(const Expr& target, const Expr& value) const {
    ir::Block block = block_;
    block.body = ir::Store{target.buffer(), {target[0], target[1]}, ir::cast(target.type(), value), block.origin};
    Stmt body = block;
    for (auto iter = block.iters.rbegin(); iter != block.iters.rend(); ++iter) {
      body = ir::For{.var = iter->value.var(), .range = iter->domain, .body = body, .origin = block.origin};
    }
    return body;
  }

 private:
  ir::Block block_;
};

/// A factor keeps the layout that it has in memory. An accumulator has only one.
Stmt transfer(const ir::Block& block, const Expr& call, bool loads) {
  const ir::Match* fragment = tile_at(block, call[0]);
  const ir::Match* memory = tile_at(block, call[5]);
  if (fragment == nullptr) return {};
  const Extents in_memory = turned(declared_extents(*fragment, call), is_column_major(call));
  const bool turns = is_column_major(call) && !is_factor(*fragment);
  if (extents_of(memory) != in_memory || extents_of(fragment) != turned(in_memory, turns)) return {};
  const Nest nest(in_memory, block.origin);
  const Expr held = nest.element(*fragment, 0, 1, turns);
  return loads ? nest.storing(held, nest.element(*memory, 0, 1)) : nest.storing(nest.element(*memory, 0, 1), held);
}

Stmt fill(const ir::Block& block, const Expr& call) {
  const ir::Match* sums = tile_at(block, call[0]);
  if (sums == nullptr || is_factor(*sums) || extents_of(sums) != declared_extents(*sums, call)) return {};
  const Nest nest(extents_of(sums), block.origin);
  // TVM's intrinsics clear integers with a floating-point zero too.
  const bool clears = call[5].is(Op::Float) && call[5].float_value() == 0;
  return nest.storing(nest.element(*sums, 0, 1), clears ? ir::int_literal(0, sums->buffer->type) : call[5]);
}

/// Follows the calls on registers in one block. Their operands keep the layout that the hardware gives them, so the
/// lanes and slots cancel out where the calls fit each other.
class RegisterCalls {
 public:
  RegisterCalls(const ir::Block& block, const std::unordered_set<ir::Buffer>& spaced)
      : block_(block), spaced_(spaced) {}

  Stmt meaning() {
    if (block_.init.defined() || !gather(block_.body, {}, false) || steps_.empty()) return {};
    if (Stmt product = joined(); product.defined()) return product;
    std::vector<Stmt> nests;
    for (const Step& step : steps_) nests.push_back(nest_of(step.call, step.elements));
    return ir::sequence(nests);
  }

 private:
  using Kind = RegisterCall::Kind;

  /// A call, and the elements of the matched tiles that its operands are.
  struct Step {
    RegisterCall call;
    std::vector<Expr> elements;
  };

  static constexpr int64_t kMostSteps = 64;

  /// Unrolls the statement into steps. False if it is anything but calls that 32 lanes make.
  bool gather(const Stmt& stmt, ir::VarMap values, bool in_lanes) {
    if (const auto* seq = stmt.as<ir::Seq>()) {
      return std::all_of(seq->stmts.begin(), seq->stmts.end(),
                         [&](const Stmt& inner) { return gather(inner, values, in_lanes); });
    }
    if (const auto* let = stmt.as<ir::Let>()) {
      values[let->var] = ir::substitute(let->value, values);
      return gather(let->body, values, in_lanes);
    }
    if (const auto* evaluate = stmt.as<ir::Evaluate>()) return in_lanes && add(ir::substitute(evaluate->value, values));
    const auto* loop = stmt.as<ir::For>();
    if (loop == nullptr || !loop->range.min.is_int(0)) return false;
    const int64_t extent = loop->range.extent.as_int().value_or(0);
    if (loop->kind == ir::LoopKind::Thread) {
      values[loop->var] = vars_.lane;
      return loop->thread == "threadIdx.x" && extent == kLanes && gather(loop->body, values, true);
    }
    for (int64_t trip = 0; trip < extent; ++trip) {
      values[loop->var] = trip;
      if (++trips_ > kMostSteps || !gather(loop->body, values, in_lanes)) return false;
    }
    return extent > 0;
  }

  bool add(const Expr& expr) {
    const std::optional<RegisterCall> call = read_register_call(expr, vars_);
    if (!call) return false;
    const arith::Facts facts = arith::Facts()
                                   .with_range(vars_.lane, ir::range_to(kLanes))
                                   .with_range(vars_.slot, ir::range_to(call->slots))
                                   .with_range(vars_.depth, ir::range_to(std::max(call->depth, 1)));
    Step step{*call};
    for (const CallOperand& operand : call->operands) {
      const ir::Match* tile = tile_of(buffer_at(operand.pointer));
      if (tile == nullptr || call->holds(step.elements.size()) != (tile->buffer->scope == "warp")) return false;
      // The lanes read before they write, which loops do not.
      if (!step.elements.empty() && tile_of(step.elements[0].buffer())->source.buffer == tile->source.buffer)
        return false;
      step.elements.push_back(element(*tile, operand, facts));
      if (!step.elements.back().defined()) return false;
    }
    steps_.push_back(std::move(step));
    return true;
  }

  const ir::Match* tile_of(const ir::Buffer& view) const { return tile_at(block_, ir::pointer_to(view)); }

  /// None unless the operand is sure to lie within the tile, wherever lowering puts that.
  Expr element(const ir::Match& tile, const CallOperand& operand, const arith::Facts& facts) const {
    const ir::Buffer& view = tile.buffer;
    const auto [rows, columns] = extents_of(&tile);
    const ir::Var stride("stride");
    const Expr offset = offset_in(view, operand, stride);
    const std::array known{vars_.lane, vars_.slot, vars_.depth, stride};
    if (!offset.defined() || !ir::is_pure(offset) || columns < 1) return {};
    for (const ir::Var& var : ir::vars_of(offset)) {
      if (std::find(known.begin(), known.end(), var) == known.end()) return {};
    }
    const auto at = [&, height = rows, width = columns](const Expr& row, const Expr& column) {
      const Expr is_inside = logical_and(in_range(row, ir::range_to(height)), in_range(column, ir::range_to(width)));
      if (!arith::evidently(is_inside, facts)) return Expr();
      return ir::load(view, std::array{arith::simplify(row, facts), arith::simplify(column, facts)}, block_.origin);
    };
    if (const std::optional<Expr> row = arith::stride_in(offset, stride, facts)) {
      if (Expr found = at(*row, ir::substitute(offset, {{stride, 0}})); found.defined()) return found;
    }
    const ir::Buffer& source = tile.source.buffer;
    if (spaced_.contains(source) || !source->strides.empty() || !source->shape.back().is_int(columns)) return {};
    const Expr flat = ir::substitute(offset, {{stride, columns}});
    return at(floor_div(flat, columns), floor_mod(flat, columns));
  }

  /// How far the operand lies from the view's first element, if its rows are `stride` apart.
  Expr offset_in(const ir::Buffer& view, const CallOperand& operand, const Expr& stride) const {
    const Expr& pointer = operand.pointer;
    Expr start = operand.offset;
    if (pointer.is(Op::Call) && pointer.name() == "address_of") {
      start = start + pointer[0][0] * stride + pointer[0][1];
    } else if (view->elem_offset.is(Op::Var)) {
      start = start + (pointer.is(Op::Call) ? pointer[2] : Expr(0)) - view->elem_offset;
    } else {
      return {};
    }
    ir::VarMap layout;
    for (size_t dim = 0; dim < view->strides.size(); ++dim) {
      if (view->strides[dim].is(Op::Var)) layout.emplace(view->strides[dim].var(), dim == 0 ? stride : Expr(1));
    }
    start = ir::substitute(start, {{vars_.lane, operand.giver}}) + operand.past + operand.rows * operand.stride;
    return arith::simplify(ir::substitute(start, layout));
  }

  /// Products whose operands move on by equal steps, as one that is so much wider and deeper. None for other calls.
  Stmt joined() const {
    const RegisterCall& call = steps_[0].call;
    std::vector<std::vector<const Step*>> grid;  // A row for each target.
    for (const Step& step : steps_) {
      if (step.call.kind != Kind::Multiply || step.call.depth != call.depth) return {};
      const auto adds_alike = [&](const auto& row) { return equal(row[0]->elements[0], step.elements[0]); };
      const auto row = std::find_if(grid.begin(), grid.end(), adds_alike);
      (row == grid.end() ? grid.emplace_back() : *row).push_back(&step);
    }
    std::vector<Expr> elements;
    for (const Expr& start : steps_[0].elements) {
      const size_t operand = elements.size();
      const auto slot = [&](size_t wide, size_t deep) { return grid[wide][deep]->elements[operand][1]; };
      const Expr sideways = grid.size() > 1 ? arith::simplify(slot(1, 0) - start[1]) : 0;
      const Expr onwards = grid[0].size() > 1 ? arith::simplify(slot(0, 1) - start[1]) : 0;
      const Expr general =
          ir::load(start.buffer(), std::array{start[0], start[1] + sideways * wide_ + onwards * deep_});
      for (size_t wide = 0; wide < grid.size(); ++wide) {
        if (grid[wide].size() != grid[0].size()) return {};
        for (size_t deep = 0; deep < grid[0].size(); ++deep) {
          const Expr& found = grid[wide][deep]->elements[operand];
          const Expr wanted = ir::substitute(general, {{wide_, wide}, {deep_, deep}});
          if (found.buffer() != wanted.buffer() || !arith::evidently_equal(found[0], wanted[0]) ||
              !arith::evidently_equal(found[1], wanted[1])) {
            return {};
          }
        }
      }
      elements.push_back(with_origin(general, block_.origin));
    }
    return nest_of(call, elements, std::ssize(grid), std::ssize(grid[0]));
  }

  /// A load or fill goes through the registers, and the others through the rows and columns of the sums.
  Stmt nest_of(const RegisterCall& call, std::vector<Expr> elements, int64_t wide = 1, int64_t deep = 1) const {
    std::vector<int64_t> extents{kLanes, call.slots};
    if (call.kind == Kind::Store) extents = {16, 16};
    if (call.kind == Kind::Multiply) extents = {16, 8 * wide, call.depth * deep};
    const Nest nest(extents, block_.origin);
    std::array<Expr, 2> place{nest.var(0), nest.var(1)};
    ir::VarMap values;
    if (call.kind == Kind::Store) place = lane_and_slot(16, 16, nest.var(0), nest.var(1));
    if (call.kind == Kind::Multiply) {
      place = lane_and_slot(16, 16, nest.var(0), floor_mod(nest.var(1), 8));
      values = {{vars_.depth, floor_mod(nest.var(2), call.depth)},
                {wide_, floor_div(nest.var(1), 8)},
                {deep_, floor_div(nest.var(2), call.depth)}};
    }
    values.insert({{vars_.lane, place[0]}, {vars_.slot, place[1]}});
    for (Expr& element : elements) element = arith::simplify(ir::substitute(element, values), nest.facts());
    const Expr& target = elements[0];
    if (call.kind == Kind::Fill) return nest.storing(target, ir::int_literal(0, target.type()));
    if (call.kind != Kind::Multiply) return nest.storing(target, elements[1]);
    return nest.storing(target, target + cast(target.type(), elements[1]) * cast(target.type(), elements[2]));
  }

  const ir::Block& block_;
  const std::unordered_set<ir::Buffer>& spaced_;
  CallVars vars_{ir::Var("lane")};
  ir::Var wide_{"wide"};  ///< Counts the joined calls that add to different sums,
  ir::Var deep_{"deep"};  ///< and those that add to the same.
  std::vector<Step> steps_;
  int64_t trips_ = 0;
};

/// Views, and the buffers whose rows the block has storage_align pad.
void add_spaced(const ir::Block& block, std::unordered_set<ir::Buffer>& spaced) {
  static constexpr std::string_view kPadding = "buffer_dim_align";
  const auto pads = [](const Stmt& stmt) {
    return stmt.as<ir::Block>() != nullptr && stmt.as<ir::Block>()->annotations.contains(kPadding);
  };
  for (const ir::Match& match : block.matches) {
    spaced.insert(match.buffer);
    if (ir::contains(block.body, pads)) spaced.insert(match.source.buffer);
  }
  if (!block.annotations.contains(kPadding)) return;
  for (const ir::Region& written : block.writes) spaced.insert(written.buffer);
}

}  // namespace

Fragments::Fragments(const Stmt& body) {
  ir::walk(body, [&](const Stmt& stmt) {
    const auto* block = stmt.as<ir::Block>();
    if (block == nullptr) return;
    add_spaced(*block, spaced_);
    const Expr call = call_in(*block, "tvm_load_matrix_sync", 8);
    if (call.defined() && transfer(*block, call, true).defined()) {
      transposed_.emplace(tile_at(*block, call[0])->source.buffer, is_column_major(call));
    }
  });
}

Stmt Fragments::meaning_of(const ir::Block& block) const {
  if (block.matches.empty()) return {};
  if (const Expr call = call_in(block, "tvm_fill_fragment", 6); call.defined()) return fill(block, call);
  if (const Expr call = call_in(block, "tvm_load_matrix_sync", 8); call.defined()) return transfer(block, call, true);
  if (const Expr call = call_in(block, "tvm_store_matrix_sync", 8); call.defined()) return transfer(block, call, false);
  const Expr call = call_in(block, "tvm_mma_sync", 8);
  return call.defined() ? product(block, call) : RegisterCalls(block, spaced_).meaning();
}

Stmt Fragments::product(const ir::Block& block, const Expr& call) const {
  const ir::Match* sums = tile_at(block, call[0]);
  const ir::Match* a = tile_at(block, call[2]);
  const ir::Match* b = tile_at(block, call[4]);
  if (sums == nullptr || sums != tile_at(block, call[6]) || a == nullptr || b == nullptr) return {};
  if (!transposed_.contains(a->source.buffer) || !transposed_.contains(b->source.buffer)) return {};
  const bool turns_a = transposed_.at(a->source.buffer);
  const bool turns_b = transposed_.at(b->source.buffer);
  const auto [m, k] = turned(extents_of(a), turns_a);
  const auto [depth, n] = turned(extents_of(b), turns_b);
  if (k < 1 || k != depth || extents_of(sums) != Extents{m, n}) return {};
  const Nest nest(std::array{m, n, k}, block.origin);
  const Expr sum = nest.element(*sums, 0, 1);
  return nest.storing(sum, sum + ir::cast(sum.type(), nest.element(*a, 0, 2, turns_a)) *
                                     ir::cast(sum.type(), nest.element(*b, 2, 1, turns_b)));
}

}  // namespace heddle::access
