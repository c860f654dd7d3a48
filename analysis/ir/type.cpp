#include "analysis/ir/type.h"

#include <array>
#include <charconv>
#include <limits>

#include "analysis/base/text.h"

namespace heddle::ir {
namespace {

struct Spelling {
  std::string_view name;
  Type type;
};

/// The first spelling of a type is the one that is printed.
constexpr std::array kSpellings = std::to_array<Spelling>({
    {"float32", kFloat32},
    {"int32", kInt32},
    {"int64", kInt64},
    {"float16", kFloat16},
    {"float64", kFloat64},
    {"bfloat16", kBFloat16},
    {"bool", kBool},
    {"uint1", kBool},
    {"int1", {TypeKind::Int, 1}},
    {"int4", {TypeKind::Int, 4}},
    {"int8", {TypeKind::Int, 8}},
    {"int16", {TypeKind::Int, 16}},
    {"uint4", {TypeKind::UInt, 4}},
    {"uint8", {TypeKind::UInt, 8}},
    {"uint16", {TypeKind::UInt, 16}},
    {"uint32", {TypeKind::UInt, 32}},
    {"uint64", {TypeKind::UInt, 64}},
    {"float8_e4m3fn", {TypeKind::Float8E4M3, 8}},
    {"e4m3_float8", {TypeKind::Float8E4M3, 8}},
    {"float8_e5m2", {TypeKind::Float8E5M2, 8}},
    {"e5m2_float8", {TypeKind::Float8E5M2, 8}},
    {"int", kInt32},
    {"uint", {TypeKind::UInt, 32}},
    {"float", kFloat32},
    {"handle", kHandle},
    {"void", kVoid},
    {"", kVoid},
});

constexpr int kMaxLanes = 4096;

}  // namespace

int64_t Type::min_value() const {
  if (kind != TypeKind::Int || bits == 1) return 0;
  return bits == 64 ? std::numeric_limits<int64_t>::min() : -(int64_t{1} << (bits - 1));
}

int64_t Type::max_value() const {
  if (bits == 64) return std::numeric_limits<int64_t>::max();
  if (bits == 1) return 1;  // TVM takes int1 for a bool.
  return (int64_t{1} << (kind == TypeKind::Int ? bits - 1 : bits)) - 1;
}

std::optional<Type> parse_type(std::string_view name) {
  int lanes = 1;
  if (const size_t cross = name.rfind('x'); cross != std::string_view::npos) {
    const char* const end = name.data() + name.size();
    const auto [rest, error] = std::from_chars(name.data() + cross + 1, end, lanes);
    if (cross == 0 || error != std::errc() || rest != end || lanes < 1 || lanes > kMaxLanes) return std::nullopt;
    name = name.substr(0, cross);
  }
  for (const Spelling& spelling : kSpellings) {
    if (spelling.name == name) return spelling.type.with_lanes(lanes);
  }
  return std::nullopt;
}

std::string to_string(Type type) {
  for (const Spelling& spelling : kSpellings) {
    if (spelling.type != type.element()) continue;
    return type.is_scalar() ? std::string(spelling.name) : concat(spelling.name, "x", type.lanes);
  }
  return concat("bits", int{type.bits});
}

}  // namespace heddle::ir
