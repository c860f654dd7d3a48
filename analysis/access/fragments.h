#pragma once

#include <unordered_map>
#include <unordered_set>

#include "analysis/ir/stmt.h"

namespace heddle::access {

/// What the tensor cores do in a function's tensorized blocks, whatever their descriptions say. A product takes a
/// fragment in the layout that it was loaded in, so two intrinsics that each fit their block may not fit each other.
class Fragments {
 public:
  explicit Fragments(const ir::Stmt& body);

  /// Loops over the block's matched buffers; none unless its body is one wmma call on whole matched tiles, or calls on
  /// registers that stay within them. They take a wmma call's offsets and strides to be those of the tiles, which
  /// lowering checks.
  ir::Stmt meaning_of(const ir::Block& block) const;

 private:
  ir::Stmt product(const ir::Block& block, const ir::Expr& call) const;

  /// For each buffer of factors that a call loads: whether its tiles are stored transposed.
  std::unordered_map<ir::Buffer, bool> transposed_;
  /// The buffers whose rows may lie further apart than their shape says.
  std::unordered_set<ir::Buffer> spaced_;
};

}  // namespace heddle::access
