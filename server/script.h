#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/base/source.h"
#include "analysis/driver/analyze.h"
#include "server/files/decode.h"

/// The way from a file or an editor's text to its analysis, which the commands and the language server share.
namespace heddle::server {

class Script {
 public:
  Script(std::string path, Decoded decoded);

  /// Throws a Failure if the file cannot be read.
  static Script load(const std::string& path);

  const Source& source() const { return source_; }
  /// False if the text is too long, or no Python source at all.
  bool is_readable() const { return !problem_; }

  /// Call it on an AnalysisThread. An exception inside the analysis is Heddle's own fault, and becomes a Failure that
  /// says so.
  driver::Analysis analyze(const driver::Options& options) const;

 private:
  Source source_;
  std::optional<Diagnostic> problem_;
};

/// These read the settings `tvm-version` and `arch`, or throw a Failure that lists the valid values.
Release release_setting(std::string_view text);
std::string arch_setting(std::string_view text);

}  // namespace heddle::server
