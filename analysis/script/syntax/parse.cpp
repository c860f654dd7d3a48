#include "analysis/script/syntax/parse.h"

#include "analysis/script/syntax/converter.h"

namespace heddle::syntax {

Parsed parse(const Source& source, uint32_t file) {
  const Tree tree(source.text(), file);
  Parsed result;
  result.module.body = Converter(source.text(), result).block(tree.root());
  for (const Origin origin : tree.comments())
    result.module.comments.push_back({std::string(source.text(origin)), origin});
  return result;
}

}  // namespace heddle::syntax
