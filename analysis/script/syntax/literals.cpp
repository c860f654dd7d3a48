#include "analysis/script/syntax/literals.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <llvm/ADT/APFloat.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Error.h>

#include "analysis/base/text.h"
#include "analysis/script/syntax/rejection.h"

namespace heddle::syntax {
namespace {

using llvm::UTF32;  // For the UNI_ macros.

std::string without_underscores(std::string_view spelling) {
  std::string digits(spelling);
  std::erase(digits, '_');
  return digits;
}

int radix_of(std::string_view digits) {
  const char mark = digits.size() > 1 ? static_cast<char>(digits[1] | 32) : '0';
  if (mark == 'x') return 16;
  if (mark == 'o') return 8;
  return mark == 'b' ? 2 : 10;
}

class TextDecoder {
 public:
  TextDecoder(std::string_view text, Origin origin, const StringStyle& style)
      : text_(text), origin_(origin), style_(style) {}

  std::string decode() && {
    value_.reserve(text_.size());
    while (at_ < text_.size()) {
      start_ = at_;
      const char c = text_[at_++];
      if (c == '\\' && !style_.is_raw && at_ < text_.size()) {
        escape();
      } else {
        plain(c);
      }
    }
    return std::move(value_);
  }

 private:
  [[noreturn]] void reject(std::string message, std::string help) const {
    throw Rejection({origin_.begin + start_, origin_.begin + at_, origin_.file}, std::move(message), std::move(help));
  }

  bool accept(char c) {
    if (at_ == text_.size() || text_[at_] != c) return false;
    ++at_;
    return true;
  }

  void plain(char c) {
    if (style_.is_bytes && static_cast<unsigned char>(c) >= 128) {
      while (at_ < text_.size() && (text_[at_] & 0xC0) == 0x80) ++at_;
      reject("bytes can only contain ASCII characters", "write the others as \\x escapes");
    }
    if (c == '\r') accept('\n');
    if (style_.is_formatted && (c == '{' || c == '}')) accept(c);
    value_ += c == '\r' ? '\n' : c;
  }

  void escape() {
    constexpr std::string_view kLetters = "\\'\"abfnrtv";
    constexpr std::string_view kValues = "\\'\"\a\b\f\n\r\t\v";
    const char c = text_[at_];
    if (const size_t index = kLetters.find(c); index != std::string_view::npos) {
      ++at_;
      value_ += kValues[index];
    } else if (c == '\r' || c == '\n') {
      accept('\r');
      accept('\n');
    } else if (c >= '0' && c <= '7') {
      append(read_digits(3, 8));
    } else if (c == 'x' || (!style_.is_bytes && (c == 'u' || c == 'U'))) {
      hex_escape(c);
    } else if (c == 'N' && !style_.is_bytes) {
      named_escape();
    } else {
      value_ += '\\';
    }
  }

  uint32_t read_digits(size_t most, int radix) {
    const std::string_view digits = text_.substr(at_, most);
    uint32_t value = 0;
    at_ += std::from_chars(digits.data(), digits.data() + digits.size(), value, radix).ptr - digits.data();
    return value;
  }

  void hex_escape(char letter) {
    const uint32_t wide = letter == 'u' ? 4 : 8;
    const uint32_t count = letter == 'x' ? 2 : wide;
    const uint32_t first = ++at_;
    const uint32_t code = read_digits(count, 16);
    if (at_ - first < count) reject(concat("the escape \\", letter, " needs ", count, " hexadecimal digits"), kHelp);
    if (code > UNI_MAX_LEGAL_UTF32) reject("the escape is beyond the last Unicode character", kHelp);
    append(code);
  }

  void named_escape() {
    ++at_;
    const size_t end = accept('{') ? text_.find('}', at_) : std::string_view::npos;
    if (end == std::string_view::npos || end == at_) reject("the escape \\N needs a name in braces", kHelp);
    at_ = static_cast<uint32_t>(end) + 1;
    value_ += text_.substr(start_, at_ - start_);
  }

  void append(uint32_t code) {
    if (style_.is_bytes) {
      value_ += static_cast<char>(code);
      return;
    }
    std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> bytes{};
    char* end = bytes.data();
    if (!llvm::ConvertCodePointToUTF8(code, end)) llvm::ConvertCodePointToUTF8(UNI_REPLACEMENT_CHAR, end);
    value_.append(bytes.data(), end);
  }

  static constexpr const char* kHelp = "for a backslash, write two or use a raw string";

  std::string_view text_;
  Origin origin_;
  StringStyle style_;
  uint32_t at_ = 0;
  uint32_t start_ = 0;  ///< Of the character or escape being read.
  std::string value_;
};

}  // namespace

void decode_integer(std::string_view spelling, Constant& constant) {
  const std::string digits = without_underscores(spelling);
  const int radix = radix_of(digits);
  const char* first = digits.data() + (radix == 10 ? 0 : 2);
  const bool fits = std::from_chars(first, digits.data() + digits.size(), constant.integer, radix).ec == std::errc();
  constant.type = fits ? Constant::Type::Int : Constant::Type::BigInt;
  if (!fits) constant.text = spelling;
}

void decode_real(std::string_view spelling, Constant& constant) {
  std::string digits = without_underscores(spelling);
  const bool is_imaginary = (digits.back() | 32) == 'j';
  if (is_imaginary) digits.pop_back();
  // Unlike strtod this ignores the locale, and unlike from_chars it rounds to infinity and to zero.
  llvm::APFloat value(0.0);
  llvm::cantFail(value.convertFromString(digits, llvm::APFloat::rmNearestTiesToEven));
  constant.type = is_imaginary ? Constant::Type::Imaginary : Constant::Type::Float;
  constant.real = value.convertToDouble();
}

StringStyle::StringStyle(std::string_view literal) : prefix_size(static_cast<uint32_t>(literal.find_first_of("'\""))) {
  for (const char letter : literal.substr(0, prefix_size)) {
    is_raw |= (letter | 32) == 'r';
    is_bytes |= (letter | 32) == 'b';
    is_formatted |= (letter | 32) == 'f';
  }
  const std::string_view quotes = literal.substr(prefix_size, 3);
  if (quotes == "'''" || quotes == R"(""")") quote_size = 3;
}

std::string decode_text(std::string_view text, Origin origin, const StringStyle& style) {
  return TextDecoder(text, origin, style).decode();
}

}  // namespace heddle::syntax
