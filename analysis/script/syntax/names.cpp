#include "analysis/script/syntax/names.h"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include <llvm/ADT/StringExtras.h>
#include <utf8proc.h>

namespace heddle::syntax {
namespace {

/// Putting accents in order takes time with the square of their number.
constexpr size_t kLongestNormalizedRun = 512;

void append_normalized(std::string_view run, std::string& out) {
  constexpr auto kNfkc = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPAT | UTF8PROC_COMPOSE);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      run.size() > kLongestNormalizedRun
          ? -1
          : utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(run.data()), std::ssize(run), &bytes, kNfkc);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  out += size < 0 ? run : std::string_view(reinterpret_cast<const char*>(bytes), size);
}

}  // namespace

std::string normal_names(std::string_view text) {
  const auto is_ascii = [](char byte) { return llvm::isASCII(byte); };
  std::string result;
  for (const auto* done = text.begin();;) {
    const auto* begin = std::find_if_not(done, text.end(), is_ascii);
    if (begin == text.end()) return std::move(result.append(done, begin));
    const auto* const end = std::find_if(begin, text.end(), is_ascii);
    // An accent may join the letter before it, but nothing joins an ASCII character that follows it.
    if (begin != done) --begin;
    append_normalized({begin, end}, result.append(done, begin));
    done = end;
  }
}

}  // namespace heddle::syntax
