#include <algorithm>

#include "analysis/access/context.h"
#include "analysis/access/register_calls.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/peer.h"
#include "analysis/lower/warp_passes.h"

namespace heddle::lower {

using namespace ir;
using arith::Facts;
using Kind = MatrixOp::Kind;

namespace {

/// The store of a nest of marked loops, and what stands around it.
struct Tile {
  MatrixOp op;
  std::vector<Var> vars;
  Facts facts;
  Peer peer;
  Origin origin;

  /// The value in the first iteration, or else in the second one of `stepped`.
  Expr at_start(const Expr& expr, const Var& stepped = {}) const {
    VarMap start;
    for (const Var& var : vars) start.emplace(var, var == stepped ? 1 : 0);
    return arith::simplify(substitute(expr, start), facts);
  }
};

/// The first load in `value` from a buffer whose scope starts so.
Place loaded_from(const Expr& value, std::string_view scope) {
  Place place;
  walk(value, [&](const Expr& expr) {
    if (!place.buffer.defined() && expr.is(Op::Load) && expr.buffer()->scope.starts_with(scope)) {
      place = {expr.buffer(), expr[0]};
    }
  });
  return place;
}

class Closer {
 public:
  Closer(const Stmt& nest, arith::Prover& prover, Diagnostics& faults) : prover_(prover), faults_(faults) {
    for (Stmt stmt = nest; is_launched(stmt); stmt = Stmt(stmt.as<For>()->body)) launch_.push_back(stmt);
  }

  Stmt close(const Stmt& nest, Facts facts) {
    for (const Stmt& loop : launch_) facts = access::facts_inside(loop, loop.as<For>()->body, facts);
    const Stmt body = launch_.empty() ? nest : launch_.back().as<For>()->body;
    const Peer peer = form_warps(find_path(body, is_marked).back().origin());
    launch_.push_back(body);
    return replace_at(launch_, visit(body, {.facts = facts, .peer = peer}));
  }

 private:
  /// Any other lane of the same warp.
  Peer form_warps(Origin call) {
    VarMap others;
    std::vector<int64_t> extents;
    std::vector<Note> notes;
    Expr number = 0;
    int64_t threads = 1;
    for (int dimension = 0; dimension < 3; ++dimension) {
      const For* loop = thread_loop(launch_, dimension);
      extents.push_back(loop == nullptr ? 1 : loop->range.extent.as_int().value_or(0));
      if (extents.back() == 1) continue;
      // An axis whose neighbours are whole warps apart cannot differ within one.
      if (threads % kWarpSize == 0) continue;
      if (extents.back() <= 0 || !kInt32.holds(threads * extents.back())) {
        throw not_analyzed(concat("the extent ", loop->range.extent, " of ", loop->thread, " may not make whole warps"),
                           loop->origin);
      }
      notes.push_back({concat(loop->thread, " has the extent ", extents.back()), loop->origin});
      others_.emplace_back(loop->var.fresh(), loop->range);
      others.emplace(loop->var, others_.back().first);
      number = number + loop->var * threads;
      threads *= extents.back();
    }
    same_warp_ = eq(floor_div(number, kWarpSize), floor_div(substitute(number, others), kWarpSize));
    if (threads % kWarpSize != 0 && !launch_.empty()) {
      is_faulty_ = true;
      faults_.push_back({.rule = "warp-extent",
                         .message = concat("the tensor cores need whole warps of 32 threads, but a block has ",
                                           count_of(threads, "thread"), " (", join(extents, " x "), ")"),
                         .origin = call,
                         .notes = std::move(notes),
                         .help = "bind a loop of extent 32, such as one that fetches the operands, to threadIdx.x"});
    }
    return Peer(std::move(others));
  }

