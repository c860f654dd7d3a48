#include "server/lsp/workspace.h"

#include <algorithm>
#include <filesystem>

#include "analysis/base/contain.h"
#include "server/failure.h"
#include "server/files/uri.h"
#include "server/lsp/log.h"

namespace heddle::server::lsp {
namespace {

/// A text that could not be analyzed at all has an entry but no trace, whoever's it is.
bool concerns_tvm(const Kept& kept, std::string_view text) {
  const auto is_traced = [](const Part& part) { return part.file().analysis.trace != nullptr; };
  return kept.is_tvm() && (std::any_of(kept.parts().begin(), kept.parts().end(), is_traced) ||
                           text.find("tvm") != std::string_view::npos);
}

}  // namespace

const Document* Snapshot::file_at(const std::string& path) const {
  for (const auto& [uri, document] : documents) {
    if (document->is_notebook()) continue;
    std::error_code missing;
    if (document->path() == path || std::filesystem::equivalent(document->path(), path, missing)) return document.get();
  }
  return nullptr;
}

Location Analyzed::locate(Origin origin, const Imports& imports) const {
  const Source* imported = imports.source_of(origin);
  if (imported == nullptr) return document->locate(kept.source(), origin);
  if (const Document* open = snapshot->file_at(imported->path())) return open->locate(*imported, origin);
  return {uri_of(imported->path()),
          {imported->position(origin.begin, ColumnUnit::Utf16), imported->position(origin.end, ColumnUnit::Utf16)}};
}

Analyzed& Workspace::analyzed(const std::shared_ptr<const Snapshot>& snapshot, const std::string& uri,
                              Cancellation cancellation) {
  snapshot_ = snapshot;
  const std::shared_ptr<const Document>& document = snapshot->documents.at(uri);
  Analyzed& result = analyses_.try_emplace(uri, document->path()).first->second;
  result.snapshot = snapshot;
  if (!is_current(result, uri)) analyze(result, document, cancellation);
  return result;
}

FileReader Workspace::reader() const {
  return [this](const std::string& path) -> std::optional<ImportedFile> {
    const Document* open = snapshot_->file_at(path);
    if (open == nullptr) return read_import(path);
    Decoded decoded = decode_text(open->script());
    return ImportedFile{std::make_shared<Source>(path, std::move(decoded.text)),
                        decoded.problem ? decoded.problem->message : ""};
  };
}

bool Workspace::is_current(const Analyzed& analyzed, const std::string& uri) const {
  return analyzed.document == snapshot_->documents.at(uri) && analyzed.environment == snapshot_->environment &&
         analyzed.kept.is_current(reader());
}

void Workspace::analyze(Analyzed& analyzed, const std::shared_ptr<const Document>& document,
                        Cancellation cancellation) const {
  log(LogLevel::Debug, "analyzing " + document->uri());
  if (analyzed.has_features && (analyzed.document == document || document->is_notebook())) {
    analyzed.changed_from_outside = true;
  }
  analyzed.document = nullptr;
  analyzed.config = {};
  analyzed.config_error.clear();
  analyzed.diagnostics.clear();
  try {
    analyzed.config = config_for(document->path(), snapshot_->config_path);
  } catch (const Failure& failure) {
    analyzed.config_error = failure.what();
  }
  driver::Options options = options_for(document->path(), analyzed.config, snapshot_->options);
  options.imports.read = document->is_on_disk() ? reader() : nullptr;
  analyzed.options = options;
  options.cancellation = cancellation;
  const std::optional<std::string> failure = contain([&] {
    const bool is_excluded = analyzed.config.excludes(document->path());
    analyzed.kept.update(is_excluded ? "" : document->script(), options);
    analyzed.has_features = concerns_tvm(analyzed.kept, document->script());
    if (analyzed.has_features) {
      analyzed.diagnostics = reported(analyzed.kept.source(), analyzed.kept.diagnostics(), analyzed.config);
    }
  });
  if (failure) {
    analyzed.kept = Kept(document->path());
    analyzed.has_features = false;
    analyzed.diagnostics = {internal_error("this file", *failure, {})};
  }
  analyzed.document = document;
  analyzed.environment = snapshot_->environment;
  analyzed.is_published = false;
}

}  // namespace heddle::server::lsp
