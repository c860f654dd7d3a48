#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

/// A TVM release by its minor number: 19 is TVM 0.19.
using Release = int;

inline constexpr Release kOldestRelease = 6;
inline constexpr Release kNewestRelease = 27;

/// Reads "0.19", "0.19.0" or "v0.19.dev0". Empty if that is not a release that Heddle knows.
std::optional<Release> parse_release(std::string_view text);
std::string release_name(Release release);

/// A set of TVM releases: those that accept a spelling, or those that behave in some way.
class Releases {
 public:
  constexpr Releases() = default;

  static constexpr Releases between(Release first, Release last) { return Releases((2ULL << last) - (1ULL << first)); }
  static constexpr Releases all() { return between(kOldestRelease, kNewestRelease); }
  static constexpr Releases only(Release release) { return between(release, release); }
  static constexpr Releases since(Release first) { return between(first, kNewestRelease); }
  static constexpr Releases until(Release last) { return between(kOldestRelease, last); }

  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool contains(Release release) const { return ((bits_ >> release) & 1) != 0; }
  constexpr bool within(Releases other) const { return (*this - other).empty(); }
  /// These two need a set that is not empty.
  constexpr Release oldest() const { return std::countr_zero(bits_); }
  constexpr Release newest() const { return 63 - std::countl_zero(bits_); }

  constexpr Releases operator&(Releases other) const { return Releases(bits_ & other.bits_); }
  constexpr Releases operator|(Releases other) const { return Releases(bits_ | other.bits_); }
  constexpr Releases operator-(Releases other) const { return Releases(bits_ & ~other.bits_); }
  constexpr bool operator==(const Releases&) const = default;

 private:
  constexpr explicit Releases(uint64_t bits) : bits_(bits) {}

  uint64_t bits_ = 0;
};

/// "0.9 to 0.12, 0.19".
std::string to_string(Releases releases);

}  // namespace heddle
