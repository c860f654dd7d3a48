#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/arith/facts.h"
#include "analysis/ir/function.h"
#include "analysis/ir/visit.h"

/// Where a block or a loop stands in its function.
namespace heddle::schedule {

/// A node, with the path to it from the function's body. It describes one state of the function, and keeps that alive.
template <class Node>
class Site {
 public:
  explicit Site(ir::Path path) : path_(std::move(path)) {}

  const Node& operator*() const { return *operator->(); }
  const Node* operator->() const { return path_.back().template as<Node>(); }
  const ir::Path& path() const { return path_; }
  /// The node's own index in the path.
  size_t depth() const { return path_.size() - 1; }

  /// Whether `other` is this node, or is inside it.
  template <class Other>
  bool holds(const Site<Other>& other) const {
    return depth() <= other.depth() && other.path()[depth()].same(path_.back());
  }

 private:
  ir::Path path_;
};

using BlockSite = Site<ir::Block>;
using LoopSite = Site<ir::For>;

/// For messages: the name in quotes.
std::string named(const ir::Block& block);
std::string named(const ir::For& loop);
std::string named(const ir::Buffer& buffer);

/// The outermost blocks inside the path's last statement, in order. Those in an init are out of a schedule's reach, and
/// most of those that are not `sought` are left out.
std::vector<BlockSite> blocks_under(const ir::Path& path, ir::Sought sought = ir::kAnySite);
/// The same at every level.
std::vector<BlockSite> all_blocks_under(const ir::Path& path, ir::Sought sought = ir::kAnySite);
/// The loops above the block, up to the block that holds it; outermost first.
std::vector<LoopSite> loops_around(const BlockSite& block);

/// The depth of the deepest statement that is on both paths.
size_t common_depth(const ir::Path& a, const ir::Path& b);
/// Which of the statements of `path[depth]` the path goes on through: 0 unless that is a sequence.
size_t position_at(const ir::Path& path, size_t depth);

/// The ranges of the loops and the declared domains of the iterators around the path's last statement, without the
/// conditions of branches. This is TVM's view: what it derives there does not depend on a guard.
arith::Facts ranges_at(const ir::Function& function, std::span<const ir::Stmt> path);
/// `facts` and the declared domains of the block's iterators.
arith::Facts with_domains(arith::Facts facts, const ir::Block& block);

}  // namespace heddle::schedule
