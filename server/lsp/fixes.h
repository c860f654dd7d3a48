#pragma once

#include <optional>
#include <vector>

#include "analysis/ide/actions.h"
#include "server/lsp/workspace.h"

/// The fixes of a document's parts, for what is reported of the whole and in its offsets. Both calls throw Cancelled.
namespace heddle::server::lsp {

/// For the diagnostics that touch the bytes from `begin` to `end`: their fixes, then their suppressions.
std::vector<ide::Action> quick_fixes(const Analyzed& analyzed, uint32_t begin, uint32_t end, Cancellation cancellation);

std::optional<Fix> all_safe_fixes(const Analyzed& analyzed, Cancellation cancellation);

}  // namespace heddle::server::lsp
