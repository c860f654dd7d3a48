#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analysis/arith/facts.h"
#include "analysis/ir/thread.h"
#include "analysis/ir/visit.h"

/// The questions and edits that several passes share.
namespace heddle::lower {

/// A scope that TVM does not know counts as a fragment, which no kernel may use.
ir::Storage storage_of(const ir::Buffer& buffer);
inline bool is_global(const ir::Buffer& buffer) { return storage_of(buffer) == ir::Storage::Global; }
bool is_shared(const ir::Buffer& buffer);

bool is_bound_to(const ir::For& loop, ir::ThreadLevel level);
/// Whether the statement is a loop over blocks or threads. Virtual threads are not launched.
bool is_launched(const ir::Stmt& stmt);

bool does_nothing(const ir::Stmt& stmt);
bool reads(const ir::Stmt& stmt, const ir::Buffer& buffer);
bool writes(const ir::Stmt& stmt, const ir::Buffer& buffer);
bool reads_or_writes(const ir::Stmt& stmt, const ir::Buffer& buffer);
/// The buffer of each store, load and pointer.
void for_each_use(const ir::Stmt& stmt, llvm::function_ref<void(const ir::Buffer&)> visit);
bool has_barrier(const ir::Stmt& stmt);
bool has_launch(const ir::Stmt& stmt);
/// The variables of the lets, both statements and expressions. Their values may have been read from memory.
std::unordered_set<ir::Var> let_vars(const ir::Stmt& stmt);

/// The variables whose values may differ between the threads of a block: those of threads and of lets, and those of the
/// loops whose ranges depend on them or on memory.
std::vector<ir::Var> thread_dependent_vars(const ir::Stmt& nest);

/// The facts with only the guards that cut every tile alike: those over no variable but `running`.
arith::Facts without_edge_guards(const arith::Facts& facts, std::span<const ir::Var> running);

/// Where the elements of a buffer are to be found instead.
struct View {
  ir::Buffer target;
  std::function<std::vector<ir::Expr>(std::span<const ir::Expr>)> indices;
};
using Views = std::unordered_map<ir::Buffer, View>;

/// Turns the accesses and allocations of each viewed buffer into those of its target.
ir::Stmt redirect(const ir::Stmt& stmt, const Views& views);

/// A buffer with a copy of `buffer` for each iteration of `loop`, in a new first dimension.
View copy_for_each(const ir::For& loop, const ir::Buffer& buffer);

/// The distance between neighbours along each dimension, in elements.
std::vector<ir::Expr> strides_of(const ir::Buffer& buffer);
/// How many elements the buffer spans, padding included.
ir::Expr span_of(const ir::Buffer& buffer);

/// The let with its value in a local buffer, so that its body can be taken apart.
ir::Stmt spill(const ir::Let& let);

/// `body` under the pure `condition`, with the guard moved inside each statement that passes `opens`. Barriers are left
/// unguarded. The guard stops at a loop or branch whose header reads memory, since it may be what protects that read.
ir::Stmt sink_guard(const ir::Expr& condition, const ir::Stmt& body, ir::StmtTest opens);
/// A branch with a pure condition as two guards, each sunk.
ir::Stmt sink_branch(const ir::If& branch, ir::StmtTest opens);

}  // namespace heddle::lower
