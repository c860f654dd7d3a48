#include "analysis/ir/size.h"

#include "analysis/base/limit.h"
#include "analysis/base/text.h"

namespace heddle::ir {

uint64_t checked_size(const Stmt& body) {
  if (!body.defined()) return 0;
  const Summary& size = body.summary();
  if (size.statements > kMaxStatements)
    throw LimitExceeded(concat("a function has over ", kMaxStatements, " statements"));
  if (size.operations > kMaxFunctionSize)
    throw LimitExceeded(concat("a function has over ", kMaxFunctionSize, " operations"));
  if (size.height > kMaxStatementDepth)
    throw LimitExceeded(concat("statements nest over ", kMaxStatementDepth, " deep"));
  return size.statements + size.operations;
}

std::string shortened(std::string name) {
  constexpr size_t kKept = 100;
  if (name.size() <= 2 * kKept) return name;
  const auto boundary = [&](size_t at) {
    while (at < name.size() && (name[at] & 0xC0) == 0x80) ++at;
    return at;
  };
  const size_t from = boundary(kKept);
  return name.erase(from, boundary(name.size() - kKept) - from);
}

}  // namespace heddle::ir
