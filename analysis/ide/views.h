#pragma once

#include <string>
#include <vector>

#include "analysis/ide/file.h"

namespace heddle::ide {

/// A program as it is after the cursor's line.
struct Shown {
  std::string title;  ///< Plain text on one line: "matmul: after split, step 3 of 20".
  ir::Module module;
  std::optional<ir::Module> former;  ///< Before the line's steps, or else before the last step; empty without steps.
  /// Null unless it is a TE schedule. It lives as long as the analysis.
  const te::Schedule* te_schedule = nullptr;
};

/// One for each time that the line was reached. Before any schedule, or inside a function's text, it is that function.
std::vector<Shown> programs_at(const File& file, uint32_t offset);

enum class Form : uint8_t { Nest, Script };

struct View {
  std::string title;
  std::string text;               ///< Python, or near enough to be coloured as that.
  std::vector<uint32_t> changed;  ///< The lines of `text`, from 0, that the last step made or changed.
};

/// `programs_at` as compact loop nests or as TVMScript, each distinct text once.
std::vector<View> views_at(const File& file, uint32_t offset, Form form);

}  // namespace heddle::ide
