#pragma once

#include <string>
#include <vector>

#include "analysis/ide/file.h"

/// Where TVM's things come from and are used. What Python's own names lead to is left to Python's server. Origins are
/// in order of position, and may be in imported files.
namespace heddle::ide {

/// For a block's name or handle: its `T.block`, its `te.compute` or the call that made it. For a loop or an axis: its
/// `for`, or the call that made it. For a buffer's name in a string: its declaration.
std::vector<Origin> definitions(const File& file, uint32_t offset);

/// The names, strings and expressions that stand for the block, loop, stage or buffer at the offset.
std::vector<Origin> references(const File& file, uint32_t offset, bool with_definition);

struct Symbol {
  enum class Kind : uint8_t { Program, Block, Schedule };

  Kind kind = Kind::Program;
  std::string name;  ///< Never empty.
  std::string detail;
  Origin origin;
  Origin selection;  ///< Within `origin`.
  std::vector<Symbol> children;
};

/// Programs with their blocks, TE's computations, and schedules with the blocks that they make. All are in this file.
std::vector<Symbol> symbols(const File& file);

}  // namespace heddle::ide
