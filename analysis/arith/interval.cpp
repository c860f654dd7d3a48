#include "analysis/arith/interval.h"

#include <algorithm>

namespace heddle::arith {
namespace {

__extension__ using Wide = __int128;

/// Stands for "no bound" in wide arithmetic. Two of them can be added.
constexpr Wide kFar = (Wide{1} << 126) - 1;

Wide low(Interval a) { return a.has_lo() ? a.lo : -kFar; }
Wide high(Interval a) { return a.has_hi() ? a.hi : kFar; }
bool is_far(Wide value) { return value == kFar || value == -kFar; }

/// The narrowest interval that holds both ends. An end past int64_t is rounded outwards.
Interval enclose(Wide lo, Wide hi) {
  return {static_cast<int64_t>(std::clamp<Wide>(lo, Interval::kMinusInfinity, Interval::kInfinity - 1)),
          static_cast<int64_t>(std::clamp<Wide>(hi, Interval::kMinusInfinity + 1, Interval::kInfinity))};
}

/// For an operation that is monotone in each operand.
Interval at_corners(Interval a, Interval b, Wide (*operation)(Wide, Wide)) {
  const auto [lo, hi] = std::minmax(
      {operation(low(a), low(b)), operation(low(a), high(b)), operation(high(a), low(b)), operation(high(a), high(b))});
  return enclose(lo, hi);
}

Wide multiply(Wide a, Wide b) {
  if (a == 0 || b == 0) return 0;
  if (is_far(a) || is_far(b)) return (a < 0) == (b < 0) ? kFar : -kFar;
  return a * b;
}

Wide divide_truncating(Wide a, Wide b) {
  if (is_far(a)) return (a < 0) == (b < 0) ? kFar : -kFar;
  return a / b;
}

Wide divide_flooring(Wide a, Wide b) {
  const bool rounds_down = !is_far(a) && a % b != 0 && (a < 0) != (b < 0);
  return divide_truncating(a, b) - (rounds_down ? 1 : 0);
}

/// The hull of the quotients by the negative and by the positive divisors.
Interval quotient(Interval a, Interval b, Wide (*divide)(Wide, Wide)) {
  const Interval negative = {b.lo, std::min<int64_t>(b.hi, -1)};
  const Interval positive = {std::max<int64_t>(b.lo, 1), b.hi};
  if (b.lo < 0 && b.hi > 0) return hull(at_corners(a, negative, divide), at_corners(a, positive, divide));
  if (b.lo < 0) return at_corners(a, negative, divide);
  return b.hi > 0 ? at_corners(a, positive, divide) : Interval();
}

}  // namespace

Interval Interval::point(int64_t value) { return enclose(value, value); }

Interval operator+(Interval a, Interval b) { return enclose(low(a) + low(b), high(a) + high(b)); }
Interval operator-(Interval a) { return enclose(-high(a), -low(a)); }
Interval operator*(Interval a, Interval b) { return at_corners(a, b, multiply); }
Interval floor_div(Interval a, Interval b) { return quotient(a, b, divide_flooring); }
Interval trunc_div(Interval a, Interval b) { return quotient(a, b, divide_truncating); }

Interval floor_mod(Interval a, Interval b) {
  if (const Interval times = floor_div(a, b); b.is_point() && times.is_point()) return a + -(times * b);
  const Interval any = enclose(std::min<Wide>(low(b) + 1, 0), std::max<Wide>(high(b) - 1, 0));
  return a.lo >= 0 && b.lo >= 0 ? intersect(any, {0, a.hi}) : any;
}

Interval trunc_mod(Interval a, Interval b) {
  const Wide most = std::max({high(b) - 1, -low(b) - 1, Wide{0}});
  return enclose(std::clamp<Wide>(low(a), -most, 0), std::clamp<Wide>(high(a), 0, most));
}

Interval minimum(Interval a, Interval b) { return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)}; }
Interval maximum(Interval a, Interval b) { return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)}; }
Interval hull(Interval a, Interval b) { return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)}; }
Interval intersect(Interval a, Interval b) { return {std::max(a.lo, b.lo), std::min(a.hi, b.hi)}; }

}  // namespace heddle::arith
