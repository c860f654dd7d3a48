#include <algorithm>

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "analysis/ir/intrinsic.h"
#include "analysis/lower/async_copies.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/shared_memory.h"
#include "analysis/lower/warp_ops.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// A multiprocessor has at least this much shared memory for each thread that it can hold.
constexpr int64_t kBytesPerThread = 32;
/// No block has so many elements of shared memory, and sums of such sizes do not overflow.
constexpr int64_t kTooManyElements = int64_t{1} << 32;

class Surveyor {
 public:
  Surveyor(const Stmt& nest, Lives kind, std::vector<int>* barriers)
      : varying_(thread_dependent_vars(nest)), kind_(kind), barriers_(barriers) {
    visit(nest, false);
  }

  std::vector<Life> lives() const {
    std::vector<Life> lives;
    llvm::copy_if(records_, std::back_inserter(lives), [](const Record& record) { return record.last > 0; });
    return lives;
  }

 private:
  struct Record : Life {
    int allocated = 0;
    bool escapes = false;  ///< Whether it may be reached after the statement that names it.
  };

  Record* find(const Buffer& buffer) {
    const auto found = positions_.find(buffer);
    return found == positions_.end() ? nullptr : &records_[found->second];
  }

  void use(const Buffer& buffer, bool escapes) {
    Record* record = find(buffer);
    if (record == nullptr) return;
    if (record->last == 0) record->first = now_;
    record->last = now_;
    record->escapes |= escapes;
    uses_.push_back(record - records_.data());
  }

  /// Whether there may be no room for a barrier inside the statement.
  bool is_whole(const Stmt& stmt) const {
    if (stmt.kind() == StmtKind::While) return true;
    const auto* loop = stmt.as<For>();
    if (loop != nullptr)
      return !is_launched(stmt) && (loop->kind == LoopKind::Vectorized || uses_any(loop->var, varying_));
    const auto* branch = stmt.as<If>();
    if (branch == nullptr) return false;
    return !is_pure(branch->condition) || (branch->else_body.defined() && uses_any(branch->condition, varying_));
  }

  void visit(const Stmt& stmt, bool is_late) {
    const int start = ++now_;
    const size_t earlier_uses = uses_.size();
    const auto* allocate = stmt.as<Allocate>();
    if (allocate != nullptr && is_shared(allocate->buffer) &&
        positions_.try_emplace(allocate->buffer, records_.size()).second) {
      records_.push_back({{allocate->buffer}, start});
    }
    if (stmt.kind() == StmtKind::Barrier && barriers_ != nullptr) barriers_->push_back(start);
    if (const auto* store = stmt.as<Store>()) use(store->buffer, is_late);
    for_each_expr(stmt, [&](const Expr& root) {
      const bool has_address = contains(root, [](const Expr& expr) { return expr.type() == kHandle; });
      walk(root, [&](const Expr& expr) {
        if (expr.is(Op::Load) || expr.is(Op::Pointer)) use(expr.buffer(), has_address);
      });
    });
    for_each_child(stmt, [&](const Stmt& child) { visit(child, is_late || is_async(stmt)); });

    const bool repeats = stmt.kind() == StmtKind::For && !is_launched(stmt);
    const bool holds_all = is_whole(stmt) || (repeats && kind_ == Lives::ByLoop);
    const auto hold = [&](Record& record) {
      record.first = std::min(record.first, start);
      record.last = now_;
    };
    Record* own = allocate != nullptr ? find(allocate->buffer) : nullptr;
    if (own != nullptr && own->escapes && own->last >= start) hold(*own);
    if (!holds_all && !repeats) return;
    for (const size_t used : std::span(uses_).subspan(earlier_uses)) {
      if (holds_all || records_[used].allocated < start) hold(records_[used]);
    }
  }

  std::vector<Var> varying_;
  Lives kind_;
  std::vector<int>* barriers_;
  std::vector<Record> records_;
  std::unordered_map<Buffer, size_t> positions_;  ///< In `records_`.
  std::vector<size_t> uses_;                      ///< The position of the buffer, for each use so far.
  int now_ = 0;
};

/// 0 unless its size is a constant.
int64_t padded_bytes(const Buffer& buffer) {
  const int64_t elements = span_of(buffer).as_int().value_or(0);
  if (elements <= 0 || elements > kTooManyElements || buffer->elem_offset.defined()) return 0;
  return static_cast<int64_t>(llvm::alignTo(elements * buffer->type.bytes(), kDynamicAlignment));
}

