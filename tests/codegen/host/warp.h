// What the lanes of a warp do together, for the host. The tensor cores' layouts follow the formulas of the PTX manual.
#pragma once

#include <array>

#include "device.h"

// NOLINTBEGIN(readability-identifier-naming): The names are CUDA's.
template <class Sum, class A, class B>
Sum heddle_multiply_add(Sum sum, A a, B b) {
  return sum + Sum(float(a)) * Sum(float(b));
}

// Each lane holds the whole of a fragment, and computes and stores a 32nd of it.
namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

template <class Use, int M, int N, int K, class T, class Layout = void>
struct fragment {
  static constexpr int kRows = std::is_same_v<Use, matrix_b> ? K : M;
  static constexpr int kColumns = std::is_same_v<Use, matrix_a> ? K : N;
  static constexpr layout_t kLayout = std::is_same_v<Layout, col_major> ? mem_col_major : mem_row_major;

  static unsigned place(int i, unsigned stride, layout_t layout) {
    return layout == mem_row_major ? i / kColumns * stride + i % kColumns : i % kColumns * stride + i / kColumns;
  }

  std::array<T, kRows * kColumns> x;
};

template <class Fragment, class T>
void fill_fragment(Fragment& tile, T value) {
  tile.x.fill(value);
}

template <class T>
void check_rows(const T* memory, unsigned stride) {
  heddle_check_alignment(memory, 16);
  heddle_check_alignment(memory + stride, 16);
}

template <class Fragment, class T>
void load_matrix_sync(Fragment& tile, const T* memory, unsigned stride, layout_t layout = Fragment::kLayout) {
  check_rows(memory, stride);
  for (size_t i = 0; i < tile.x.size(); ++i) tile.x[i] = memory[Fragment::place(i, stride, layout)];
  heddle_gather(~0U, 0);
}

template <class Fragment, class T>
void store_matrix_sync(T* memory, const Fragment& tile, unsigned stride, layout_t layout) {
  check_rows(memory, stride);
  for (size_t i = heddle_lane(); i < tile.x.size(); i += 32) memory[Fragment::place(i, stride, layout)] = tile.x[i];
}

template <class Sum, class A, class B>
void mma_sync(Sum& d, const A& a, const B& b, const Sum& c) {
  for (size_t i = heddle_lane(); i < d.x.size(); i += 32) {
    d.x[i] = c.x[i];
    for (int k = 0; k < A::kColumns; ++k) {
      d.x[i] = heddle_multiply_add(d.x[i], a.x[i / Sum::kColumns * A::kColumns + k],
                                   b.x[k * Sum::kColumns + i % Sum::kColumns]);
    }
  }
}

}  // namespace nvcuda::wmma

template <int Count, bool Transposed>
void heddle_ldmatrix(unsigned* d, const void* row) {
  if (heddle_lane() < 8 * Count) heddle_check_alignment(row, 16);
  const auto rows = heddle_gather(~0U, static_cast<const unsigned short*>(row));
  for (int i = 0; i < 2 * Count; ++i) {
    int line = heddle_lane() >> 2;
    int place = heddle_lane() % 4 * 2 + (i & 1);
    if (Transposed) std::swap(line, place);
    reinterpret_cast<unsigned short*>(d)[i] = rows[i / 2 * 8 + line][place];
  }
  heddle_gather(~0U, 0);
}
inline constexpr auto heddle_ldmatrix_x1 = heddle_ldmatrix<1, false>;
inline constexpr auto heddle_ldmatrix_x2 = heddle_ldmatrix<2, false>;
inline constexpr auto heddle_ldmatrix_x4 = heddle_ldmatrix<4, false>;
inline constexpr auto heddle_ldmatrix_x1_trans = heddle_ldmatrix<1, true>;
inline constexpr auto heddle_ldmatrix_x2_trans = heddle_ldmatrix<2, true>;
inline constexpr auto heddle_ldmatrix_x4_trans = heddle_ldmatrix<4, true>;

// m16n8kK. Each lane puts the whole matrices together.
template <int K, class Sum, class A, class B = A>
void heddle_mma(void* d, const unsigned* a, const unsigned* b) {
  constexpr int kRun = 4 / sizeof(A);
  const auto all_a = heddle_gather(~0U, *reinterpret_cast<const std::array<A, K / 2>*>(a));
  const auto all_b = heddle_gather(~0U, *reinterpret_cast<const std::array<B, K / 4>*>(b));
  std::array<std::array<A, K>, 16> rows{};
  std::array<std::array<B, K>, 8> columns{};
  for (int lane = 0; lane < 32; ++lane) {
    const int group = lane >> 2;
    for (int i = 0; i < K / 2; ++i) {
      const int k = lane % 4 * kRun + (i & (kRun - 1));
      const bool is_upper = i < kRun || (2 * kRun <= i && i < 3 * kRun);
      rows[is_upper ? group : group + 8][i < 2 * kRun ? k : k + 4 * kRun] = all_a[lane][i];
      if (i < K / 4) columns[group][i < kRun ? k : k + 4 * kRun] = all_b[lane][i];
    }
  }
  for (int i = 0; i < 4; ++i) {
    Sum& sum = static_cast<Sum*>(d)[i];
    for (int k = 0; k < K; ++k) {
      sum = heddle_multiply_add(sum, rows[(heddle_lane() >> 2) + (i < 2 ? 0 : 8)][k],
                                columns[heddle_lane() % 4 * 2 + (i & 1)][k]);
    }
  }
}
inline constexpr auto heddle_mma_k8_f16_f16_f16 = heddle_mma<8, __half, __half>;
inline constexpr auto heddle_mma_k16_f16_f16_f16 = heddle_mma<16, __half, __half>;
inline constexpr auto heddle_mma_k8_f16_f16_f32 = heddle_mma<8, float, __half>;
inline constexpr auto heddle_mma_k16_f16_f16_f32 = heddle_mma<16, float, __half>;
inline constexpr auto heddle_mma_k8_bf16_bf16_f32 = heddle_mma<8, float, __nv_bfloat16>;
inline constexpr auto heddle_mma_k16_bf16_bf16_f32 = heddle_mma<16, float, __nv_bfloat16>;
inline constexpr auto heddle_mma_k16_s8_s8_s32 = heddle_mma<16, int, signed char>;
inline constexpr auto heddle_mma_k32_s8_s8_s32 = heddle_mma<32, int, signed char>;
inline constexpr auto heddle_mma_k16_s8_u8_s32 = heddle_mma<16, int, signed char, unsigned char>;
inline constexpr auto heddle_mma_k32_s8_u8_s32 = heddle_mma<32, int, signed char, unsigned char>;
inline constexpr auto heddle_mma_k16_u8_s8_s32 = heddle_mma<16, int, unsigned char, signed char>;
inline constexpr auto heddle_mma_k32_u8_s8_s32 = heddle_mma<32, int, unsigned char, signed char>;
inline constexpr auto heddle_mma_k16_u8_u8_s32 = heddle_mma<16, int, unsigned char>;
inline constexpr auto heddle_mma_k32_u8_u8_s32 = heddle_mma<32, int, unsigned char>;
// NOLINTEND(readability-identifier-naming)
