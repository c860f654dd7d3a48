#pragma once

#include <string>

#include "analysis/ide/file.h"

/// In a script, `$` marks the cursor.
namespace heddle::ide {

inline std::string without_marker(std::string text) {
  std::erase(text, '$');
  return text;
}

struct Opened {
  explicit Opened(const std::string& marked)
      : cursor(marked.find('$')), source("a.py", without_marker(marked)), analysis(driver::analyze(source, options)) {}

  uint32_t cursor;
  driver::Options options{.traces = true};
  Source source;
  driver::Analysis analysis;
  File file{source, analysis, options};
};

/// The script with the cursor where `place` has it.
inline std::string at(std::string script, const std::string& place) {
  const size_t found = script.find(without_marker(place));
  return found == std::string::npos ? "" : script.replace(found, place.size() - 1, place);
}

}  // namespace heddle::ide
