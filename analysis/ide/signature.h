#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/ide/file.h"

namespace heddle::ide {

struct Signature {
  struct Parameter {
    uint32_t begin = 0;  ///< Within the label, which is ASCII.
    uint32_t end = 0;
  };

  std::string label;          ///< "split(loop, factors, preserve_unit_iters=True)".
  std::string documentation;  ///< Markdown: what it does and what it demands.
  std::vector<Parameter> parameters;
  std::optional<size_t> active;  ///< Empty for an argument that it does not take.
};

/// Of the innermost call that is open at the offset, if it is of a schedule's or a stage's method. As with `complete`,
/// the statement need not parse.
std::optional<Signature> signature_help(const File& file, uint32_t offset);

}  // namespace heddle::ide
