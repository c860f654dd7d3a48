#pragma once

#include <optional>
#include <string>

#include "analysis/driver/analyze.h"

namespace heddle::server::lsp {

/// Serves one client on standard input and output, until it says `exit` or goes away. Returns whether it asked for a
/// shutdown first. The client's settings override `flags`, which override the configuration.
bool serve(const driver::Options& flags, const std::optional<std::string>& config_path, bool verbose);

}  // namespace heddle::server::lsp
