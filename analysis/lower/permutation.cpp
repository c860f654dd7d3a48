#include "analysis/lower/permutation.h"

#include <algorithm>
#include <numeric>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/intrinsic.h"
#include "analysis/lower/edit.h"
#include "analysis/lower/warp_passes.h"

namespace heddle::lower {

using namespace ir;

namespace {

constexpr std::string_view kAnnotation = "permuted_layout";
constexpr const char* kPermutedMark = "<permuted>";
constexpr Release kFirstRelease = 13;

/// ldmatrix reads so many rows at a time.
constexpr int64_t kRows = 8;
/// TVM moves pieces of so many elements, whatever their type, in rows of a multiple of four pieces.
constexpr int64_t kPiece = 8;
constexpr int64_t kTvmRow = 4 * kPiece;

bool is_annotated(const Stmt& stmt) {
  const auto* block = stmt.as<Block>();
  if (block == nullptr || !block->annotations.contains(kAnnotation)) return false;
  const Expr& value = block->annotations.find(kAnnotation)->second.scalar;
  return value.defined() && (value.is(Op::String) ? !value.name().empty() : value.as_int().value_or(0) != 0);
}

bool is_mark(const Stmt& stmt) { return stmt.as<Attr>() != nullptr && stmt.as<Attr>()->key == kPermutedMark; }

/// Of the calls, TVM permutes only what ldmatrix reads, and that not where it has to transpose bytes.
bool is_left_alone(const Stmt& stmt) {
  const auto* evaluate = stmt.as<Evaluate>();
  if (evaluate == nullptr || !evaluate->value.is(Op::Call)) return false;
  const Expr& call = evaluate->value;
  return call.name() != "ptx_ldmatrix" || call.operands().empty() || (call.type().bits == 8 && !call[0].is_int(0));
}

Stmt with_permuted_marks(const Stmt& stmt) {
  if (is_left_alone(stmt)) return stmt;
  bool accesses = stmt.kind() == StmtKind::Store || stmt.kind() == StmtKind::Evaluate;
  if (stmt.kind() != StmtKind::Block) for_each_expr(stmt, [&](const Expr& expr) { accesses |= !is_pure(expr); });
  return accesses ? Attr{kPermutedMark, 1, stmt, stmt.origin()} : map_children(stmt, with_permuted_marks);
}

int64_t row_length(const Buffer& buffer) {
  return buffer->shape.size() < 2 || !buffer->type.is_scalar() ? 0 : buffer->shape.back().as_int().value_or(0);
}

/// Within each run of up to eight pieces, a piece's number is xored with that of its row, or of its pair or four of
/// rows if so many share the banks.
View permuted_view(const Buffer& buffer, int64_t piece) {
  const int64_t ways = row_length(buffer) % piece == 0 ? std::gcd(row_length(buffer) / piece, kRows) : 1;
  return {buffer, [piece, ways](std::span<const Expr> old) {
            std::vector<Expr> indices(old.begin(), old.end());
            if (ways == 1 || indices.size() < 2) return indices;
            const Expr column = indices.back();
            const Expr key = floor_div(floor_mod(indices[indices.size() - 2], kRows), kRows / ways);
            indices.back() = floor_div(column, ways * piece) * (ways * piece) +
                             binary(Op::BitXor, floor_mod(floor_div(column, piece), ways), key) * piece +
                             floor_mod(column, piece);
            return indices;
          }};
}

/// Calls `visit` for each element that the statement itself loads or stores.
void for_each_element(const Stmt& stmt, llvm::function_ref<void(const Buffer&)> visit) {
  if (const auto* store = stmt.as<Store>()) visit(store->buffer);
  for_each_expr(stmt, [&](const Expr& root) {
    walk(root, [&](const Expr& expr) {
      if (expr.is(Op::Load) || expr.is(Op::Pointer)) visit(expr.buffer());
    });
  });
}

/// Who uses a shared buffer.
struct Users {
  Buffer buffer;
  Origin permuting;
  bool any_permute = false;
  bool all_permute = true;
  bool by_ldmatrix = false;
};

void find_users(const Stmt& stmt, bool permutes, bool in_call, std::vector<Users>& all) {
  for_each_element(stmt, [&](const Buffer& buffer) {
    if (!is_shared(buffer)) return;
    auto users = std::find_if(all.begin(), all.end(), [&](const Users& known) { return known.buffer == buffer; });
    if (users == all.end()) users = all.insert(users, {buffer});
    users->all_permute &= permutes;
    if (!permutes) return;
    users->any_permute = true;
    users->by_ldmatrix |= in_call;
    users->permuting = users->permuting.or_else(stmt.origin());
  });
  for_each_child(
      stmt, [&](const Stmt& child) { find_users(child, permutes || is_mark(stmt), in_call || is_marked(stmt), all); });
}

bool tvm_permutes(const Buffer& buffer) {
  const int64_t length = row_length(buffer);
  if (length == 0 || length % kTvmRow != 0) return false;
  return length % (2 * kTvmRow) == 0 || buffer->shape[buffer->shape.size() - 2].as_int().value_or(1) % 2 == 0;
}

void warn_of_tvm(const Users& users, Diagnostics& warnings) {
  const Buffer& buffer = users.buffer;
  const std::string name = quote(buffer->name);
  const auto warn = [&](std::string rule, std::string message, std::string help) {
    warnings.push_back({.rule = std::move(rule),
                        .severity = Severity::Warning,
                        .message = std::move(message),
                        .origin = users.permuting,
                        .help = std::move(help)});
  };
  if (!tvm_permutes(buffer)) {
    warn("tvm-refuses", concat("TVM cannot permute ", name, ", of which a block keeps ", join(buffer->shape, " x ")),
         "keep an even number of rows, each of a multiple of 32 elements");
  } else if (users.by_ldmatrix && buffer->type.bits == 8) {
    warn("invalid-fragment", concat("TVM permutes ", name, " in pieces of 8 bytes, and ldmatrix reads rows of 16"),
         "pad the rows with storage_align, and remove the annotation");
  } else if (users.by_ldmatrix && !strides_of(buffer)[buffer->shape.size() - 2].is_int(row_length(buffer))) {
    warn("invalid-fragment", concat("TVM overlooks the padding of ", name, " when it permutes the rows for ldmatrix"),
         "remove the storage_align, which a permuted buffer does not need");
  }
}

/// Whether the buffer is only used an element at a time, or by ldmatrix.
bool can_permute(const Stmt& nest, const Buffer& buffer) {
  const auto touches = [&](const Expr& expr) {
    return (expr.is(Op::Load) || expr.is(Op::Pointer)) && expr.buffer() == buffer;
  };
  bool by_element = true;
  walk_exprs(nest, [&](const Expr& expr) {
    const bool is_address = expr.is(Op::Pointer) || (expr.is(Op::Call) && expr.type() == kHandle);
    by_element &= !is_address || !contains(expr, touches);
  });
  return by_element && !contains(nest, [&](const Stmt& stmt) {
           const bool is_wmma = is_marked(stmt) && mark_of(*stmt.as<For>())->kind <= MatrixOp::Kind::Multiply;
           return is_wmma && reads_or_writes(stmt, buffer);
         });
}

}  // namespace

bool has_permuted_blocks(const Stmt& body) { return contains(body, is_annotated); }

Stmt mark_permuted_accesses(const Stmt& body, Release release) {
  if (release < kFirstRelease) return body;
  if (is_annotated(body)) return with_permuted_marks(body);
  return map_children(body, [&](const Stmt& child) { return mark_permuted_accesses(child, release); });
}

Stmt settle_permutations(const Stmt& body, Permuted& permuted, Diagnostics& warnings) {
  if (!contains(body, is_mark)) return body;
  std::vector<Users> all;
  find_users(body, false, false, all);
  Views partly;
  for (const Users& users : all) {
    if (!users.any_permute) continue;
    warn_of_tvm(users, warnings);
    if (users.all_permute) {
      permuted.buffers.push_back(users.buffer);
    } else if (tvm_permutes(users.buffer)) {
      partly.emplace(users.buffer, permuted_view(users.buffer, kPiece));
    }
  }
  permuted.partly = !partly.empty();
  return rewrite(body,
                 [&](const Stmt& stmt) { return is_mark(stmt) ? redirect(stmt.as<Attr>()->body, partly) : stmt; });
}

Stmt permute_rows(const Stmt& nest, std::span<const Buffer> buffers) {
  Views views;
  walk(nest, [&](const Stmt& stmt) {
    if (stmt.kind() != StmtKind::Allocate) return;
    // A pass that gives a buffer more dimensions keeps these two. To permute another by mistake would do no harm.
    const Buffer& buffer = stmt.as<Allocate>()->buffer;
    const auto was = [&](const Buffer& old) { return old->name == buffer->name && old->origin == buffer->origin; };
    if (std::none_of(buffers.begin(), buffers.end(), was) || !can_permute(nest, buffer)) return;
    views.emplace(buffer, permuted_view(buffer, std::max<int64_t>(kPiece, kMatrixRowBits / buffer->type.bits)));
  });
  return redirect(nest, views);
}

}  // namespace heddle::lower
