#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "server/config.h"
#include "server/lsp/document.h"
#include "server/lsp/kept.h"

namespace heddle::server::lsp {

using Documents = std::map<std::string, std::shared_ptr<const Document>>;

/// What the editor had at one moment. Each job takes one with it, so the threads share nothing that changes.
struct Snapshot {
  Documents documents;  ///< By URI.
  driver::Options options;
  std::optional<std::string> config_path;  ///< As `--config` gives it.
  uint64_t environment = 0;                ///< Counts the changes of settings and of files on disk.

  /// The open file of that path, also through links; not a notebook. Null if there is none.
  const Document* file_at(const std::string& path) const;
};

/// A document and what is known about it.
struct Analyzed {
  explicit Analyzed(const std::string& path) : kept(path) {}

  std::shared_ptr<const Document> document;
  std::shared_ptr<const Snapshot> snapshot;  ///< The latest for which it was asked.
  uint64_t environment = 0;
  Config config;
  std::string config_error;  ///< If not empty, why `config` is the default one.
  driver::Options options;   ///< With no cancellation.
  Kept kept;
  /// Whether `kept` is of this document and has something to say. Not so for what is not TVM's or is excluded.
  bool has_features = false;
  Diagnostics diagnostics;  ///< What `heddle check` reports. If Heddle itself failed, one warning that says so.
  bool is_published = false;
  bool changed_from_outside = false;  ///< Whether a cell's results may have changed though its text has not.

  /// Where an origin of the whole file is, or one in a file that `imports` knows.
  Location locate(Origin origin, const Imports& imports = {}) const;
};

/// A part's file, whose features stop once a request is cancelled.
class CancellableFile {
 public:
  CancellableFile(const Part& part, Cancellation cancellation) : kept_(part.file()), options_(kept_.options) {
    options_.cancellation = cancellation;
  }

  ide::File operator*() const { return {kept_.source, kept_.analysis, options_}; }

 private:
  ide::File kept_;
  driver::Options options_;
};

/// The analyses of the open documents. Use it on one AnalysisThread.
class Workspace {
 public:
  /// Analyzes the document again if its text, a file that it imports or the environment has changed. Throws Cancelled.
  Analyzed& analyzed(const std::shared_ptr<const Snapshot>& snapshot, const std::string& uri,
                     Cancellation cancellation);
  void forget(const std::string& uri) { analyses_.erase(uri); }

 private:
  /// Prefers an open document to the disk.
  FileReader reader() const;
  bool is_current(const Analyzed& analyzed, const std::string& uri) const;
  void analyze(Analyzed& analyzed, const std::shared_ptr<const Document>& document, Cancellation cancellation) const;

  std::shared_ptr<const Snapshot> snapshot_;
  std::map<std::string, Analyzed> analyses_;
};

}  // namespace heddle::server::lsp
