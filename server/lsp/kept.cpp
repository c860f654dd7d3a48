#include "server/lsp/kept.h"

#include <algorithm>

namespace heddle::server::lsp {

void Kept::update(std::string_view text, driver::Options options) {
  const Script script(source_.path(), decode_text(text));
  options.traces = true;
  driver::Analysis analysis = script.analyze(options);
  options.cancellation = {};
  source_ = script.source();
  diagnostics_ = analysis.diagnostics;
  tally_ = {};
  for (const driver::Entry& entry : analysis.entries) tally_.add(entry);
  driver::Excerpt whole;
  whole.append({0, static_cast<uint32_t>(source_.text().size())});
  parts_ = {Part(whole, std::make_shared<Part::Result>(Part::Result{source_, options, std::move(analysis)}))};
}

bool Kept::is_tvm() const {
  return std::any_of(parts_.begin(), parts_.end(),
                     [](const Part& part) { return !part.file().analysis.entries.empty(); });
}

std::vector<Place> Kept::places(uint32_t offset) const {
  std::vector<Place> result;
  for (const Part& part : parts_) {
    if (const auto inner = part.excerpt().from_file(offset, source_.text().size())) result.push_back({&part, *inner});
  }
  return result;
}

}  // namespace heddle::server::lsp
