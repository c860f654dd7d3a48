#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/ir/function.h"

/// Programs as lines to read and to compare. The compact form has a line for each loop, and mostly one for a block:
///
///     for i_0 in blockIdx.x(4):
///       for i_1 in vectorized(4):
///         block "B": B[vi] = A[vi] + 1
namespace heddle::ide {

struct Line {
  size_t indent = 0;
  std::string text;

  bool operator==(const Line&) const = default;
};
using Lines = std::vector<Line>;

Lines nest_of(const ir::Module& module);
/// Only what leads to those blocks, and they with their bindings.
Lines nest_of(const ir::Function& function, std::span<const ir::Label> blocks);
/// The lines of a text.
Lines lines_of(std::string_view text);
/// With their indentation.
std::vector<std::string> texts_of(const Lines& lines);

/// A flag for each line of two texts.
struct Changes {
  std::vector<bool> removed;
  std::vector<bool> added;
};

/// A line that has only moved in or out counts as changed if no other has.
Changes changes_between(const Lines& before, const Lines& after);

/// The changed lines after "-" and "+", with the nearest loops around them. Empty if both are the same.
std::vector<std::string> diff_of(const Lines& before, const Lines& after);

}  // namespace heddle::ide
