#pragma once

#include <string>
#include <vector>

#include "analysis/base/text.h"

namespace heddle::codegen::cuda {

/// Indented lines of C or C++.
class Text {
 public:
  static constexpr size_t kWidth = 120;

  template <class... Parts>
  void line(const Parts&... parts) {
    text_ += concat(std::string(depth_, ' '), parts..., '\n');
  }
  void blank() { text_ += '\n'; }
  void indent() { depth_ += 2; }
  void dedent() { depth_ -= 2; }

  /// `head(a, b) {`, with a line for each parameter where one line would be too long. What follows is indented.
  void open_function(const std::string& head, const std::vector<std::string>& parameters) {
    const std::string one_line = concat(head, '(', join(parameters, ", "), ") {");
    line(one_line.size() <= kWidth ? one_line : concat(head, "(\n    ", join(parameters, ",\n    "), ") {"));
    indent();
  }
  void close() {
    dedent();
    line('}');
  }

  const std::string& str() const { return text_; }

 private:
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace heddle::codegen::cuda
