#pragma once

#include <unordered_map>

#include "analysis/lower/program.h"

namespace heddle::codegen {

/// How a statement uses a buffer.
struct Use {
  bool read = false;
  bool written = false;
  bool written_first = false;  ///< In the order of the text, with a block's init before its body.
  int widest_bytes = 0;        ///< Of one access, which is also the alignment that it needs.
};

/// The uses of all buffers in some statements. An access to a matched buffer counts as one to its source.
class Effects {
 public:
  Effects() = default;
  explicit Effects(const ir::Stmt& stmt) { add(stmt); }

  void add(const ir::Stmt& stmt);
  Use of(const ir::Buffer& buffer) const;

 private:
  Use& touch(const ir::Buffer& buffer, std::span<const ir::Expr> indices);

  std::unordered_map<ir::Buffer, Use> uses_;
  ir::BufferMap sources_;
};

/// Of all kernels, without their shortcuts, which test their own alignment.
Effects effects_of(const lower::Program& program);

/// The scalars in the shapes of the arguments. The kernels take each to be 1 or more.
std::vector<ir::Var> sizes_of(const lower::Program& program);

}  // namespace heddle::codegen
