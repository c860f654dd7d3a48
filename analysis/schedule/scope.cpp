#include "analysis/schedule/scope.h"

#include <algorithm>
#include <iterator>

#include <llvm/ADT/STLExtras.h>

#include "analysis/access/regions.h"
#include "analysis/base/text.h"
#include "analysis/schedule/call.h"

namespace heddle::schedule {
namespace {

using Sites = std::vector<BlockSite>;

Sites::iterator find(Sites& blocks, const ir::Block& block) {
  return std::find_if(blocks.begin(), blocks.end(), [&](const BlockSite& site) { return site->label == block.label; });
}

ir::Filter buffers_of(std::span<const ir::Region> regions) {
  ir::Filter buffers = 0;
  for (const ir::Region& region : regions) buffers |= region.buffer.filter();
  return buffers;
}

Sites those_that(Sites blocks, llvm::function_ref<bool(const ir::Block&)> test) {
  std::erase_if(blocks, [&](const BlockSite& site) { return !test(*site); });
  return blocks;
}

}  // namespace

bool reads(const ir::Block& block, const ir::Buffer& buffer) {
  return access::find_region(block.reads, buffer) != nullptr;
}

bool writes(const ir::Block& block, const ir::Buffer& buffer) {
  return access::find_region(block.writes, buffer) != nullptr;
}

Scope Scope::around(const BlockSite& block, Origin call) {
  ir::Path path = block.path();
  for (path.pop_back(); !path.empty(); path.pop_back()) {
    if (path.back().kind() == ir::StmtKind::Block) return Scope(BlockSite(path));
  }
  refuse(call, {.rule = "root-block",
                .message = concat(named(*block), " is the root block, which holds all the others"),
                .help = "name one of the blocks inside it"});
}

Sites Scope::writers(const ir::Buffer& buffer) const {
  return those_that(blocks_under(root_.path(), ir::writes_of(buffer)),
                    [&](const ir::Block& other) { return writes(other, buffer); });
}

Sites Scope::writers(std::span<const ir::Region> regions) const {
  return those_that(blocks_under(root_.path(), ir::writes_of(buffers_of(regions))), [&](const ir::Block& other) {
    return llvm::any_of(regions, [&](const ir::Region& region) { return writes(other, region.buffer); });
  });
}

Sites Scope::readers(const ir::Buffer& buffer) const {
  return those_that(blocks_under(root_.path(), ir::mentions_of(buffer)),
                    [&](const ir::Block& other) { return reads(other, buffer); });
}

Sites Scope::before(const ir::Block& block, ir::Filter written) const {
  // The block itself must be among those found, to tell which are before it.
  Sites earlier = blocks_under(root_.path(),
                               block.writes.empty() ? ir::kAnySite : ir::writes_of(written | buffers_of(block.writes)));
  earlier.erase(find(earlier, block), earlier.end());
  return earlier;
}

Sites Scope::earlier_writers(const ir::Block& block, const ir::Buffer& buffer) const {
  return those_that(before(block, buffer.filter()), [&](const ir::Block& other) { return writes(other, buffer); });
}

Sites Scope::producers(const ir::Block& block) const {
  const Sites earlier = before(block, buffers_of(block.reads));
  Sites result;
  for (const auto* regions : {&block.reads, &block.writes}) {
    for (const ir::Region& region : *regions) {
      for (const BlockSite& other : earlier) {
        if (writes(*other, region.buffer) && find(result, *other) == result.end()) result.push_back(other);
      }
    }
  }
  return result;
}

Sites Scope::consumers(const ir::Block& block) const {
  if (block.writes.empty()) return {};
  Sites later = blocks_under(root_.path(), ir::mentions_of(buffers_of(block.writes)));
  later.erase(later.begin(), std::next(find(later, block)));
  return those_that(std::move(later), [&](const ir::Block& other) {
    return std::any_of(block.writes.begin(), block.writes.end(), [&](const ir::Region& region) {
      return reads(other, region.buffer) || writes(other, region.buffer);
    });
  });
}

ir::Buffer Scope::output_of(const ir::Block& block) const {
  for (const ir::Region& region : block.writes) {
    if (!root_->allocations.contains(region.buffer)) return region.buffer;
  }
  return {};
}

std::string named(const Sites& blocks) {
  std::string text;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (i > 0) text += i + 1 == blocks.size() ? " and " : ", ";
    text += named(*blocks[i]);
  }
  return text;
}

std::vector<Note> notes_at(const Sites& blocks, std::string_view text) {
  std::vector<Note> notes;
  notes.reserve(blocks.size());
  for (const BlockSite& block : blocks) notes.push_back({concat(named(*block), " ", text), block->origin});
  return notes;
}

}  // namespace heddle::schedule
