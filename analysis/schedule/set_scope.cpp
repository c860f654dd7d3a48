// set_scope and unsafe_set_dtype: both put a changed buffer in the place of an allocated one.

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/schedule/buffers.h"
#include "analysis/schedule/cache_primitives.h"

namespace heddle::schedule {
namespace {

using Change = llvm::function_ref<ir::BufferInfo(const ir::Buffer&)>;

void add_with_views(const ir::Stmt& root, const ir::Buffer& buffer, Change change, ir::BufferMap& changed) {
  if (!changed.emplace(buffer, ir::Buffer(change(buffer))).second) return;
  ir::walk(root, ir::mentions_of(buffer), [&](const ir::Stmt& stmt) {
    if (stmt.as<ir::Block>() == nullptr) return;
    for (const ir::Match& match : stmt.as<ir::Block>()->matches) {
      if (match.source.buffer == buffer) add_with_views(stmt, match.buffer, change, changed);
    }
  });
}

/// The buffer, its views and the views of those, each with its changed form.
ir::BufferMap with_views(const Call& call, const BlockSite& block, const ir::Buffer& buffer, Change change) {
  ir::BufferMap changed;
  add_with_views(call.function().body, buffer, change, changed);
  require_allocated(call, block, buffer);
  return changed;
}

/// Converts what is stored to the new buffers' type, and what is loaded back to the old.
ir::Stmt convert_accesses(const ir::Stmt& root, const ir::BufferMap& retyped) {
  const ir::Stmt loads_converted = ir::rewrite_exprs(root, [&](const ir::Expr& expr) {
    if (!expr.is(ir::Op::Load) || !retyped.contains(expr.buffer())) return expr;
    return ir::cast(expr.type(), ir::load(retyped.at(expr.buffer()), expr.operands(), expr.origin()));
  });
  return ir::rewrite(loads_converted, [&](const ir::Stmt& stmt) -> ir::Stmt {
    if (stmt.as<ir::Store>() == nullptr || !retyped.contains(stmt.as<ir::Store>()->buffer)) return stmt;
    ir::Store store = *stmt.as<ir::Store>();
    store.value = ir::cast(retyped.at(store.buffer)->type.with_lanes(store.value.type().lanes), store.value);
    return store;
  });
}

}  // namespace

void set_scope(Schedule& schedule, Origin origin, const BlockHandle& handle, const BufferChoice& write_buffer,
               std::string_view storage_scope) {
  Call call(schedule, "set_scope", origin, handle.function);
  const BlockSite block = call.locate(handle);
  const ir::Buffer buffer = choose_buffer(call, *block, Side::Writes, write_buffer);
  ir::BufferMap moved;
  if (buffer->scope != storage_scope) {
    moved = with_views(call, block, buffer, [&](const ir::Buffer& old) { return in_scope(call, old, storage_scope); });
  }
  call.commit(ir::replace_buffers(call.function().body, moved));
}

void unsafe_set_dtype(Schedule& schedule, Origin origin, const BlockHandle& handle, int64_t write_buffer,
                      ir::Type type) {
  Call call(schedule, "unsafe_set_dtype", origin, handle.function);
  const BlockSite block = call.locate(handle);
  const ir::Buffer buffer = choose_buffer(call, *block, Side::Writes, write_buffer);
  ir::BufferMap retyped;
  if (buffer->type != type) {
    retyped = with_views(call, block, buffer, [&](const ir::Buffer& old) {
      ir::BufferInfo info = *old;
      info.type = type;
      return info;
    });
  }
  if (type.lanes != buffer->type.lanes) {
    call.refuse({.rule = "type-mismatch",
                 .message = concat("the ", buffer->type, " elements of ", named(buffer), " do not convert to ", type,
                                   ", which has ", count_of(type.lanes, "lane")),
                 .help = concat("pass ", quote(to_string(type.with_lanes(buffer->type.lanes)))),
                 .raises = Refusal::Raises::InternalError});
  }
  call.commit(ir::replace_buffers(convert_accesses(call.function().body, retyped), retyped));
}

}  // namespace heddle::schedule
