#include "analysis/rules/lanes.h"

#include <algorithm>
#include <bitset>

#include <llvm/ADT/STLExtras.h>

#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/warp_ops.h"

namespace heddle::rules {
namespace {

using ir::Expr;
using ir::Op;
using ir::Stmt;
using Lanes = std::bitset<kWarpLanes>;

/// Where every block, warp and loop stands, in halves of its way.
enum class Moment : uint8_t { Start, Middle, End };

/// No address of a real buffer is this far out, and sums and products of those below it are safe.
constexpr int64_t kFarthest = int64_t{1} << 48;

class Tracer {
 public:
  Tracer(Moment moment, std::vector<WarpAccess>& accesses) : moment_(moment), accesses_(accesses) {}

  /// Whether a guard kept a lane out of anything.
  bool trace(const lower::Kernel& kernel, std::span<const ir::Var> sizes) {
    arith::Assignment common;
    for (const ir::Var& size : sizes) common.emplace_back(size, kTypicalSize);
    const auto extent = [&](const lower::LaunchAxis& axis) {
      return std::clamp<int64_t>(arith::evaluate(axis.extent, common).value_or(0), 0, ir::kInt32.max_value());
    };
    for (const lower::LaunchAxis& axis : kernel.grid) {
      if (axis.index.defined() && extent(axis) > 0) common.emplace_back(axis.index, pick(extent(axis)));
    }
    int64_t threads = 1;
    for (const lower::LaunchAxis& axis : kernel.block) threads = std::min(threads, kTypicalSize + 1) * extent(axis);
    if (threads == 0 || threads > Arch().threads_per_block) return false;

    const int64_t first = pick((threads + kWarpLanes - 1) / kWarpLanes) * kWarpLanes;
    Lanes present;
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      present[lane] = first + lane < threads;
      values_[lane] = common;
      int64_t thread = first + lane;
      for (const lower::LaunchAxis& axis : kernel.block) {
        if (axis.index.defined()) values_[lane].emplace_back(axis.index, thread % extent(axis));
        thread /= extent(axis);
      }
    }
    visit(kernel.body, present, nullptr);
    return guarded_;
  }

 private:
  int64_t pick(int64_t extent) const {
    return moment_ == Moment::End ? extent - 1 : moment_ == Moment::Middle ? extent / 2 : 0;
  }

  /// A condition on data may go either way.
  Lanes where(const Expr& condition, bool wanted, Lanes active) {
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      if (!active[lane]) continue;
      const std::optional<int64_t> value = arith::evaluate(condition, values_[lane]);
      active[lane] = !value || (*value != 0) == wanted;
      guarded_ = guarded_ || !active[lane];
    }
    return active;
  }

  /// Runs `body` with `var` at `value(lane)`, or without a value where there is none.
  void with(const ir::Var& var, llvm::function_ref<std::optional<int64_t>(int)> value,
            llvm::function_ref<void()> body) {
    Lanes given;
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      const std::optional<int64_t> own = value(lane);
      given[lane] = own.has_value();
      if (own) values_[lane].emplace_back(var, *own);
    }
    body();
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      if (given[lane]) values_[lane].pop_back();
    }
  }

  void visit(const Stmt& stmt, Lanes active, const ir::For* innermost) {
    if (!stmt.defined() || active.none()) return;
    ir::for_each_expr(stmt, [&](const Expr& expr) { visit(expr, active, innermost, stmt.origin()); });
    if (const auto* store = stmt.as<ir::Store>()) {
      record({.buffer = store->buffer, .writes = true, .origin = store->origin}, store->indices[0], active, innermost);
    } else if (const auto* branch = stmt.as<ir::If>()) {
      visit(branch->then_body, where(branch->condition, true, active), innermost);
      if (branch->else_body.defined()) visit(branch->else_body, where(branch->condition, false, active), innermost);
    } else if (const auto* loop = stmt.as<ir::For>()) {
      const auto iteration = [&](int lane) -> std::optional<int64_t> {
        const std::optional<int64_t> min = arith::evaluate(loop->range.min, values_[lane]);
        const int64_t extent = arith::evaluate(loop->range.extent, values_[lane]).value_or(1);
        if (extent <= 0) active[lane] = false;
        if (!min || std::max({*min, -*min, extent}) > kFarthest) return std::nullopt;
        return *min + pick(std::max<int64_t>(extent, 1));
      };
      with(loop->var, iteration, [&] { visit(loop->body, active, loop); });
    } else if (const auto* let = stmt.as<ir::Let>()) {
      const auto value = [&](int lane) { return arith::evaluate(let->value, values_[lane]); };
      with(let->var, value, [&] { visit(let->body, active, innermost); });
    } else {
      ir::for_each_child(stmt, [&](const Stmt& child) { visit(child, active, innermost); });
    }
  }

  void visit(const Expr& expr, Lanes active, const ir::For* innermost, Origin origin) {
    if (expr.is(Op::Call) && expr.name() == "address_of") return;
    // ldmatrix is served like a vector of 16 bytes for each lane that names a row.
    if (const auto op = lower::as_matrix_op(expr); op && op->kind == lower::MatrixOp::Kind::LoadRegisters) {
      const lower::Place& row = op->places[1];
      record({.buffer = row.buffer, .origin = origin}, ir::ramp(row.index, 1, 16 / row.buffer->type.bytes()),
             active & (Lanes().set() >> (kWarpLanes - op->shape[0])), nullptr);
    }
    for (size_t i = 0; i < expr.operands().size(); ++i) {
      const bool is_branch = expr.is(Op::IfThenElse) && i > 0 && !ir::is_pure(expr[i]);
      visit(expr[i], is_branch ? where(expr[0], i == 1, active) : active, innermost, origin);
    }
    if (expr.is(Op::Load)) {
      record({.buffer = expr.buffer(), .origin = expr.origin().or_else(origin)}, expr[0], active, innermost);
    }
  }

  void record(WarpAccess access, const Expr& index, Lanes active, const ir::For* innermost) {
    if (lower::storage_of(access.buffer) != ir::Storage::Global && !lower::is_shared(access.buffer)) return;
    const Expr& start = index.is(Op::Ramp) ? index[0] : index;
    access.run = access.width = index.type().lanes;
    // A vector that is wider than the hardware's has become a short loop over several.
    if (access.width > 1 && innermost != nullptr && innermost->kind == ir::LoopKind::Unrolled &&
        arith::stride_in(start, innermost->var).value_or(Expr()).is_int(access.width)) {
      access.run *= std::clamp<int64_t>(innermost->range.extent.as_int().value_or(1), 1, kSectorBytes);
    }
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      if (!active[lane]) continue;
      std::optional<int64_t>& element = access.elements[lane] = arith::evaluate(start, values_[lane]);
      if (!element || *element < 0 || *element > kFarthest) return;
      if (access.where.empty()) access.where = values_[lane];
    }
    if (active.any()) keep(std::move(access));
  }

  /// Of the copies that lowering makes of an access, such as the scalar tail of a vector, the fullest stands for all.
  void keep(WarpAccess access) {
    const auto known = llvm::find_if(accesses_, [&](const WarpAccess& other) {
      return other.origin == access.origin && other.buffer == access.buffer && other.writes == access.writes;
    });
    if (known == accesses_.end()) {
      accesses_.push_back(std::move(access));
    } else if (std::pair(access.width, access.active_lanes()) > std::pair(known->width, known->active_lanes())) {
      *known = std::move(access);
    }
  }

  Moment moment_;
  std::vector<WarpAccess>& accesses_;
  std::array<arith::Assignment, kWarpLanes> values_;
  bool guarded_ = false;
};

