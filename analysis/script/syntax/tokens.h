#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/base/origin.h"

namespace heddle::syntax {

/// Whether `word` is reserved. The soft keywords are not.
bool is_keyword(std::string_view word);

/// Whether `word` is among the `words`, which are separated by spaces.
bool is_one_of(std::string_view word, std::string_view words);

struct Token {
  enum class Kind : uint8_t { Name, Keyword, Number, String, Sign, Invalid };

  Kind kind = Kind::Invalid;
  std::string_view text;
  Origin origin;
  uint32_t depth = 0;  ///< How many brackets are around it.
};

/// Roughly splits text that did not parse, and so has no tree, into tokens. `range` is the part of `text` to read.
/// A quote that is never closed is an invalid token.
std::vector<Token> tokenize(std::string_view text, Origin range);

/// The word that starts at `offset`, if any.
std::string_view word_at(std::string_view text, uint32_t offset);

}  // namespace heddle::syntax
