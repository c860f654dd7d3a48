#include "analysis/rules/catalog.h"

#include <array>

namespace heddle::rules {
namespace {

using enum Severity;

constexpr std::array kCatalog = std::to_array<RuleInfo>({
    {"syntax-error", Error, "Python would not read the file"},
    {"out-of-bounds", Error, "An access is outside its buffer"},
    {"not-analyzed", Hint, "Something that Heddle cannot know or does not model stopped the check"},
    {"unproved", Hint, "A question was neither proved nor refuted"},
});

}  // namespace

std::span<const RuleInfo> catalog() { return kCatalog; }

}  // namespace heddle::rules
