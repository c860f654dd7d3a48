#pragma once

#include <map>
#include <string>

namespace heddle::server::lsp {

/// The rules' explanations, as Markdown files in the user's cache folder for diagnostics to link to.
class RulePages {
 public:
  /// Writes the page when it is first asked for. Empty if it cannot be written.
  const std::string& uri(const std::string& rule);

 private:
  std::map<std::string, std::string> uris_;
};

}  // namespace heddle::server::lsp
