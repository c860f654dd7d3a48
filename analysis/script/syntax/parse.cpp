#include "analysis/script/syntax/parse.h"

#include <algorithm>

#include <llvm/ADT/StringRef.h>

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

void group_timed(const Source& source, Module& module) {
  Body grouped;
  auto done = module.body.begin();
  for (const Comment& comment : module.comments) {
    const size_t mark = comment.text.rfind(kTimedMark);
    uint32_t lines = 0;
    if (mark == std::string::npos ||
        llvm::StringRef(comment.text).drop_front(mark + kTimedMark.size()).getAsInteger(10, lines)) {
      continue;
    }
    const auto first_from = [&](uint64_t line) {
      if (line > source.line_count()) return module.body.end();
      const uint32_t start = source.offset({static_cast<uint32_t>(line), 1});
      return std::partition_point(done, module.body.end(),
                                  [&](const Stmt* stmt) { return stmt->origin.begin < start; });
    };
    const uint64_t line = source.position(comment.origin.begin).line;
    const auto begin = first_from(line);
    const auto end = first_from(line + lines + 1);
    if (begin == end) continue;
    auto timed = std::make_unique<Try>();
    timed->is_timed = true;
    timed->body.assign(begin, end);
    timed->origin = {timed->body.front()->origin.begin, timed->body.back()->origin.end, comment.origin.file};
    grouped.insert(grouped.end(), done, begin);
    grouped.push_back(timed.get());
    module.nodes.push_back(std::move(timed));
    done = end;
  }
  if (grouped.empty()) return;
  grouped.insert(grouped.end(), done, module.body.end());
  module.body = std::move(grouped);
}

}  // namespace

Parsed parse(const Source& source, uint32_t file) {
  const Tree tree(source.text(), file);
  Parsed result;
  result.module.body = Converter(source.text(), result).block(tree.root());
  for (const Origin run : tree.comments()) split_comments(source, run, result.module.comments);
  group_timed(source, result.module);
  return result;
}

}  // namespace heddle::syntax
