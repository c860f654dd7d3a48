#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "analysis/ide/markdown.h"
#include "server/lsp/connection.h"
#include "server/lsp/publisher.h"
#include "server/lsp/workspace.h"

namespace heddle::server::lsp {

/// A request about one cell of a document that has features.
struct Query {
  const Analyzed& analyzed;
  const Cell& cell;
  const Json& params;
  Publisher& publisher;
  Cancellation cancellation;

  const Json& capability(std::string_view path) const { return member(publisher.capabilities(), path); }

  /// In the format that the feature's list at that path prefers. A bare string if it has no such list.
  Json markup(std::string_view feature, std::string_view formats_path, const std::string& markdown) const {
    if (!takes(publisher.capabilities(), feature, formats_path)) return markdown;
    const Json& formats = member(member(capability("textDocument"), feature), formats_path);
    const auto place = [&](const char* format) { return std::find(formats.begin(), formats.end(), Json(format)); };
    if (!formats.is_array() || place("markdown") < place("plaintext"))
      return {{"kind", "markdown"}, {"value", markdown}};
    return {{"kind", "plaintext"}, {"value", ide::plain_text(markdown)}};
  }

  std::optional<uint32_t> offset(const Json& position) const {
    return analyzed.document->offset(analyzed.kept.source(), cell, position_from(position));
  }

  /// Where an origin of a part's analysis is.
  Location locate(const Part& part, Origin origin) const {
    return analyzed.locate(origin.file == 0 ? part.to_file(origin) : origin, part.file().analysis.imports);
  }
  Location locate(const Part& part, uint32_t offset) const {
    return analyzed.locate({part.to_file(offset), part.to_file(offset)});
  }

  /// Calls `feature(file)`, which stops when the request is cancelled.
  template <class Call>
  auto ask(const Part& part, const Call& feature) const {
    return feature(*CancellableFile(part, cancellation));
  }

  /// Calls `visit(part, file, offset)` for each part that holds the position.
  template <class Visit>
  void at_cursor(const Visit& visit) const {
    const std::optional<uint32_t> in_file = offset(params.at("position"));
    if (!in_file) return;
    for (const Place& place : analyzed.kept.places(*in_file)) {
      visit(*place.part, *CancellableFile(*place.part, cancellation), place.offset);
    }
  }
};

/// Statements that several parts share give the same results in each.
inline void add_once(Json& list, Json item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(std::move(item));
}

}  // namespace heddle::server::lsp
