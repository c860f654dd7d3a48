#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/base/source.h"
#include "analysis/script/python/host.h"

namespace heddle::tvm {

/// The words after a script's name.
using CommandLine = std::vector<std::string>;

/// Command lines that the script itself spells out: those that set one option, then those that set two. An option's
/// values are its `choices`, else the strings that the file compares it with.
std::vector<CommandLine> other_command_lines(const Source& source, std::span<const python::CommandOption> options);

}  // namespace heddle::tvm
