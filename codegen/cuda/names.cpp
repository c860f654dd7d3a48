#include "codegen/cuda/names.h"

#include <algorithm>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>

#include "analysis/base/text.h"
#include "analysis/ir/intrinsic.h"

namespace heddle::codegen::cuda {
namespace {

constexpr size_t kMaxLength = 100;

/// Keywords, macros of the usual headers that are not in capitals, and what the emitted code refers to.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield"
    " compl concept const const_cast consteval constexpr constinit continue decltype default delete do double"
    " dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable namespace"
    " new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template this thread_local"
    " throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile while xor"
    " xor_eq"
    " I complex errno i386 imaginary linux math_errhandling noreturn stderr stdin stdout unix L_ctermid L_cuserid"
    " L_tmpnam P_tmpdir"
    " blockDim blockIdx gridDim threadIdx warpSize nvcuda wmma min max fmin fminf fmax fmaxf fabs fabsf"
    " char2 char4 uchar2 uchar4 short2 short4 ushort2 ushort4 int2 int4 uint2 uint4 longlong2 ulonglong2 float2 float4"
    " double2 ";

bool is_reserved(std::string_view name) {
  const auto capital_after = [&](std::string_view prefix) {
    return name.size() > prefix.size() && name.starts_with(prefix) && std::isupper(name[prefix.size()]) != 0;
  };
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  // No list of macros is complete, so every longer name in capitals counts as one.
  const bool is_macro = llvm::count_if(name, llvm::isAlpha) > 2 && llvm::none_of(name, is_lower);
  const bool is_cuda = capital_after("cu") || capital_after("cuda") || name.starts_with("CU");
  const bool is_library = name.ends_with("_t") || capital_after("M_") || name.starts_with("PRI") ||
                          name.starts_with("SCN") || name.starts_with("make_") || name.starts_with("heddle_");
  const bool is_math = ir::find_intrinsic(name) != nullptr ||
                       (name.ends_with('f') && ir::find_intrinsic(name.substr(0, name.size() - 1)) != nullptr);
  return is_macro || is_cuda || is_library || is_math || kReserved.find(concat(' ', name, ' ')) != std::string::npos;
}

/// Takes one code point off the front; or one byte, if that starts none.
uint32_t take_code_point(std::string_view& text) {
  const auto* begin = reinterpret_cast<const llvm::UTF8*>(text.data());
  const llvm::UTF8* next = begin;
  llvm::UTF32 code_point = 0;
  if (llvm::convertUTF8Sequence(&next, begin + text.size(), &code_point, llvm::strictConversion) !=
      llvm::conversionOK) {
    code_point = *begin;
    next = begin + 1;
  }
  text.remove_prefix(next - begin);
  return code_point;
}

std::string hex(uint32_t code_point) {
  const std::string digits = llvm::utohexstr(code_point, true);
  return std::string(4 - std::min<size_t>(digits.size(), 4), '0') + digits;
}

}  // namespace

std::string ascii_name(std::string_view name) {
  std::string result;
  while (!name.empty() && result.size() < kMaxLength) {
    const uint32_t code_point = take_code_point(name);
    if (code_point > 0x7F) {
      result += "u" + hex(code_point);
    } else if (llvm::isAlnum(static_cast<char>(code_point))) {
      result += static_cast<char>(code_point);
    } else if (!result.empty() && result.back() != '_') {
      result += '_';
    }
  }
  if (result.ends_with('_')) result.pop_back();
  return result.empty() || llvm::isDigit(result[0]) ? "v" + result : result;
}

std::string Names::declare(std::string_view name) {
  const std::string base = ascii_name(name);
  const auto safe = [](const std::string& text) { return is_reserved(text) ? text + "_" : text; };
  std::string identifier = safe(base);
  for (int number = 2; !taken_.insert(identifier).second; ++number) identifier = safe(concat(base, '_', number));
  declared_.push_back(identifier);
  return identifier;
}

void Names::release(size_t mark) {
  for (; declared_.size() > mark; declared_.pop_back()) taken_.erase(declared_.back());
}

std::string string_literal(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c < 0x7F && c != '\\' && c != '"' && c != '?';
    result += is_plain ? std::string(1, static_cast<char>(c)) : concat('\\', c / 64, c / 8 % 8, c % 8);
  }
  return result + '"';
}

std::string comment_text(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const uint32_t code_point = take_code_point(text);
    const char c = static_cast<char>(code_point);
    // An end or a start of a comment, or of a trigraph.
    const bool pairs = (c == '/' && result.ends_with('*')) || (c == '*' && result.ends_with('/')) ||
                       (c == '?' && result.ends_with('?'));
    const bool is_plain = code_point >= ' ' && code_point < 0x7F && c != '\\' && !pairs;
    result += is_plain ? std::string(1, c) : concat("\\u{", hex(code_point), '}');
  }
  return result;
}

}  // namespace heddle::codegen::cuda
