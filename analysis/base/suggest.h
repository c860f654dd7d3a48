#pragma once

#include <vector>

#include "analysis/base/text.h"

namespace heddle {

/// How the help for a misspelt name starts. The name follows in quotes, and a fix is made of it.
inline constexpr std::string_view kDidYouMean = "did you mean ";

/// The help for a name that is none of `names`: the closest of them, if any is close.
template <class Names>
std::string suggest(std::string_view name, const Names& names, std::string_view otherwise) {
  const std::optional<std::string> meant = closest_name(name, std::vector<std::string>(names.begin(), names.end()));
  return meant ? concat(kDidYouMean, quote(*meant), "?") : concat(otherwise);
}

}  // namespace heddle
