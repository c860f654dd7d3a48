#include "analysis/ide/signature.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/ide/primitives.h"

namespace heddle::ide {

std::optional<Signature> signature_help(const File& file, uint32_t offset) {
  const auto cursor = file.analysis.trace != nullptr ? read_cursor(file.source.text(), offset) : std::nullopt;
  if (!cursor || cursor->calls.empty()) return std::nullopt;
  const OpenCall& call = cursor->calls[0];
  if (call.receiver.empty() || !is_primitive(call.name)) return std::nullopt;
  const Probe probe(file, cursor->statement, {std::string(call.receiver)});
  const std::optional<Owner> owner = owner_of(file, probe, call.receiver);
  const auto primitive = owner ? find_primitive(*owner, file.analysis.release, call.name) : std::nullopt;
  if (!primitive) return std::nullopt;

  Signature signature{.label = primitive->label(),
                      .documentation = std::string(primitive->documentation),
                      .active = primitive->parameter_for(call, call.arguments.size() - 1)};
  size_t at = primitive->name.size();
  for (const Primitive::Parameter& parameter : primitive->parameters) {
    const size_t begin = signature.label.find(parameter.label, at);
    at = begin + parameter.label.size();
    signature.parameters.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(at)});
  }
  return signature;
}

}  // namespace heddle::ide
