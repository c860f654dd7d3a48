#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace heddle::codegen::cuda {

/// `name` in ASCII letters, digits and single underscores, starting with a letter. Any other code point is spelled
/// like `u03b1`.
std::string ascii_name(std::string_view name);

/// Gives out identifiers that mean nothing yet in C, C++ or CUDA, and that differ from all others in scope.
class Names {
 public:
  std::string declare(std::string_view name);
  /// Keeps `declare` from giving out what already means something.
  void reserve(const std::string& identifier) { taken_.insert(identifier); }

  size_t mark() const { return declared_.size(); }
  /// Frees the identifiers that were declared since the mark.
  void release(size_t mark);

 private:
  std::vector<std::string> declared_;
  std::unordered_set<std::string> taken_;
};

/// A user's text, made safe to stand inside a comment of either kind.
std::string comment_text(std::string_view text);

/// A string literal of C that has those bytes.
std::string string_literal(std::string_view text);

}  // namespace heddle::codegen::cuda