/// The largest first, each at the lowest place that is free for all its life. Empty if that saves nothing.
std::vector<Overlay> fill_pool(std::span<const Life> all, bool dynamic) {
  struct Sized : Life {
    int64_t bytes = 0;
  };
  std::vector<Sized> lives;
  for (const Life& life : all) {
    const int64_t bytes = is_dynamic(life.buffer) == dynamic ? padded_bytes(life.buffer) : 0;
    if (bytes > 0) lives.push_back({life, bytes});
  }
  llvm::stable_sort(lives, [](const Sized& a, const Sized& b) { return a.bytes > b.bytes; });
  std::vector<Overlay> pool;
  int64_t total = 0;
  for (const Sized& life : lives) {
    std::vector<std::pair<int64_t, int64_t>> taken;
    for (size_t other = 0; other < pool.size(); ++other) {
      if (lives[other].last < life.first || life.last < lives[other].first) continue;
      taken.emplace_back(pool[other].offset, pool[other].offset + pool[other].bytes);
    }
    llvm::sort(taken);
    Overlay overlay{life.buffer, 0, life.bytes};
    for (const auto& [begin, end] : taken) {
      if (begin < overlay.offset + overlay.bytes) overlay.offset = std::max(overlay.offset, end);
    }
    total += overlay.bytes;
    pool.push_back(std::move(overlay));
  }
  return pool_bytes(pool, dynamic) < total ? pool : std::vector<Overlay>();
}

struct Layout {
  std::vector<Overlay> overlays;
  int64_t bytes = 0;
  bool has_unsized = false;
};

Layout layout_of(const std::vector<Life>& lives, bool reuses) {
  Layout layout;
  for (const bool dynamic : {false, true}) {
    if (reuses) llvm::append_range(layout.overlays, fill_pool(lives, dynamic));
    layout.bytes += pool_bytes(layout.overlays, dynamic);
  }
  for (const Life& life : lives) {
    if (find_overlay(layout.overlays, life.buffer) == nullptr) layout.bytes += padded_bytes(life.buffer);
    layout.has_unsized |= padded_bytes(life.buffer) == 0;
  }
  return layout;
}

/// An extent that is not a constant counts as 1, and a block takes the room of a warp at least.
int64_t threads_of(const Stmt& nest) {
  constexpr int64_t kMostThreads = 1024;
  int64_t threads = 1;
  for (Stmt stmt = nest; is_launched(stmt); stmt = Stmt(stmt.as<For>()->body)) {
    const For& loop = *stmt.as<For>();
    if (!is_bound_to(loop, ThreadLevel::Thread)) continue;
    threads *= std::clamp<int64_t>(loop.range.extent.as_int().value_or(1), 1, kMostThreads);
  }
  return std::clamp<int64_t>(threads, 32, kMostThreads);
}

}  // namespace

const Overlay* find_overlay(std::span<const Overlay> overlays, const Buffer& buffer) {
  const auto found = llvm::find_if(overlays, [&](const Overlay& overlay) { return overlay.buffer == buffer; });
  return found == overlays.end() ? nullptr : &*found;
}

int static_alignment(const Stmt& body) {
  bool has_matrices = false;
  walk_exprs(body, [&](const Expr& expr) { has_matrices = has_matrices || as_matrix_op(expr); });
  return has_matrices ? kDynamicAlignment : 16;
}

int64_t pool_bytes(std::span<const Overlay> overlays, bool dynamic) {
  int64_t bytes = 0;
  for (const Overlay& overlay : overlays) {
    if (is_dynamic(overlay.buffer) == dynamic) bytes = std::max(bytes, overlay.offset + overlay.bytes);
  }
  return bytes;
}

bool overlap(const Overlay* a, const Overlay* b) {
  return a != nullptr && b != nullptr && a != b && a->offset < b->offset + b->bytes &&
         b->offset < a->offset + a->bytes && is_dynamic(a->buffer) == is_dynamic(b->buffer);
}

bool overlap(std::span<const Overlay> overlays, const Buffer& a, const Buffer& b) {
  return a != b && overlap(find_overlay(overlays, a), find_overlay(overlays, b));
}

std::vector<Life> lives_of(const Stmt& nest, Lives kind, std::vector<int>* barriers) {
  return Surveyor(nest, kind, barriers).lives();
}

std::vector<Overlay> reuse_shared(const Stmt& nest) {
  const std::vector<Life> lives = lives_of(nest, Lives::ByLoop);
  if (lives.size() < 2 || layout_of(lives, false).bytes <= threads_of(nest) * kBytesPerThread) return {};
  Layout loose = layout_of(lives, true);
  if (loose.bytes <= kSureSharedBytes && !loose.has_unsized) return std::move(loose.overlays);
  Layout tight = layout_of(lives_of(nest, Lives::ByIteration), true);
  return std::move((tight.bytes < loose.bytes ? tight : loose).overlays);
}

}  // namespace heddle::lower
