#pragma once

#include <span>
#include <string>
#include <vector>

namespace heddle::server {

struct Discovered {
  std::vector<std::string> files;
  std::vector<std::string> failures;  ///< A message for each folder that could not be listed.
};

/// The scripts that `paths` name, each once. Whatever is not a folder is taken as it is, even if it is missing. A
/// folder gives the `.py` files below it in order of name, without those that are hidden, in a Python environment or
/// behind a link to a folder.
Discovered discover(std::span<const std::string> paths);

}  // namespace heddle::server
