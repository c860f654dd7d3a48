#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle::ir {

enum class TypeKind : uint8_t { Void, Bool, Int, UInt, Float, BFloat, Float8E4M3, Float8E5M2, Handle };

/// A scalar type, or a vector of `lanes` scalars.
struct Type {
  TypeKind kind = TypeKind::Void;
  uint8_t bits = 0;
  uint16_t lanes = 1;

  constexpr bool is_bool() const { return kind == TypeKind::Bool; }
  constexpr bool is_integer() const { return kind == TypeKind::Int || kind == TypeKind::UInt; }
  constexpr bool is_float() const { return kind >= TypeKind::Float && kind <= TypeKind::Float8E5M2; }
  constexpr bool is_scalar() const { return lanes == 1; }
  /// int32 or int64. Arithmetic in these is taken never to overflow; in the other integer types it wraps.
  constexpr bool is_index() const { return kind == TypeKind::Int && bits >= 32 && lanes == 1; }

  constexpr Type element() const { return {kind, bits, 1}; }
  constexpr Type with_lanes(int count) const { return {kind, bits, static_cast<uint16_t>(count)}; }
  /// The size in memory, of all lanes. A bool takes a byte.
  constexpr int bytes() const { return is_bool() ? lanes : (bits * lanes + 7) / 8; }

  /// The range of an integer type or bool, cut to what int64_t holds.
  int64_t min_value() const;
  int64_t max_value() const;
  bool holds(int64_t value) const { return min_value() <= value && value <= max_value(); }

  constexpr bool operator==(const Type&) const = default;
};

inline constexpr Type kVoid{};
inline constexpr Type kBool{TypeKind::Bool, 1};
inline constexpr Type kInt32{TypeKind::Int, 32};
inline constexpr Type kInt64{TypeKind::Int, 64};
inline constexpr Type kFloat16{TypeKind::Float, 16};
inline constexpr Type kBFloat16{TypeKind::BFloat, 16};
inline constexpr Type kFloat32{TypeKind::Float, 32};
inline constexpr Type kFloat64{TypeKind::Float, 64};
inline constexpr Type kHandle{TypeKind::Handle, 64};

/// Reads TVM's name of a type: "float32", "int8x4", "bool", "handle".
std::optional<Type> parse_type(std::string_view name);
std::string to_string(Type type);

}  // namespace heddle::ir
