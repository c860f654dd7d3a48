#include "analysis/driver/excerpt.h"

#include <algorithm>

namespace heddle::driver {

void Excerpt::append(Origin run) {
  if (runs_.empty()) {
    runs_.push_back({0, run});
  } else if (Run& last = runs_.back(); last.place.end == run.begin) {
    last.place.end = run.end;
  } else {
    runs_.push_back({last.begin + last.place.end - last.place.begin, run});
  }
}

std::string Excerpt::text(std::string_view file) const {
  std::string result;
  for (const Run& run : runs_) result += file.substr(run.place.begin, run.place.end - run.place.begin);
  return result;
}

std::optional<uint32_t> Excerpt::from_file(uint32_t offset, size_t file_size) const {
  for (const Run& run : runs_) {
    const bool holds = offset < run.place.end || (offset == run.place.end && offset == file_size);
    if (run.place.begin <= offset && holds) return run.begin + offset - run.place.begin;
  }
  return std::nullopt;
}

uint32_t Excerpt::to_file(uint32_t offset) const {
  const Run& run =
      *std::prev(std::partition_point(runs_.begin(), runs_.end(), [&](const Run& any) { return any.begin <= offset; }));
  return run.place.begin + offset - run.begin;
}

Origin Excerpt::to_file(Origin origin) const {
  if (!origin.known() || origin.file != 0) return origin;
  const uint32_t end = to_file(origin.end - 1) + 1;
  return {origin.begin == origin.end ? end : to_file(origin.begin), end};
}

Fix Excerpt::to_file(Fix fix) const {
  for (Edit& edit : fix.edits) edit.origin = to_file(edit.origin);
  return fix;
}

Diagnostic Excerpt::to_file(Diagnostic diagnostic) const {
  diagnostic.origin = to_file(diagnostic.origin);
  for (Note& note : diagnostic.notes) note.origin = to_file(note.origin);
  for (Fix& fix : diagnostic.fixes) fix = to_file(std::move(fix));
  return diagnostic;
}

}  // namespace heddle::driver