/// The distinct pieces of `unit` bytes that the lanes [first, end) touch, if each moves `length` elements.
std::vector<int64_t> pieces_of(const WarpAccess& access, int64_t length, int64_t unit, int first = 0,
                               int end = kWarpLanes) {
  const int64_t bytes = access.buffer->type.bytes();
  std::vector<int64_t> pieces;
  for (const std::optional<int64_t>& element : std::span(access.elements).subspan(first, end - first)) {
    if (!element) continue;
    for (int64_t piece = *element * bytes / unit; piece * unit < (*element + length) * bytes; ++piece) {
      pieces.push_back(piece);
    }
  }
  std::sort(pieces.begin(), pieces.end());
  pieces.erase(std::unique(pieces.begin(), pieces.end()), pieces.end());
  return pieces;
}

}  // namespace

int WarpAccess::active_lanes() const {
  return static_cast<int>(llvm::count_if(elements, [](const auto& element) { return element.has_value(); }));
}

std::vector<WarpAccess> warp_accesses(const lower::Kernel& kernel, std::span<const ir::Var> sizes) {
  std::vector<WarpAccess> accesses;
  if (Tracer(Moment::Start, accesses).trace(kernel, sizes)) {
    for (const Moment moment : {Moment::Middle, Moment::End}) Tracer(moment, accesses).trace(kernel, sizes);
  }
  return accesses;
}

Sectors sectors_of(const WarpAccess& access) {
  const int64_t bytes = std::max(access.buffer->type.bytes(), 1);
  const int64_t moved = std::ssize(pieces_of(access, access.run, bytes)) * bytes;
  return {std::ssize(pieces_of(access, access.run, kSectorBytes)), (moved + kSectorBytes - 1) / kSectorBytes};
}

int conflict_degree(const WarpAccess& access) {
  const int per_phase =
      std::max(kBanks * kBankBytes / std::max(access.width * access.buffer->type.bytes(), kBankBytes), 1);
  int degree = 1;
  for (int first = 0; first < kWarpLanes; first += per_phase) {
    std::array<int, kBanks> words{};
    for (const int64_t word :
         pieces_of(access, access.width, kBankBytes, first, std::min(first + per_phase, kWarpLanes))) {
      degree = std::max(degree, ++words[word % kBanks]);
    }
  }
  return degree;
}

std::string first_lanes(const WarpAccess& access) {
  constexpr size_t kShown = 4;
  std::vector<int> lanes;
  std::vector<int64_t> elements;
  for (int lane = 0; lane < kWarpLanes && lanes.size() < kShown; ++lane) {
    const std::optional<int64_t>& element = access.elements[lane];
    if (!element || llvm::is_contained(elements, *element)) continue;
    lanes.push_back(lane);
    elements.push_back(*element);
  }
  return concat("lanes ", join(lanes, ", "), access.writes ? " write" : " read", " at the offsets ",
                join(elements, ", "));
}

}  // namespace heddle::rules
