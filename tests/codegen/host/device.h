// Enough of CUDA C++ to compile emitted kernels for the host.
#pragma once

#include <math.h>

#include "threads.h"

// NOLINTBEGIN(readability-identifier-naming): The names are CUDA's.
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static

alignas(1024) inline unsigned char heddle_shared[228 << 10];

// The host would not mind an address that is misaligned.
inline void heddle_check_alignment(const void* address, size_t bytes) {
  if (reinterpret_cast<size_t>(address) % bytes != 0) heddle_fail("misaligned address");
}

// An address that is used for a T.
template <class T>
struct HeddleAligned {
  const void* place;

  explicit HeddleAligned(const void* address) : place(address) { heddle_check_alignment(address, alignof(T)); }
  explicit operator T*() const { return static_cast<T*>(const_cast<void*>(place)); }
};

// clang-format off
#define HEDDLE_VECTORS(name, T)                                       \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                  \
  struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };            \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }          \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
HEDDLE_VECTORS(char, signed char) HEDDLE_VECTORS(uchar, unsigned char)
HEDDLE_VECTORS(short, short) HEDDLE_VECTORS(ushort, unsigned short)
HEDDLE_VECTORS(int, int) HEDDLE_VECTORS(uint, unsigned)
HEDDLE_VECTORS(longlong, long long) HEDDLE_VECTORS(ulonglong, unsigned long long)
HEDDLE_VECTORS(float, float) HEDDLE_VECTORS(double, double)

#define HEDDLE_ORDER(T) inline T min(T a, T b) { return a < b ? a : b; } inline T max(T a, T b) { return a < b ? b : a; }
HEDDLE_ORDER(int) HEDDLE_ORDER(unsigned) HEDDLE_ORDER(long long) HEDDLE_ORDER(unsigned long long)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return rsqrt(x); }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline float __expf(float x) { return expf(x); }
inline float __fdividef(float a, float b) { return a / b; }
template <class T> T __ldg(const T* place) { return *place; }
template <class T> T atomicAdd(T* place, T value) { return std::exchange(*place, *place + value); }
template <class T> T atomicMax(T* place, T value) { return std::exchange(*place, max(*place, value)); }
// clang-format on

template <class Byte, class OtherByte, class Sum>
Sum heddle_dot(unsigned a, unsigned b, Sum sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += Byte(a >> shift) * OtherByte(b >> shift);
  return sum;
}
inline int __dp4a(int a, int b, int sum) { return heddle_dot<signed char, signed char>(a, b, sum); }
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  return heddle_dot<unsigned char, unsigned char>(a, b, sum);
}
inline constexpr auto heddle_dp4a_s32_u32 = heddle_dot<signed char, unsigned char, int>;
inline constexpr auto heddle_dp4a_u32_s32 = heddle_dot<unsigned char, signed char, int>;

// A float of 16 bits, by the definition of the format.
template <int Fraction>
struct Float16 {
  static constexpr int kTop = (1 << (15 - Fraction)) - 1;
  static constexpr int kLeast = 1 - kTop / 2;
  unsigned short bits;

  Float16() = default;
  explicit Float16(double value) {
    const int exponent = value == 0 || !isfinite(value) ? kLeast : max(ilogb(value), kLeast);
    const double code = nearbyint(ldexp(fabs(value), Fraction - exponent)) + ((exponent - kLeast) << Fraction);
    bits = isnan(value) ? 0x7fff : static_cast<int>(fmin(code, kTop << Fraction)) | (signbit(value) ? 0x8000 : 0);
  }
  explicit operator float() const {
    const int exponent = bits >> Fraction & kTop, fraction = bits & ((1 << Fraction) - 1);
    float size = ldexp(fraction + (exponent ? 1 << Fraction : 0), max(exponent, 1) - 1 + kLeast - Fraction);
    if (exponent == kTop) size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
  }
  Float16 operator-() const { return Float16(-float(*this)); }
  // clang-format off
#define HEDDLE_OPERATOR(Result, op) Result operator op(Float16 b) const { return Result(float(*this) op float(b)); }
  HEDDLE_OPERATOR(Float16, +) HEDDLE_OPERATOR(Float16, -) HEDDLE_OPERATOR(Float16, *) HEDDLE_OPERATOR(Float16, /)
  HEDDLE_OPERATOR(bool, ==) HEDDLE_OPERATOR(bool, !=) HEDDLE_OPERATOR(bool, <) HEDDLE_OPERATOR(bool, <=)
  HEDDLE_OPERATOR(bool, >) HEDDLE_OPERATOR(bool, >=)
  // clang-format on
};
using __half = Float16<10>;
using __nv_bfloat16 = Float16<7>;

template <class Half>
struct alignas(4) Halves {
  Half x, y;

  Halves() = default;
  Halves(Half low, Half high) : x(low), y(high) {}
  // clang-format off
#define HEDDLE_PACKED(name, lane) friend Halves name(Halves a, Halves b) { return {lane(a.x, b.x), lane(a.y, b.y)}; }
  HEDDLE_PACKED(__hadd2, [](Half p, Half q) { return p + q; })
  HEDDLE_PACKED(__hsub2, [](Half p, Half q) { return p - q; })
  HEDDLE_PACKED(__hmul2, [](Half p, Half q) { return p * q; })
  HEDDLE_PACKED(__hmin2, [](Half p, Half q) { return Half(fminf(float(p), float(q))); })
  HEDDLE_PACKED(__hmax2, [](Half p, Half q) { return Half(fmaxf(float(p), float(q))); })
  // clang-format on
};
using __half2 = Halves<__half>;
using __nv_bfloat162 = Halves<__nv_bfloat16>;
// NOLINTEND(readability-identifier-naming)
