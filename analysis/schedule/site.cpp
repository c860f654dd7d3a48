#include "analysis/schedule/site.h"

#include <algorithm>

#include "analysis/access/context.h"
#include "analysis/base/text.h"

namespace heddle::schedule {
namespace {

void collect_blocks(ir::Path& path, ir::Sought sought, bool nested, std::vector<BlockSite>& blocks) {
  auto visit = [&](const ir::Stmt& child) {
    path.push_back(child);
    const bool is_block = child.as<ir::Block>() != nullptr;
    if (is_block) blocks.emplace_back(path);
    if (nested || !is_block) collect_blocks(path, sought, nested, blocks);
    path.pop_back();
  };
  const ir::Stmt parent = path.back();
  if (const auto* block = parent.as<ir::Block>()) {
    if (sought.may_be_in(block->body)) visit(block->body);
  } else {
    ir::for_each_child(parent, sought, visit);
  }
}

std::vector<BlockSite> collect_blocks(ir::Path path, ir::Sought sought, bool nested) {
  std::vector<BlockSite> blocks;
  collect_blocks(path, sought, nested, blocks);
  return blocks;
}

}  // namespace

std::string named(const ir::Block& block) { return quote(block.label.name()); }
std::string named(const ir::For& loop) { return quote(loop.var.name()); }
std::string named(const ir::Buffer& buffer) { return quote(buffer->name); }

std::vector<BlockSite> blocks_under(const ir::Path& path, ir::Sought sought) {
  return collect_blocks(path, sought, false);
}
std::vector<BlockSite> all_blocks_under(const ir::Path& path, ir::Sought sought) {
  return collect_blocks(path, sought, true);
}

std::vector<LoopSite> loops_around(const BlockSite& block) {
  std::vector<LoopSite> loops;
  ir::Path path = block.path();
  for (path.pop_back(); !path.empty() && path.back().kind() != ir::StmtKind::Block; path.pop_back()) {
    if (path.back().kind() == ir::StmtKind::For) loops.emplace_back(path);
  }
  std::reverse(loops.begin(), loops.end());
  return loops;
}

size_t common_depth(const ir::Path& a, const ir::Path& b) {
  size_t depth = 0;
  while (depth + 1 < std::min(a.size(), b.size()) && a[depth + 1].same(b[depth + 1])) ++depth;
  return depth;
}

size_t position_at(const ir::Path& path, size_t depth) {
  const auto* seq = path[depth].as<ir::Seq>();
  if (seq == nullptr) return 0;
  const auto is_next = [&next = path[depth + 1]](const ir::Stmt& stmt) { return stmt.same(next); };
  return std::find_if(seq->stmts.begin(), seq->stmts.end(), is_next) - seq->stmts.begin();
}

arith::Facts ranges_at(const ir::Function& function, std::span<const ir::Stmt> path) {
  arith::Facts facts = access::facts_of(function);
  for (size_t i = 0; i + 1 < path.size(); ++i) {
    if (const auto* block = path[i].as<ir::Block>()) {
      facts = with_domains(facts, *block);
    } else if (path[i].kind() == ir::StmtKind::For || path[i].kind() == ir::StmtKind::Let) {
      facts = access::facts_inside(path[i], path[i + 1], facts);
    }
  }
  return facts;
}

arith::Facts with_domains(arith::Facts facts, const ir::Block& block) {
  for (const ir::BlockIter& iter : block.iters) facts = facts.with_range(iter.var, iter.domain);
  return facts;
}

}  // namespace heddle::schedule
