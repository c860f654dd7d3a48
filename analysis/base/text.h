#pragma once

#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace heddle {

inline std::string to_string(std::string_view text) { return std::string(text); }
inline std::string to_string(char character) { return {character}; }
template <std::integral Integer>
std::string to_string(Integer value) {
  return std::to_string(value);
}

/// The parts one after another. A part is text, an integer, or anything that has a `to_string`.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string result;
  ((result += to_string(parts)), ...);
  return result;
}

/// `show(item)` for each item, with `separator` between them.
template <class Items, class Show>
std::string join(const Items& items, std::string_view separator, const Show& show) {
  std::string result;
  std::string_view gap;
  for (const auto& item : items) {
    result.append(gap).append(concat(show(item)));
    gap = separator;
  }
  return result;
}

template <class Items>
std::string join(const Items& items, std::string_view separator) {
  return join(items, separator, [](const auto& item) { return concat(item); });
}

/// `text` as a Python string literal in double quotes, on one line. For users' text inside a message.
std::string quote(std::string_view text);

/// "1 loop", "2 loops".
std::string count_of(long long count, std::string_view noun);

/// The candidate that `name` most likely misspells, if any is close.
std::optional<std::string> closest_name(std::string_view name, std::span<const std::string> candidates);

}  // namespace heddle
