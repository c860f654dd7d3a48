#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/ide/views.h"

namespace heddle::server::lsp {

struct StageView {
  std::string_view language;  ///< "python", "cuda" or "text".
  ide::View view;
};

/// The programs at an offset, at the stage "nest", "schedule", "bounds", "lowered" or "cuda". For one that does not get
/// that far, a text that says why. Throws std::invalid_argument for another stage.
std::vector<StageView> views_at_stage(const ide::File& file, uint32_t offset, std::string_view stage);

}  // namespace heddle::server::lsp
