#pragma once

#include <optional>
#include <string_view>

#include "analysis/base/diagnostic.h"
#include "analysis/base/source.h"

/// `# heddle: ignore[rule, rule]`. It covers the findings that start on its line, and on the lines before it that
/// cannot have a comment, since they end in a backslash or inside a string.
namespace heddle::driver {

/// The file's findings without those that its comments suppress, and with an `unused-suppression` for each comment that
/// names a rule in vain. They are given and stay in order of position.
Diagnostics unsuppressed(const Source& source, Diagnostics diagnostics);

/// The edit that suppresses a finding at `origin`. Empty if that is done already, or cannot be done for this rule.
std::optional<Edit> suppression_edit(const Source& source, Origin origin, std::string_view rule);

}  // namespace heddle::driver
