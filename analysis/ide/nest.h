#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/base/release.h"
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
  ir::Var loop;  ///< That of a loop's line, which tells it from others with the same text.
};
using Lines = std::vector<Line>;

/// Whether a block has a comment with the values of its iterators, and so its statement on a line of its own.
enum class Bindings : uint8_t { Hidden, Shown };

Lines nest_of(const ir::Module& module, Bindings bindings = Bindings::Hidden);
/// Only what leads to those blocks, and they with their bindings.
Lines nest_of(const ir::Function& function, std::span<const ir::Label> blocks);
/// As TVMScript.
Lines script_of(const ir::Module& module, Release release);
/// With their indentation.
std::vector<std::string> texts_of(const Lines& lines);

/// A flag for each line of two texts.
struct Changes {
  std::vector<bool> removed;
  std::vector<bool> added;
};

/// A line that has only moved in or out counts as changed if the texts have the same lines, as after a `reorder`.
Changes changes_between(const Lines& before, const Lines& after);

/// The changed lines after "-" and "+", with the nearest loops around them. Empty if both are the same.
std::vector<std::string> diff_of(const Lines& before, const Lines& after);

}  // namespace heddle::ide
