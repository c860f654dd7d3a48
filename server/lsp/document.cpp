#include "server/lsp/document.h"

#include <algorithm>

#include "server/failure.h"
#include "server/report/text.h"
#include "server/script.h"

namespace heddle::server::lsp {
namespace {

/// Turns origins into ranges of the editor's text, which may start with a byte order mark that the source lacks.
struct Ranges {
  const Source& source;
  bool has_mark = false;

  Position position(uint32_t offset) const {
    Position result = source.position(offset, ColumnUnit::Utf16);
    if (has_mark && result.line == 1) ++result.column;
    return result;
  }
  Range operator()(Origin origin) const { return {position(origin.begin), position(origin.end)}; }
};

Finding finding_of(const Diagnostic& diagnostic, const Ranges& range_of) {
  Finding finding{range_of(diagnostic.origin), diagnostic.severity, diagnostic.rule, diagnostic.message};
  for (const Note& note : diagnostic.notes) {
    if (note.origin.known()) {
      finding.related.push_back({range_of(note.origin), note.message});
    } else {
      finding.message += "\nnote: " + note.message;
    }
  }
  if (!diagnostic.witness.empty()) finding.message += "\nwitness: " + witness_text(diagnostic);
  if (!diagnostic.help.empty()) finding.message += "\nhelp: " + diagnostic.help;
  return finding;
}

}  // namespace

void Document::edit(const std::optional<Range>& range, const std::string& replacement) {
  if (!range) {
    text = replacement;
    return;
  }
  const Source lines(uri, text);
  const uint32_t start = lines.offset(range->start, ColumnUnit::Utf16);
  const uint32_t end = lines.offset(range->end, ColumnUnit::Utf16);
  text.replace(std::min(start, end), std::max(start, end) - std::min(start, end), replacement);
}

std::vector<Finding> diagnose(const Document& document, const driver::Options& options) {
  const Script script(document.uri, decode_text(document.text));
  const Ranges range_of{script.source(), document.text.starts_with(kByteOrderMark)};
  std::vector<Finding> findings;
  try {
    for (const Diagnostic& diagnostic : script.analyze(options).diagnostics) {
      findings.push_back(finding_of(diagnostic, range_of));
    }
  } catch (const Failure& failure) {
    findings.push_back({.severity = Severity::Warning, .rule = "not-analyzed", .message = failure.what()});
  }
  return findings;
}

}  // namespace heddle::server::lsp
