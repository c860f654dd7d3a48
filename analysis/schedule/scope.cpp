#include "analysis/schedule/scope.h"

#include <algorithm>
#include <iterator>

#include "analysis/access/regions.h"
#include "analysis/base/text.h"
#include "analysis/schedule/call.h"

namespace heddle::schedule {
namespace {

using Sites = std::vector<BlockSite>;

Sites::const_iterator find(const Sites& blocks, const ir::Block& block) {
  return std::find_if(blocks.begin(), blocks.end(), [&](const BlockSite& site) { return site->label == block.label; });
}

Sites those_that(Sites::const_iterator first, Sites::const_iterator last,
                 llvm::function_ref<bool(const ir::Block&)> test) {
  Sites result;
  std::copy_if(first, last, std::back_inserter(result), [&](const BlockSite& site) { return test(*site); });
  return result;
}

}  // namespace

bool reads(const ir::Block& block, const ir::Buffer& buffer) {
  return access::find_region(block.reads, buffer) != nullptr;
}

bool writes(const ir::Block& block, const ir::Buffer& buffer) {
  return access::find_region(block.writes, buffer) != nullptr;
}

Scope::Scope(BlockSite root) : root_(std::move(root)), blocks_(blocks_under(root_.path())) {}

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
  return those_that(blocks_.begin(), blocks_.end(), [&](const ir::Block& other) { return writes(other, buffer); });
}

Sites Scope::readers(const ir::Buffer& buffer) const {
  return those_that(blocks_.begin(), blocks_.end(), [&](const ir::Block& other) { return reads(other, buffer); });
}

Sites Scope::earlier_writers(const ir::Block& block, const ir::Buffer& buffer) const {
  return those_that(blocks_.begin(), find(blocks_, block),
                    [&](const ir::Block& other) { return writes(other, buffer); });
}

Sites Scope::producers(const ir::Block& block) const {
  Sites result;
  for (const auto* regions : {&block.reads, &block.writes}) {
    for (const ir::Region& region : *regions) {
      for (BlockSite& writer : earlier_writers(block, region.buffer)) {
        if (find(result, *writer) == result.end()) result.push_back(std::move(writer));
      }
    }
  }
  return result;
}

Sites Scope::consumers(const ir::Block& block) const {
  return those_that(std::next(find(blocks_, block)), blocks_.end(), [&](const ir::Block& other) {
    return std::any_of(block.writes.begin(), block.writes.end(), [&](const ir::Region& region) {
      return reads(other, region.buffer) || writes(other, region.buffer);
    });
  });
}

ir::Buffer Scope::output_of(const ir::Block& block) const {
  const std::vector<ir::Buffer>& own = root_->allocations;
  for (const ir::Region& region : block.writes) {
    if (std::find(own.begin(), own.end(), region.buffer) == own.end()) return region.buffer;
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
