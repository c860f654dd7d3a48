#include "analysis/script/syntax/parse.h"

#include <algorithm>

#include "analysis/script/syntax/converter.h"

namespace heddle::syntax {
namespace {

/// The grammar makes one node of a run of comment lines.
void split_comments(const Source& source, Origin run, std::vector<Comment>& comments) {
  const std::string_view text = source.text().substr(0, run.end);
  for (size_t begin = run.begin; begin < text.size(); begin = text.find('#', comments.back().origin.end)) {
    const size_t end = std::min(text.find_first_of("\r\n", begin), text.size());
    const Origin origin{static_cast<uint32_t>(begin), static_cast<uint32_t>(end), run.file};
    comments.push_back({std::string(source.text(origin)), origin});
  }
}

}  // namespace

Parsed parse(const Source& source, uint32_t file) {
  const Tree tree(source.text(), file);
  Parsed result;
  result.module.body = Converter(source.text(), result).block(tree.root());
  for (const Origin run : tree.comments()) split_comments(source, run, result.module.comments);
  return result;
}

}  // namespace heddle::syntax
