#include "analysis/base/release.h"

#include <charconv>
#include <vector>

#include "analysis/base/text.h"

namespace heddle {

std::optional<Release> parse_release(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  if (!text.starts_with("0.")) return std::nullopt;
  Release release = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data() + 2, end, release);
  if (error != std::errc() || (rest != end && *rest != '.')) return std::nullopt;
  if (release < kOldestRelease || release > kNewestRelease) return std::nullopt;
  return release;
}

std::string release_name(Release release) { return concat("0.", release); }

std::string to_string(Releases releases) {
  std::vector<std::string> runs;
  while (!releases.empty()) {
    const Release first = releases.oldest();
    Release last = first;
    while (releases.contains(last + 1)) ++last;
    runs.push_back(first == last ? release_name(first) : concat(release_name(first), " to ", release_name(last)));
    releases = releases - Releases::between(first, last);
  }
  return join(runs, ", ");
}

}  // namespace heddle
