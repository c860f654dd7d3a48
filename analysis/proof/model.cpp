#include "analysis/proof/model.h"

#include <algorithm>

#include "analysis/ir/thread.h"

namespace heddle::proof {

ir::VarMap Statement::bindings() const {
  ir::VarMap values;
  for (const Axis& axis : axes) values[axis.var] = axis.value;
  return values;
}

std::span<const Statement* const> Model::stores_to(const ir::Buffer& buffer) const {
  const auto found = stores.find(buffer);
  return found == stores.end() ? std::span<const Statement* const>() : found->second;
}

std::vector<const Statement*> Model::stores_beside(const Access& access) const {
  const bool lasts = ir::is_parameter(function, access.buffer) || storage_of(access.buffer) == ir::Storage::Global;
  std::vector<const Statement*> beside;
  for (const Statement* store : stores_to(access.buffer)) {
    if (lasts || store->site.launch == access.site.launch) beside.push_back(store);
  }
  return beside;
}

const Statement* Model::reduction_of(const Access& access) const {
  for (const Statement* update : stores_to(access.buffer)) {
    if (!update->across.empty() && update->block == access.block && update->site.loops == access.site.loops &&
        access.site.number <= update->site.number && ir::equal(update->site.guard, access.site.guard) &&
        ir::equal(update->written, access.written))
      return update;
  }
  return nullptr;
}

size_t common_depth(const Site& a, const Site& b) {
  return std::mismatch(a.loops.begin(), a.loops.end(), b.loops.begin(), b.loops.end()).first - a.loops.begin();
}

Loops running(const Site& site, const Scope& scope) {
  // A launch stands inside the host's loops, on which its extents may depend.
  const size_t host = std::max(site.launch != nullptr ? site.launch->depth : 0, scope.depth);
  Loops loops;
  for (size_t depth = scope.depth; depth < host; ++depth) loops.push_back(site.loops[depth]);
  for (const Loop* axis : site.threads) {
    if (!has(scope.threads, axis)) loops.push_back(axis);
  }
  for (size_t depth = host; depth < site.loops.size(); ++depth) loops.push_back(site.loops[depth]);
  return loops;
}

ir::Storage storage_of(const ir::Buffer& buffer) {
  return ir::parse_storage(buffer->scope).value_or(ir::Storage::Global);
}

bool has(const Loops& loops, const Loop* loop) { return std::find(loops.begin(), loops.end(), loop) != loops.end(); }

const Read* own_element(const Statement& statement) {
  for (const Read* read : statement.reads) {
    if (read->buffer == statement.buffer && ir::equal(read->written, statement.written)) return read;
  }
  return nullptr;
}

}  // namespace heddle::proof
