#include "analysis/ide/markdown.h"

#include <algorithm>

#include <llvm/ADT/StringRef.h>

#include "analysis/base/text.h"

namespace heddle::ide {
namespace {

constexpr size_t kWidestBlock = 240;

/// At least `least` backticks, and more than `text` has in a row.
std::string delimiter_for(std::string_view text, size_t least) {
  std::string delimiter(least, '`');
  while (text.find(delimiter) != std::string_view::npos) delimiter += '`';
  return delimiter;
}

}  // namespace

std::string one_line(std::string_view text, size_t width) {
  std::string line;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    const bool continues_character = (byte & 0xC0) == 0x80;
    if (line.size() >= width && !continues_character) return line + "…";
    if (byte < 0x20 || byte == 0x7F) {
      const std::string literal = quote({&character, 1});
      line.append(literal, 1, literal.size() - 2);
    } else {
      line += character;
    }
  }
  return line;
}

std::string code(std::string_view text) {
  const std::string line = text.empty() ? "\"\"" : one_line(text);
  const std::string delimiter = delimiter_for(line, 1);
  const std::string_view gap = line.starts_with('`') || line.ends_with('`') ? " " : "";
  return concat(delimiter, gap, line, gap, delimiter);
}

std::string fenced(std::string_view language, std::span<const std::string> lines, size_t most) {
  std::string body = join(lines.first(std::min(lines.size(), most)), "\n",
                          [](const auto& line) { return one_line(line, kWidestBlock); });
  if (lines.size() > most) body += concat("\n… and ", count_of(static_cast<int64_t>(lines.size() - most), "more line"));
  const std::string delimiter = delimiter_for(body, 3);
  return concat(delimiter, language, "\n", body, "\n", delimiter);
}

std::string plain_text(std::string_view markdown) {
  std::string text;
  for (llvm::StringRef rest = markdown; !rest.empty();) {
    if (rest.consume_front("**")) continue;
    const llvm::StringRef delimiter = rest.take_while([](char character) { return character == '`'; });
    if (delimiter.empty()) {
      text += rest.front();
      rest = rest.drop_front();
      continue;
    }
    const auto [inside, after] = rest.drop_front(delimiter.size()).split(delimiter);
    text += inside.contains('\n') ? inside.split('\n').second.rtrim('\n') : inside;
    rest = after;
  }
  return text;
}

std::string grouped(int64_t number) {
  std::string digits = std::to_string(number);
  for (size_t end = digits.size(); end > (number < 0 ? 4U : 3U); end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

}  // namespace heddle::ide
