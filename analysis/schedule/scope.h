#pragma once

#include <vector>

#include "analysis/base/diagnostic.h"
#include "analysis/schedule/site.h"

namespace heddle::schedule {

bool reads(const ir::Block& block, const ir::Buffer& buffer);
bool writes(const ir::Block& block, const ir::Buffer& buffer);

/// A block and the blocks directly inside it, with the dependences among those. As in TVM, the dependences follow from
/// the order of the blocks and the buffers that they declare, whatever the indices. A block that is asked about must be
/// one of its own.
class Scope {
 public:
  explicit Scope(BlockSite root) : root_(std::move(root)) {}
  /// The scope that the block is in. Refuses the root block, which is in none.
  static Scope around(const BlockSite& block, Origin call);

  const BlockSite& root() const { return root_; }
  std::vector<BlockSite> blocks() const { return blocks_under(root_.path()); }

  std::vector<BlockSite> writers(const ir::Buffer& buffer) const;
  /// Those of any of the regions' buffers.
  std::vector<BlockSite> writers(std::span<const ir::Region> regions) const;
  std::vector<BlockSite> readers(const ir::Buffer& buffer) const;
  /// The blocks before `block` that write the buffer.
  std::vector<BlockSite> earlier_writers(const ir::Block& block, const ir::Buffer& buffer) const;
  /// The blocks before it that write what it reads, in the order of its reads; then those that write what it writes.
  std::vector<BlockSite> producers(const ir::Block& block) const;
  /// The blocks after it that read or write what it writes.
  std::vector<BlockSite> consumers(const ir::Block& block) const;

  /// A buffer that the block writes and the scope does not allocate, so that it is seen outside; else none.
  ir::Buffer output_of(const ir::Block& block) const;

 private:
  /// Those before `block` that may write one of `written`, or what `block` writes. The caller tests each.
  std::vector<BlockSite> before(const ir::Block& block, ir::Filter written) const;

  BlockSite root_;
};

/// For messages: the names in quotes, with "and" before the last.
std::string named(const std::vector<BlockSite>& blocks);
/// A note at each of the blocks: its name, then `text`.
std::vector<Note> notes_at(const std::vector<BlockSite>& blocks, std::string_view text);

}  // namespace heddle::schedule