  Stmt visit(const Stmt& stmt, const Tile& outside) {
    if (outside.vars.empty() && !contains(stmt, is_marked)) return stmt;
    const auto within = [&](const Stmt& child) {
      return Tile{outside.op, outside.vars, access::facts_inside(stmt, child, outside.facts),
                  outside.peer.inside(stmt, child), child.origin()};
    };
    if (const auto* store = stmt.as<Store>())
      return Evaluate{call_of(op_of(*store, outside), store->origin), store->origin};
    if (!is_marked(stmt)) return map_children(stmt, [&](const Stmt& child) { return visit(child, within(child)); });
    const For& loop = *stmt.as<For>();
    Tile tile = within(loop.body);
    tile.op = *mark_of(loop);
    tile.vars.push_back(loop.var);
    return visit(loop.body, tile);
  }

  MatrixOp op_of(const Store& store, const Tile& tile) {
    MatrixOp op = tile.op;
    op.places = {{store.buffer, tile.at_start(store.indices[0])}};
    const Expr value = tile.at_start(store.value);
    if (op.kind == Kind::Fill) {
      op.value = value;
    } else if (op.kind == Kind::Multiply) {
      for (const char* scope : {"wmma.matrix_a", "wmma.matrix_b", "wmma.accumulator"}) {
        op.places.push_back(loaded_from(value, scope));
      }
    } else if (op.kind == Kind::LoadRegisters) {
      op.places.push_back(own_row(store.value, tile));
    } else if (op.kind == Kind::MultiplyRegisters) {
      op.places.insert(op.places.end(), {factors(0, store.value, tile), factors(1, store.value, tile), op.places[0]});
    } else {
      op.places.push_back({value.buffer(), value[0]});
      op.value = stride_of(op, op.kind == Kind::Load ? store.value[0] : store.indices[0], tile);
    }
    for (const Place& place : op.places) {
      if (storage_of(place.buffer) != Storage::Local) continue;
      require(eq(floor_mod(place.index * place.buffer->type.bits, 32), 0), tile.facts,
              invalid_fragment(
                  concat("an operand of the tensor cores starts inside a register of ", quote(place.buffer->name)),
                  tile.origin, "start it at a multiple of 4 bytes"));
    }
    check_lanes(op, tile);
    return op;
  }

  /// The row that this lane names for ldmatrix, read off the first lane that gets a part of it.
  Place own_row(const Expr& element, const Tile& tile) {
    const Var& lane = thread_loop(launch_, 0)->var;
    const Expr line = floor_mod(lane, 8);
    const Expr start = floor_div(floor_mod(lane, tile.op.shape[0]), 8) * (32 / element.type().bits);
    const VarMap first{{lane, tile.op.transposed ? floor_div(line, 2) : line * 4},
                       {tile.vars[0], start + (tile.op.transposed ? floor_mod(line, 2) : 0)}};
    Place row{element.buffer(), arith::simplify(substitute(element[0], first), tile.facts)};
    const int piece = kMatrixRowBits / row.buffer->type.bits;
    require(eq(floor_mod(row.index, piece), 0), tile.facts,
            invalid_fragment(concat("a row for ldmatrix starts at element ", row.index, " of ", quote(row.buffer->name),
                                    ", and must start at a multiple of ", piece),
                             tile.origin, concat("pad the rows to a multiple of ", piece, " elements")));
    return row;
  }

  /// The registers that mma takes a factor from: those of the shuffle in `sum` that reads what mma does.
  Place factors(size_t which, const Expr& sum, const Tile& tile) {
    Place found;
    walk(sum, [&](const Expr& expr) {
      const std::optional<LaneOp> shuffle = as_lane_op(expr);
      if (!shuffle || found.buffer.defined() || !shuffle->value.is(Op::Load)) return;
      const Place place{shuffle->value.buffer(), tile.at_start(shuffle->value[0])};
      const std::array<Expr, 2> wanted =
          access::factor_place(which, thread_loop(launch_, 0)->var, tile.vars[0], tile.vars[1], 32 / expr.type().bits);
      const Expr fits = logical_and(eq(shuffle->lane, wanted[0]), eq(shuffle->value[0], place.index + wanted[1]));
      if (!tile.peer.varies(place.index) && prover_.prove(fits, tile.facts).proved()) found = place;
    });
    if (!found.buffer.defined()) throw not_analyzed("a lane may give mma elements that it does not hold", tile.origin);
    return found;
  }

