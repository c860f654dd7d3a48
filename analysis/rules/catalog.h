#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/diagnostic.h"

namespace heddle::rules {

struct RuleInfo {
  std::string_view name;
  Severity severity = Severity::Error;  ///< The usual one. An error that depends on the release or target is a warning.
  std::string_view summary;
};

/// Every rule name that a diagnostic can have, whichever layer reports it.
std::span<const RuleInfo> catalog();
/// Null if no rule has that name.
const RuleInfo* find_rule(std::string_view name);
std::vector<std::string> rule_names();

/// A rule's page, in Markdown. Empty if no rule has that name.
std::string explanation(std::string_view name);

}  // namespace heddle::rules
