#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace heddle::ide {

/// In rising order. Of a very large number, only those that are small or that leave a small quotient.
inline std::vector<int64_t> divisors_of(int64_t number) {
  constexpr int64_t kLargestTried = 1 << 16;
  std::vector<int64_t> divisors;
  for (int64_t divisor = 1; divisor <= kLargestTried && divisor * divisor <= number; ++divisor) {
    if (number % divisor != 0) continue;
    divisors.push_back(divisor);
    if (divisor * divisor != number) divisors.push_back(number / divisor);
  }
  std::sort(divisors.begin(), divisors.end());
  return divisors;
}

}  // namespace heddle::ide
