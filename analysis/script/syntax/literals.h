#pragma once

#include <string>
#include <string_view>

#include "analysis/script/syntax/ast.h"

namespace heddle::syntax {

/// Sets the type and the value of `constant` from a number as the grammar accepts it.
void decode_integer(std::string_view spelling, Constant& constant);
void decode_real(std::string_view spelling, Constant& constant);

/// What the prefix and the quotes of a string say about its text.
struct StringStyle {
  /// Reads the start of a literal.
  explicit StringStyle(std::string_view literal);

  bool is_raw = false;
  bool is_bytes = false;
  bool is_formatted = false;
  uint32_t prefix_size = 0;
  uint32_t quote_size = 1;
};

/// The value of `text`, which stands at `origin` between quotes or fields. Throws a `Rejection` for a bad escape.
/// A surrogate becomes U+FFFD, and `\N{name}` stays as it is spelled.
std::string decode_text(std::string_view text, Origin origin, const StringStyle& style);

}  // namespace heddle::syntax
