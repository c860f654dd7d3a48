#include "server/lsp/kept.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <llvm/ADT/STLExtras.h>

#include "analysis/driver/merge.h"

namespace heddle::server::lsp {
namespace {

/// A slice that a half-typed line has changed, or joined to another, is often back after a few edits.
constexpr size_t kUpdatesKept = 16;
/// Rounds of joining slices, and of choosing their releases. Two are usual.
constexpr int kMaxRounds = 6;

/// The slices' modules are one entry of the file.
Tally tally_of(const std::vector<Part>& parts) {
  Tally tally;
  driver::Entry module;
  for (const Part& part : parts) {
    const std::vector<driver::Entry>& entries = part.file().analysis.entries;
    if (entries.empty()) continue;
    module.replay.status = std::max(module.replay.status, entries[0].replay.status);
    llvm::append_range(module.subject_proofs, entries[0].subject_proofs);
    for (const tvm::Subject& subject : entries[0].replay.subjects) {
      module.replay.subjects.push_back({.partial = subject.partial, .faulty = subject.faulty});
    }
    for (const driver::Entry& entry : llvm::drop_begin(entries)) tally.add(entry);
  }
  tally.add(module);
  return tally;
}

/// The slices have mostly looked for the same files.
FileReader remembering(const FileReader& read) {
  return [&read, files = std::map<std::string, std::optional<ImportedFile>>()](const std::string& path) mutable {
    const auto [found, is_new] = files.try_emplace(path);
    if (is_new && read) found->second = read(path);
    return found->second;
  };
}

}  // namespace

void Kept::update(std::string_view text, driver::Options options) {
  const Script script(source_.path(), decode_text(text));
  const Source& source = script.source();
  options.traces = true;
  bytes_analyzed_ = 0;
  forget_stale(options);
  if (!script.is_readable() || source.text().find("tvm") == std::string_view::npos || !update_slices(source, options)) {
    driver::Excerpt whole;
    whole.append({0, static_cast<uint32_t>(source.text().size())});
    parts_ = {Part(whole, analyze(script, options))};
    diagnostics_ = parts_[0].file().analysis.diagnostics;
    imports_ = parts_[0].file().analysis.imports;
  }
  source_ = source;
  tally_ = tally_of(parts_);
}

void Kept::forget_stale(const driver::Options& options) {
  const auto settings = [](const driver::Options& all) {
    return std::tie(all.release, all.arch, all.for_cuda, all.imports.path, all.imports.roots);
  };
  const FileReader read_once = remembering(options.imports.read);
  std::erase_if(cache_, [&](const auto& item) {
    const Cached& cached = item.second;
    return cached.last_use + kUpdatesKept < clock_ || settings(cached.result->options) != settings(options) ||
           !cached.result->analysis.imports.is_current(read_once);
  });
}

bool Kept::update_slices(const Source& source, const driver::Options& options) {
  outline_.update(source.text());
  driver::Ties ties;
  for (int round = 0; round < kMaxRounds; ++round) {
    const std::vector<driver::Slice> slices = driver::cut_into_slices(outline_.pieces(), ties);
    if (slices.empty()) return false;
    if (round == 0) ++clock_;
    std::vector<Part> parts = analyze_slices(source, slices, options);
    if (parts.empty()) return false;
    std::vector<const driver::Analysis*> analyses;
    for (const Part& part : parts) analyses.push_back(&part.file().analysis);
    const driver::Ties before = ties;
    Imports imports;
    std::optional<Diagnostics> merged = driver::merge(outline_, slices, analyses, ties, imports);
    if (!merged) return false;
    if (ties != before) continue;
    diagnostics_ = *std::move(merged);
    imports_ = std::move(imports);
    parts_ = std::move(parts);
    return true;
  }
  return false;
}

std::vector<Part> Kept::analyze_slices(const Source& source, std::span<const driver::Slice> slices,
                                       driver::Options options) {
  for (int round = 0; round < kMaxRounds; ++round) {
    options.candidates = releases_;
    std::vector<Part> parts;
    Releases spelled = Releases::all();
    for (const driver::Slice& slice : slices) {
      const std::string text = slice.excerpt.text(source.text());
      auto found = cache_.find(text);
      // The first round is only to learn the spellings, for which any releases will do.
      if (found == cache_.end() || (round > 0 && found->second.result->analysis.releases != releases_)) {
        found = cache_.insert_or_assign(text, Cached{analyze(Script(source.path(), {text}), options)}).first;
      }
      found->second.last_use = clock_;
      const driver::Analysis& analysis = found->second.result->analysis;
      if (parts.empty()) {
        std::optional<bool>& is_common_ground = found->second.is_common_ground;
        if (!is_common_ground) is_common_ground = driver::is_common_ground(analysis);
        if (!*is_common_ground) return {};
      }
      spelled = spelled & analysis.footprint.spelled;
      parts.emplace_back(slice.excerpt, found->second.result);
    }
    if (options.release) return parts;
    if (spelled.empty()) return {};
    releases_ = spelled;
    if (llvm::all_of(parts, [&](const Part& part) { return part.file().analysis.releases == spelled; })) return parts;
  }
  return {};
}

std::shared_ptr<const Part::Result> Kept::analyze(const Script& script, driver::Options options) {
  driver::Analysis analysis = script.analyze(options);
  bytes_analyzed_ += script.source().text().size();
  options.cancellation = {};
  return std::make_shared<Part::Result>(Part::Result{script.source(), std::move(options), std::move(analysis)});
}

bool Kept::is_current(const FileReader& read) const {
  const FileReader read_once = remembering(read);
  return llvm::all_of(parts_, [&](const Part& part) { return part.file().analysis.imports.is_current(read_once); });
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
