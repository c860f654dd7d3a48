#pragma once

#include <string>
#include <string_view>

#include "server/lsp/connection.h"
#include "server/lsp/workspace.h"

/// The notifications that open, change and close files and notebooks.
namespace heddle::server::lsp {

/// What one of them does to a document.
struct Change {
  std::string uri;
  std::shared_ptr<const Document> document;  ///< Null if it is closed.
};

/// Empty if the method is none of them. Throws for one that is malformed, or that names what is not open.
std::optional<Change> change_from(std::string_view method, const Json& params, const Documents& open);

}  // namespace heddle::server::lsp