  /// The distance between the lines of the tile in memory, whose elements are at `index`.
  Expr stride_of(const MatrixOp& op, const Expr& index, const Tile& tile) {
    const Place& memory = op.places[op.kind == Kind::Load ? 1 : 0];
    const size_t along = op.transposed ? 0 : 1;
    Expr stride = arith::simplify(tile.at_start(index, tile.vars[1 - along]) - memory.index, tile.facts);
    const std::string name = quote(memory.buffer->name);
    const int length = fragment_shape(op.places[op.kind == Kind::Load ? 0 : 1].buffer, op.shape)[along];
    const int piece = std::min(length, kMatrixRowBits / memory.buffer->type.bits);
    const std::string multiple = concat("a multiple of ", piece, " elements");
    require(eq(floor_mod(stride, piece), 0), tile.facts,
            invalid_fragment(
                concat("the rows of ", name, " lie ", stride, " elements apart, and the tensor cores need ", multiple),
                tile.origin, concat("pad the rows to ", multiple, ", as storage_align does for a cache")));
    require(eq(floor_mod(memory.index, piece), 0), tile.facts,
            invalid_fragment(concat("the tile starts at element ", memory.index, " of ", name,
                                    ", and the tensor cores need ", multiple),
                             tile.origin, "stage the tile in shared memory, where it starts a row"));
    if (!prover_.prove(eq(index, memory.index + tile.vars[1 - along] * stride + tile.vars[along]), tile.facts)
             .proved()) {
      throw not_analyzed(concat("the tile of ", name, " may not lie in rows of equal distance"), tile.origin);
    }
    return stride;
  }

  void check_lanes(const MatrixOp& op, const Tile& tile) {
    Facts both = tile.facts;
    for (const auto& [var, range] : others_) both = both.with_range(var, range);
    both = both.assuming(same_warp_);
    for (const Peer::Control& control : tile.peer.controls()) {
      require(control.passes, both,
              {.rule = "warp-access",
               .message = "only some lanes of a warp reach a call of the tensor cores",
               .origin = tile.origin,
               .notes = {{concat(control.what, " differs between them"), control.origin}},
               .help = "guard whole warps, and pad the operands to whole tiles"});
    }
    if (op.kind > Kind::Multiply) return;
    const auto agree = [&](const Expr& value, const std::string& what) {
      if (!tile.peer.varies(value)) return;
      const Expr theirs = tile.peer.view(value);
      require(theirs.defined() ? eq(value, theirs) : Expr(), both,
              {.rule = "warp-access",
               .message = concat("the lanes of a warp give the tensor cores different ", what),
               .origin = tile.origin,
               .notes = {{concat(value, " differs between them"), {}}},
               .help = "give each tile a whole warp: bind the loop over tiles to threadIdx.y, and 32 to threadIdx.x"});
    };
    for (const Place& place : op.places) agree(place.index, concat("tiles of ", quote(place.buffer->name)));
    agree(op.value, op.kind == Kind::Fill ? "values" : "strides");
  }

  /// A claim that is none cannot be decided. One fault of a kernel is told, since the others tend to follow from it.
  void require(const Expr& claim, const Facts& facts, Diagnostic otherwise) {
    if (is_faulty_) return;
    const arith::Verdict verdict = claim.defined() ? prover_.prove(claim, facts) : arith::Verdict{};
    if (verdict.proved()) return;
    if (!verdict.refuted()) {
      throw not_analyzed(concat("it could not be ruled out that ", otherwise.message), otherwise.origin);
    }
    otherwise.witness = arith::describe(verdict.witness);
    faults_.push_back(std::move(otherwise));
    is_faulty_ = true;
  }

  arith::Prover& prover_;
  Diagnostics& faults_;
  Path launch_;
  std::vector<std::pair<Var, Range>> others_;  ///< The peer's thread indices.
  Expr same_warp_;
  bool is_faulty_ = false;
};

}  // namespace

Stmt close_matrix_calls(const Stmt& nest, const Facts& facts, arith::Prover& prover, Diagnostics& faults) {
  return contains(nest, is_marked) ? Closer(nest, prover, faults).close(nest, facts) : nest;
}

}  // namespace heddle::lower
