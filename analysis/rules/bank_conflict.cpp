/// `bank-conflict`: lanes of a warp want different words from one bank of shared memory, and are served in turn.
///
///     for i in T.thread_binding(32, "threadIdx.x"):
///         B[j, i] = Tile[i, j]    # Rows of 32 floats: every lane is in the same bank

#include <algorithm>

#include "analysis/arith/prover.h"
#include "analysis/base/text.h"
#include "analysis/lower/edit.h"
#include "analysis/rules/speed.h"

namespace heddle::rules {
namespace {

/// The rows that tensor cores load must be a multiple of this long.
constexpr int kOpaqueRowBytes = 16;

/// The buffer that `flat` was made of. None if there is no one such.
ir::Buffer placed_form(const ir::Buffer& flat, const ir::Function& placed) {
  std::vector<ir::Buffer> found;
  ir::walk(placed.body, [&](const ir::Stmt& stmt) {
    const auto* allocate = stmt.as<ir::Allocate>();
    if (allocate != nullptr && allocate->buffer->name == flat->name && allocate->buffer->origin == flat->origin) {
      found.push_back(allocate->buffer);
    }
  });
  const bool is_same = found.size() == 1 && found[0]->type == flat->type && bytes_of(found[0]) == bytes_of(flat);
  return is_same ? found[0] : ir::Buffer();
}

/// Tries other strides for one buffer.
class Padder {
 public:
  Padder(const ir::Buffer& flat, std::span<const WarpAccess> all, const lower::Kernel& kernel, const Arch& arch)
      : bytes_(std::max(flat->type.bytes(), 1)), spare_(arch.shared_bytes) {
    std::copy_if(all.begin(), all.end(), std::back_inserter(accesses_),
                 [&](const WarpAccess& access) { return access.buffer == flat; });
    for (const WarpAccess& access : accesses_) step_ = std::max<int64_t>(step_, access.width);
    ir::walk_exprs(kernel.body, [&](const ir::Expr& expr) {
      const bool takes_address = expr.is(ir::Op::Call) && expr.name() == "address_of" && expr.operands().size() == 1;
      const ir::Expr& target = takes_address ? expr[0] : expr;
      if (target.is(takes_address ? ir::Op::Load : ir::Op::Pointer) && target.buffer() == flat) {
        step_ = std::max(step_, kOpaqueRowBytes / bytes_);
      }
    });
    int64_t spare_static = arch.static_shared_bytes;
    for (const ir::Buffer& buffer : kernel.shared) {
      spare_ -= bytes_of(buffer);
      if (buffer->scope != "shared.dyn") spare_static -= bytes_of(buffer);
    }
    if (flat->scope != "shared.dyn") spare_ = std::min(spare_, spare_static);
  }

  /// The innermost axis and then the least padding, among those that leave the least conflict.
  std::optional<Padding> best(const ir::Buffer& placed) const {
    const std::vector<ir::Expr> strides = lower::strides_of(placed);
    const auto stride = [&](size_t axis) { return strides[axis].as_int().value_or(0); };
    const auto natural = [&](size_t axis) { return stride(axis + 1) * placed->shape[axis + 1].as_int().value_or(0); };
    const int64_t factor = int64_t{kBanks} * kBankBytes / bytes_;
    std::optional<Padding> best;
    int to_beat = worst_degree(1, 1);
    for (size_t axis = 0; axis + 1 < strides.size() && natural(axis) > 0; ++axis) {
      const int64_t rows = (bytes_of(placed) / bytes_ + stride(axis) - 1) / stride(axis);
      for (int64_t padded = natural(axis); padded < natural(axis) + factor; ++padded) {
        if (padded % step_ != 0 || rows * (padded - stride(axis)) * bytes_ > spare_) continue;
        const int degree = worst_degree(stride(axis), padded);
        const bool is_further_in = best && degree == to_beat && best->axis < static_cast<int64_t>(axis);
        if (degree >= to_beat && !is_further_in) continue;
        best = {static_cast<int64_t>(axis), factor, padded % factor, padded, degree};
        to_beat = degree;
        if (degree == 1) break;
      }
      // An axis further in cannot be padded without moving this one's rows by another rule.
      if (stride(axis) != natural(axis)) break;
    }
    return best;
  }

 private:
  int worst_degree(int64_t stride, int64_t padded) const {
    int worst = 1;
    for (WarpAccess access : accesses_) {
      for (std::optional<int64_t>& element : access.elements) {
        if (!element) continue;
        // A vector that runs from one row into the next would be cut in two.
        if (padded != stride && *element % stride + access.width > stride) return kWarpLanes + 1;
        element = *element / stride * padded + *element % stride;
      }
      worst = std::max(worst, conflict_degree(access));
    }
    return worst;
  }

  std::vector<WarpAccess> accesses_;
  int64_t bytes_;
  int64_t spare_;     ///< The bytes of shared memory that are left.
  int64_t step_ = 1;  ///< A stride must be a multiple of this.
};

}  // namespace

std::vector<BankConflict> find_bank_conflicts(std::span<const WarpAccess> accesses, const lower::Kernel& kernel,
                                              const ir::Function& placed, const Arch& arch) {
  std::vector<BankConflict> conflicts;
  for (const ir::Buffer& buffer : kernel.shared) {
    const size_t first = conflicts.size();
    for (const WarpAccess& access : accesses) {
      const int degree = access.buffer == buffer ? conflict_degree(access) : 1;
      if (degree == 1) continue;
      conflicts.push_back({{.rule = "bank-conflict",
                            .severity = Severity::Hint,
                            .message = concat("a warp's ", access.writes ? "write" : "read", " of ",
                                              quote(buffer->name), " has ", ways_of(degree), " bank conflict"),
                            .origin = access.origin,
                            .notes = {{first_lanes(access)}},
                            .witness = arith::describe(access.where),
                            .help = "let neighbouring lanes take neighbouring elements, or change the buffer's layout"},
                           buffer});
    }
    const ir::Buffer shaped = conflicts.size() > first ? placed_form(buffer, placed) : ir::Buffer();
    if (!shaped.defined()) continue;
    const std::optional<Padding> padding = Padder(buffer, accesses, kernel, arch).best(shaped);
    for (BankConflict& conflict : std::span(conflicts).subspan(first)) conflict.padding = padding;
  }
  return conflicts;
}

std::string ways_of(int64_t degree) {
  return concat(degree == 8 || degree == 11 || degree == 18 ? "an " : "a ", degree, "-way");
}

}  // namespace heddle::rules
