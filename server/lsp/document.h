#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/driver/analyze.h"

/// The language server's features, as plain calls that know neither JSON nor threads.
namespace heddle::server::lsp {

/// Lines and columns count from 1, as everywhere in Heddle; columns count UTF-16 code units, as in the protocol.
struct Range {
  Position start;
  Position end;

  bool operator==(const Range&) const = default;
};

/// A file as the editor has it.
struct Document {
  std::string uri;
  int64_t version = 0;
  std::string text;

  /// Replaces `range`, or everything if there is none.
  void edit(const std::optional<Range>& range, const std::string& replacement);
};

/// A diagnostic as an editor shows it.
struct Finding {
  struct Related {
    Range range;
    std::string message;
  };

  Range range;
  Severity severity = Severity::Error;
  std::string rule;
  std::string message;           ///< With lines for the notes that point nowhere, the witness and the help.
  std::vector<Related> related;  ///< The other notes.
};

/// What `heddle check` says about the text, hints included. If Heddle itself fails, one warning that says so. Call it
/// on an AnalysisThread.
std::vector<Finding> diagnose(const Document& document, const driver::Options& options);

}  // namespace heddle::server::lsp
