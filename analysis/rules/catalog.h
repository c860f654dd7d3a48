#pragma once

#include <span>
#include <string_view>

#include "analysis/base/diagnostic.h"

namespace heddle::rules {

struct RuleInfo {
  std::string_view name;
  Severity severity = Severity::Error;  ///< The usual one. An error that depends on the release or target is a warning.
  std::string_view summary;
};

/// Every rule name that a diagnostic can have, whichever layer reports it.
std::span<const RuleInfo> catalog();

}  // namespace heddle::rules
