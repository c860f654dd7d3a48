#pragma once

#include <string>
#include <utility>

#include "server/lsp/connection.h"
#include "server/lsp/rule_pages.h"
#include "server/lsp/workspace.h"

namespace heddle::server::lsp {

/// Tells the client what analyses have found. Use it on the thread that analyzes.
class Publisher {
 public:
  explicit Publisher(Json capabilities) : capabilities_(std::move(capabilities)) {}

  const Json& capabilities() const { return capabilities_; }

  /// Sends the diagnostics and the status of each cell.
  void publish(const Analyzed& analyzed);
  /// For a file or a cell that was closed.
  static void clear(const std::string& uri);
  /// Has the client ask again for its inlay hints and code lenses, as it does by itself only for a text that it edits.
  void refresh() const;

  Json diagnostic_json(const Analyzed& analyzed, const Diagnostic& diagnostic);

 private:
  Json capabilities_;
  RulePages pages_;
  std::string last_config_error_;
};

}  // namespace heddle::server::lsp
