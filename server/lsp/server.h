#pragma once

#include "analysis/driver/analyze.h"

namespace heddle::server::lsp {

/// Serves one client on standard input and output, until it says `exit` or goes away. Returns whether it asked for a
/// shutdown first. The client's `initializationOptions` override `options`.
bool serve(const driver::Options& options, bool verbose);

}  // namespace heddle::server::lsp
