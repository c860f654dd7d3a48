#pragma once

#include <cstdint>
#include <limits>

namespace heddle::arith {

/// The integers from `lo` to `hi`. The ends of int64_t stand for "no bound", and arithmetic that would pass them
/// widens to that.
struct Interval {
  static constexpr int64_t kMinusInfinity = std::numeric_limits<int64_t>::min();
  static constexpr int64_t kInfinity = std::numeric_limits<int64_t>::max();

  int64_t lo = kMinusInfinity;
  int64_t hi = kInfinity;

  static Interval point(int64_t value);

  bool has_lo() const { return lo != kMinusInfinity; }
  bool has_hi() const { return hi != kInfinity; }
  bool is_bounded() const { return has_lo() && has_hi(); }
  bool is_point() const { return lo == hi; }
  bool within(Interval other) const { return other.lo <= lo && hi <= other.hi; }
  bool operator==(const Interval&) const = default;
};

Interval operator+(Interval a, Interval b);
Interval operator-(Interval a);
Interval operator*(Interval a, Interval b);
/// These four hold for every divisor in `b` but zero.
Interval floor_div(Interval a, Interval b);
Interval floor_mod(Interval a, Interval b);
Interval trunc_div(Interval a, Interval b);
Interval trunc_mod(Interval a, Interval b);
Interval minimum(Interval a, Interval b);
Interval maximum(Interval a, Interval b);
Interval hull(Interval a, Interval b);
/// If nothing is in both, `lo` passes `hi`.
Interval intersect(Interval a, Interval b);

}  // namespace heddle::arith
