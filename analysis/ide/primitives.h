#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/ide/cursor.h"

/// The methods of schedules and stages, as one release has them.
namespace heddle::ide {

enum class Owner : uint8_t { Schedule, TeSchedule, Stage };

struct Primitive {
  struct Parameter {
    std::string_view name;
    bool is_optional = false;
    bool is_variadic = false;
    bool is_keyword_only = false;
    std::string label;  ///< "*loops", "index=-1".
  };

  std::string_view name;
  std::vector<Parameter> parameters;
  std::string_view documentation;  ///< Markdown.

  /// "split(loop, factors, preserve_unit_iters=True)".
  std::string label() const;
  /// Which parameter takes one of a call's arguments.
  std::optional<size_t> parameter_for(const OpenCall& call, size_t argument) const;
};

/// The commonest come first.
std::vector<Primitive> primitives(Owner owner, Release release);
std::optional<Primitive> find_primitive(Owner owner, Release release, std::string_view name);

/// Whether anything has a method of that name, in any release.
bool is_primitive(std::string_view name);

/// What the probe's receiver is. Where the script does not get there, or has lost track of its schedule, that is
/// judged by how the file uses the same name elsewhere.
std::optional<Owner> owner_of(const File& file, const Probe& probe, std::string_view receiver);

}  // namespace heddle::ide
