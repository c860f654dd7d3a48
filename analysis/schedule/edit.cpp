#include "analysis/schedule/edit.h"

#include <algorithm>
#include <array>

#include "analysis/base/text.h"
#include "analysis/ir/build.h"
#include "analysis/schedule/scope.h"

namespace heddle::schedule {
namespace {

bool has_one_child(const ir::Stmt& stmt) {
  if (const auto* seq = stmt.as<ir::Seq>()) return seq->stmts.size() == 1;
  int children = 0;
  ir::for_each_child(stmt, [&](const ir::Stmt& /*child*/) { ++children; });
  return children == 1;
}

}  // namespace

ir::For new_loop(std::string name, const ir::Expr& extent, Origin origin) {
  return {.var = ir::Var(std::move(name), extent.type(), origin), .range = ir::range_to(extent), .origin = origin};
}

ir::Stmt nest(std::vector<ir::For> loops, ir::Stmt body) {
  for (; !loops.empty(); loops.pop_back()) {
    loops.back().body = std::move(body);
    body = std::move(loops.back());
  }
  return body;
}

ir::Stmt insert(std::span<const ir::Stmt> path, size_t position, const ir::Stmt& stmt) {
  const std::span<const ir::Stmt> old = ir::parts_of(path.back());
  return ir::replace_at(path, ir::joined(std::array{old.first(position), ir::parts_of(stmt), old.subspan(position)}));
}

ir::Stmt remove_block(const Call& call, const BlockSite& block) {
  std::span<const ir::Stmt> path = block.path();
  for (;; path = path.first(path.size() - 1)) {
    const ir::Stmt& parent = path[path.size() - 2];
    if (const auto* scope = parent.as<ir::Block>()) {
      call.refuse({.rule = "only-block",
                   .message = concat(named(*block), " is all that ", named(*scope), " holds, so it cannot be removed"),
                   .help = concat("leave out the ", call.primitive())});
    }
    if (!has_one_child(parent)) return ir::replace_at(path, {});
  }
}

ir::Stmt edit_block(const ir::Stmt& body, const ir::Label& label, llvm::function_ref<void(ir::Block&)> edit) {
  const BlockSite site(ir::find_block(body, label));
  ir::Block block = *site;
  edit(block);
  return ir::replace_at(site.path(), std::move(block));
}

void report_lost_blocks(Call& call, const ir::Stmt& body, std::string help) {
  const std::vector<BlockSite> left = all_blocks_under({body});
  const auto is_needed = [&](const ir::Region& region) {
    return ir::is_parameter(call.function(), region.buffer) ||
           std::any_of(left.begin(), left.end(), [&](const BlockSite& block) { return reads(*block, region.buffer); });
  };
  std::vector<BlockSite> lost = all_blocks_under({call.function().body});
  std::erase_if(lost, [&](const BlockSite& block) {
    return !ir::find_block(body, block->label).empty() ||
           std::none_of(block->writes.begin(), block->writes.end(), is_needed);
  });
  if (lost.empty()) return;
  call.report(Severity::Error,
              {.rule = "changes-result",
               .message = concat("TVM's ", call.primitive(), " replaces a whole loop, and so loses ", named(lost)),
               .help = std::move(help),
               .notes = notes_at(lost, "is here")});
}

void add_predicate(ir::Block& block, const ir::Expr& condition, Origin origin) {
  if (condition.is_true()) return;
  const ir::Expr old = ir::predicate_of(block);
  block.predicate =
      ir::with_origin(ir::logical_and(old, ir::with_origin(condition, condition.origin().or_else(origin))),
                      old.origin().or_else(origin));
}

access::Regions inferred_regions(const Call& call, const ir::Block& block) {
  const bool reads_accumulators = call.releases().within(Releases::until(8));
  return access::infer_regions(block,
                               reads_accumulators ? access::Accumulators::AlsoRead : access::Accumulators::WrittenOnly);
}

}  // namespace heddle::schedule
