#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace heddle::server {

struct Discovered {
  std::vector<std::string> files;
  std::vector<std::string> failures;  ///< A message for each folder that could not be listed.
};

using PathTest = std::function<bool(const std::string& path)>;

/// The scripts that `paths` name, each once. Whatever is not a folder is taken as it is, even if it is missing. A
/// folder gives the `.py` files below it in order of name, without those that are hidden, in a Python environment or
/// behind a link to a folder, and without the files and folders that `is_excluded`.
Discovered discover(std::span<const std::string> paths, const PathTest& is_excluded = {});

}  // namespace heddle::server
