#include "analysis/ir/build.h"
#include "analysis/ir/substitute.h"
#include "analysis/lower/passes.h"

namespace heddle::lower {

using namespace ir;

namespace {

/// The regions whose places among `regions` the annotation lists.
void add_listed(const Block& block, std::string_view key, const std::vector<Region>& regions,
                std::vector<Region>& listed) {
  const auto annotation = block.annotations.find(key);
  if (annotation == block.annotations.end()) return;
  for (const AttrValue& item : annotation->second.items) {
    const int64_t place = item.scalar.as_int().value_or(-1);
    if (place >= 0 && place < std::ssize(regions)) listed.push_back(regions[place]);
  }
}

/// Loops that read each element of the region.
Stmt sweep(const Region& region, Origin origin) {
  std::vector<Var> steps;
  std::vector<Expr> indices;
  for (const Range& range : region.ranges) {
    steps.emplace_back("step", range.extent.type());
    indices.push_back(range.min + steps.back());
  }
  Stmt body = Evaluate{load(region.buffer, indices, origin), origin};
  for (size_t dim = steps.size(); dim-- > 0;) {
    body = For{.var = steps[dim], .range = range_to(region.ranges[dim].extent), .body = body, .origin = origin};
  }
  return body;
}

Stmt as_declared(const Stmt& stmt) {
  const auto* old = stmt.as<Block>();
  if (old == nullptr) return stmt;
  std::vector<Region> listed;
  add_listed(*old, "explicit_read_region", old->reads, listed);
  add_listed(*old, "explicit_write_region", old->writes, listed);
  if (listed.empty()) return stmt;

  BufferMap stand_ins;
  std::vector<Stmt> steps;
  for (const Region& region : listed) {
    stand_ins.emplace(region.buffer, Buffer(*region.buffer));
    steps.push_back(sweep(region, old->origin));
  }
  steps.push_back(replace_buffers(old->body, stand_ins));
  Block block = *old;
  block.body = sequence(steps);
  return block;
}

}  // namespace

Stmt declared_footprint(const Stmt& body) { return rewrite(body, as_declared); }

}  // namespace heddle::lower
