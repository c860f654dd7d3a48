#include "analysis/script/tvm/diff.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <map>

#include "analysis/base/text.h"

namespace heddle::tvm {
namespace {

constexpr size_t kMaxShown = 10;
constexpr size_t kMaxShownInARow = 4;
constexpr size_t kMaxWidth = 160;
/// How far ahead, on both sides together, the next pair of equal lines is looked for.
constexpr size_t kMaxDistance = 200;

struct Line {
  std::string_view text;
  std::string pattern;  ///< What is compared.
};

enum class Names : uint8_t { Hidden, Numbered };

bool is_in_name(unsigned char character) { return std::isalnum(character) != 0 || character == '_'; }

/// The lines without their indentation. In a pattern, each word that is not a member, a type or a number is replaced.
std::vector<Line> lines_of(std::string_view text, Names names) {
  std::vector<Line> lines;
  std::map<std::string_view, size_t> numbers;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
    std::string pattern;
    for (size_t at = 0; at < line.size();) {
      const auto end = static_cast<size_t>(std::find_if_not(line.begin() + at, line.end(), is_in_name) - line.begin());
      const std::string_view word = line.substr(at, std::max<size_t>(end - at, 1));
      const bool is_text = at > 0 && line[at - 1] == '"' && !pattern.ends_with("block(\"");
      const bool is_name = end > at && std::isdigit(static_cast<unsigned char>(word[0])) == 0 && !is_text &&
                           !pattern.ends_with('.') && word != "and" && word != "or";
      const size_t number =
          is_name && names == Names::Numbered ? numbers.emplace(word, numbers.size()).first->second : 0;
      pattern += is_name ? concat("$", number) : std::string(word);
      at += word.size();
    }
    lines.push_back({line, std::move(pattern)});
  }
  return lines;
}

/// How many lines of each side come before the nearest pair that is equal; all, if there is none.
std::pair<size_t, size_t> lines_to_skip(std::span<const Line> a, std::span<const Line> b) {
  for (size_t distance = 0; distance < kMaxDistance; ++distance) {
    for (size_t i = 0; i <= distance && i < a.size(); ++i) {
      if (distance - i < b.size() && a[i].pattern == b[distance - i].pattern) return {i, distance - i};
    }
  }
  return {a.size(), b.size()};
}

void show(std::span<const Line> lines, std::string_view sign, std::vector<std::string>& shown) {
  for (const Line& line : lines.first(std::min(lines.size(), kMaxShownInARow))) {
    shown.push_back(concat(sign, line.text.substr(0, kMaxWidth), line.text.size() > kMaxWidth ? " ..." : ""));
  }
  if (lines.size() > kMaxShownInARow) shown.push_back(concat(sign, "(", lines.size() - kMaxShownInARow, " more)"));
}

std::vector<std::string> diff(std::span<const Line> a, std::span<const Line> b) {
  std::vector<std::string> shown;
  while (!a.empty() || !b.empty()) {
    const auto [removed, added] = lines_to_skip(a, b);
    if (removed + added > 0) {
      if (!shown.empty()) shown.emplace_back("...");
      if (shown.size() >= kMaxShown) break;
      show(a.first(removed), "- ", shown);
      show(b.first(added), "+ ", shown);
    }
    a = a.subspan(std::min(a.size(), removed + 1));
    b = b.subspan(std::min(b.size(), added + 1));
  }
  return shown;
}

}  // namespace

std::vector<std::string> short_diff(std::string_view first, std::string_view second) {
  std::vector<std::string> shown = diff(lines_of(first, Names::Hidden), lines_of(second, Names::Hidden));
  return !shown.empty() ? shown : diff(lines_of(first, Names::Numbered), lines_of(second, Names::Numbered));
}

}  // namespace heddle::tvm
