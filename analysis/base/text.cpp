#include "analysis/base/text.h"

#include <algorithm>

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

namespace heddle {

std::string quote(std::string_view text) {
  std::string result = "\"";
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (character == '"' || character == '\\') {
      result += {'\\', character};
    } else if (character == '\n') {
      result += "\\n";
    } else if (code < 0x20 || code == 0x7F) {
      result += {'\\', 'x', llvm::hexdigit(code >> 4, true), llvm::hexdigit(code & 15, true)};
    } else {
      result += character;
    }
  }
  return result + '"';
}

std::string count_of(long long count, std::string_view noun) { return concat(count, " ", noun, count == 1 ? "" : "s"); }

std::optional<std::string> closest_name(std::string_view name, std::span<const std::string> candidates) {
  const std::string wanted = llvm::StringRef(name.data(), name.size()).lower();
  // A third of the name may be wrong, and a swap of neighbours counts as two edits. A short name gets less room,
  // since all short names are close to each other.
  const auto length = static_cast<unsigned>(name.size());
  unsigned limit = length < 4 ? length / 2 : std::max(2U, length / 3);
  std::optional<std::string> best;
  for (const std::string& candidate : candidates) {
    const unsigned distance = llvm::StringRef(wanted).edit_distance(llvm::StringRef(candidate).lower(), true, limit);
    if (distance < limit || (distance == limit && !best)) {
      best = candidate;
      limit = distance;
    }
  }
  return best;
}

}  // namespace heddle
