#include "analysis/script/syntax/tokens.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>

namespace heddle::syntax {
namespace {

/// The size of the character that starts `text` if a name may contain it, else 0. Beyond ASCII, this only tells apart
/// the spaces, quotes, dashes and wide punctuation that come with pasted text.
size_t letter_size(std::string_view text) {
  constexpr std::array<std::string_view, 9> kPunctuation = {"\xC2\xA0", "\xC3\x97", "\xE2\x80", "\xE2\x88", "\xE2\x89",
                                                            "\xE3\x80", "\xEF\xBB", "\xEF\xBC", "\xF0\x9F"};
  if (text.empty()) return 0;
  if (llvm::isASCII(text[0])) return llvm::isAlnum(text[0]) || text[0] == '_' ? 1 : 0;
  const auto is_between = [&](std::string_view first, std::string_view last) {
    return text.substr(0, 3) >= first && text.substr(0, 3) <= last;
  };
  // The wide digits, capitals and underscore lie among the wide punctuation.
  if (is_between("\uFF10", "\uFF19") || is_between("\uFF21", "\uFF3A") || text.starts_with("\uFF3F")) return 3;
  if (std::find(kPunctuation.begin(), kPunctuation.end(), text.substr(0, 2)) != kPunctuation.end()) return 0;
  return std::min<size_t>(llvm::getNumBytesForUTF8(text[0]), text.size());
}

size_t number_size(std::string_view text) {
  size_t size = 1;
  const auto continues = [&](char c) {
    if (c == '+' || c == '-') return (text[size - 1] | 32) == 'e' && (text[1] | 32) != 'x';
    return llvm::isAlnum(c) || c == '_' || c == '.';
  };
  while (size < text.size() && continues(text[size])) ++size;
  return size;
}

/// The size of the string that starts `text`, or 0 if it does not end.
size_t string_size(std::string_view text) {
  const bool is_long = text.starts_with(std::string(3, text[0]));
  const std::string_view quote = text.substr(0, is_long ? 3 : 1);
  for (size_t i = quote.size(); i < text.size(); ++i) {
    if (text.substr(i).starts_with(quote)) return i + quote.size();
    if (!is_long && (text[i] == '\n' || text[i] == '\r')) break;
    if (text[i] == '\\') i += text.substr(i + 1).starts_with("\r\n") ? 2 : 1;
  }
  return 0;
}

size_t sign_size(std::string_view text) {
  constexpr std::string_view kSigns =
      "( ) [ ] { } , : ; . ... -> = := + - * / // % @ ** << >> & | ^ ~ < <= == != >= > "
      "+= -= *= /= //= %= @= **= <<= >>= &= |= ^= && || <>";
  size_t size = std::min<size_t>(3, text.size());
  while (size > 0 && !is_one_of(text.substr(0, size), kSigns)) --size;
  return size;
}

size_t blank_size(std::string_view text) {
  if (text[0] == '#') return std::min(text.find_first_of("\r\n"), text.size());
  if (text.starts_with("\\\n") || text.starts_with("\\\r")) return 2;
  return std::string_view(" \t\f\r\n").find(text[0]) == std::string_view::npos ? 0 : 1;
}

std::pair<Token::Kind, size_t> first_token(std::string_view text) {
  using Kind = Token::Kind;
  if (llvm::isDigit(text[0]) || (text[0] == '.' && text.size() > 1 && llvm::isDigit(text[1]))) {
    return {Kind::Number, number_size(text)};
  }
  const std::string_view word = word_at(text, 0);
  const std::string_view rest = text.substr(word.size());
  if ((rest.starts_with('"') || rest.starts_with('\'')) && word.size() <= 2 &&
      word.find_first_not_of("bBfFrRuU") == std::string_view::npos) {
    if (const size_t size = string_size(rest); size > 0) return {Kind::String, word.size() + size};
  }
  if (!word.empty()) return {is_keyword(word) ? Kind::Keyword : Kind::Name, word.size()};
  if (const size_t size = sign_size(text); size > 0) return {Kind::Sign, size};
  // With its backslash, a quote does not start another search for the end of a string.
  if (text.starts_with("\\\"") || text.starts_with("\\'")) return {Kind::Invalid, 2};
  return {Kind::Invalid, std::min<size_t>(llvm::getNumBytesForUTF8(text[0]), text.size())};
}

}  // namespace

bool is_keyword(std::string_view word) {
  static constexpr std::array<std::string_view, 35> kSorted = {
      "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
      "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
      "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
      "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"};
  return word.size() > 1 && std::binary_search(kSorted.begin(), kSorted.end(), word);
}

bool is_one_of(std::string_view word, std::string_view words) {
  for (size_t begin = 0; begin < words.size();) {
    const size_t end = std::min(words.find(' ', begin), words.size());
    if (words.substr(begin, end - begin) == word) return true;
    begin = end + 1;
  }
  return false;
}

std::string_view word_at(std::string_view text, uint32_t offset) {
  size_t end = offset;
  while (const size_t size = letter_size(text.substr(end))) end += size;
  return text.substr(offset, end - offset);
}

std::vector<Token> tokenize(std::string_view text, Origin range) {
  std::vector<Token> tokens;
  uint32_t depth = 0;
  for (uint32_t at = range.begin; at < range.end;) {
    const std::string_view rest = text.substr(at, range.end - at);
    if (const size_t size = blank_size(rest); size > 0) {
      at += size;
      continue;
    }
    const auto [kind, size] = first_token(rest);
    const std::string_view spelling = rest.substr(0, size);
    if (depth > 0 && is_one_of(spelling, ") ] }")) --depth;
    tokens.push_back({kind, spelling, {at, static_cast<uint32_t>(at + size), range.file}, depth});
    if (is_one_of(spelling, "( [ {")) ++depth;
    at += size;
  }
  return tokens;
}

}  // namespace heddle::syntax
