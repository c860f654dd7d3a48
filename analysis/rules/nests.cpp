#include "analysis/rules/nests.h"

#include "analysis/access/context.h"
#include "analysis/arith/simplify.h"
#include "analysis/base/text.h"
#include "analysis/lower/edit.h"

namespace heddle::rules {
namespace {

using ir::Stmt;
using ir::StmtKind;

/// Whether the statement only holds others together.
bool is_grouping(const Stmt& stmt) {
  if (const auto* block = stmt.as<ir::Block>()) return block->iters.empty() && block->description == nullptr;
  return stmt.kind() == StmtKind::Seq || stmt.kind() == StmtKind::Allocate || stmt.kind() == StmtKind::Attr ||
         stmt.kind() == StmtKind::Let;
}

void find_nests(ir::Path& path, const arith::Facts& facts, std::vector<Nest>& nests) {
  const Stmt stmt = path.back();
  const auto* loop = stmt.as<ir::For>();
  if (!is_grouping(stmt)) {
    const bool launches = lower::has_launch(stmt);
    if (!launches || (loop != nullptr && loop->kind == ir::LoopKind::Thread))
      return nests.push_back({path, facts, launches});
  }
  ir::for_each_child(stmt, [&](const Stmt& child) {
    path.push_back(child);
    find_nests(path, access::facts_inside(stmt, child, facts), nests);
    path.pop_back();
  });
}

}  // namespace

std::vector<Nest> nests_of(const ir::Function& function) {
  std::vector<Nest> nests;
  ir::Path path{function.body};
  if (function.body.defined()) find_nests(path, access::facts_of(function), nests);
  return nests;
}

std::array<Dimension, 3> dimensions_of(const Nest& nest, ir::ThreadLevel level) {
  std::array<Dimension, 3> dimensions;
  ir::walk(nest.stmt(), [&](const Stmt& stmt) {
    const auto* loop = stmt.as<ir::For>();
    if (loop == nullptr || !lower::is_bound_to(*loop, level)) return;
    Dimension& known = dimensions.at(ir::thread_axis_of(*loop)->dimension);
    const int64_t least = std::max<int64_t>(arith::bounds_of(loop->range.extent, nest.facts).lo, 0);
    // Of equals the last is kept, since the fetches come before the computation that they serve.
    const bool is_open = known.loop == nullptr || known.loop->range.extent.is_int(1);
    if (is_open || (least <= known.least && !loop->range.extent.is_int(1))) known = {loop, least};
  });
  return dimensions;
}

std::string to_string(const std::array<Dimension, 3>& dimensions) {
  return join(dimensions, " x ", [](const Dimension& dimension) {
    return dimension.loop != nullptr ? dimension.loop->range.extent : ir::Expr(1);
  });
}

int64_t bytes_of(const ir::Buffer& buffer, const arith::Facts& facts) {
  const int64_t elements = std::max<int64_t>(arith::bounds_of(lower::span_of(buffer), facts).lo, 0);
  return (arith::Interval::point(elements) * arith::Interval::point(buffer->type.bytes())).lo;
}

}  // namespace heddle::rules
