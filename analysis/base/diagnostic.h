#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/origin.h"

namespace heddle {

enum class Severity : uint8_t { Error, Warning, Hint };

constexpr std::string_view name_of(Severity severity) {
  if (severity == Severity::Error) return "error";
  return severity == Severity::Warning ? "warning" : "hint";
}

struct Note {
  std::string message;
  Origin origin;  ///< Unknown for a note that points nowhere.

  bool operator==(const Note&) const = default;
};

/// One coordinate of a counterexample, in the user's name for it.
struct WitnessValue {
  std::string name;
  int64_t value = 0;

  bool operator==(const WitnessValue&) const = default;
};

struct Edit {
  Origin origin;
  std::string replacement;

  bool operator==(const Edit&) const = default;
};

struct Fix {
  std::string title;
  std::vector<Edit> edits;
  bool safe = false;  ///< Whether it keeps what the author meant, beyond doubt.

  bool operator==(const Fix&) const = default;
};

/// A finding. The message says what is wrong in the user's own names, and `help` says what would work. Both are one
/// line in lower case with no full stop.
struct Diagnostic {
  std::string rule;
  Severity severity = Severity::Error;
  std::string message;
  Origin origin;
  std::vector<Note> notes;
  std::vector<WitnessValue> witness;  ///< Its names are distinct.
  std::string help;
  std::vector<Fix> fixes;

  bool operator==(const Diagnostic&) const = default;
};

using Diagnostics = std::vector<Diagnostic>;

inline bool has_error(const Diagnostics& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity == Severity::Error) return true;
  }
  return false;
}

}  // namespace heddle
