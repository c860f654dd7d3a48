#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace heddle::rules {

/// The limits of a GPU architecture, from the table of compute capabilities in NVIDIA's CUDA Programming Guide.
struct Arch {
  std::string_view name;
  int64_t shared_bytes = 0;              ///< For one block, static and dynamic together, after opting in.
  int64_t resident_warps = 0;            ///< The most that one multiprocessor holds at a time,
  int64_t resident_blocks = 0;           ///< as is this.
  int64_t reserved_shared_bytes = 1024;  ///< What the system takes of each block, on top of `shared_bytes`.
  int64_t shared_unit_bytes = 128;       ///< A block's shared memory is rounded up to a multiple of this.
  int dropped_in_cuda = 0;               ///< The major release that no longer builds for it; 0 for none.
  int64_t static_shared_bytes = int64_t{48} * 1024;
  int64_t local_bytes = int64_t{512} * 1024;  ///< For one thread.
  int64_t threads_per_block = 1024;
  std::array<int64_t, 3> block = {1024, 1024, 64};
  std::array<int64_t, 3> grid = {2147483647, 65535, 65535};
};

// The same in every architecture.
inline constexpr int kWarpLanes = 32;
inline constexpr int kSectorBytes = 32;  ///< Global memory is moved in aligned pieces of this size.
inline constexpr int kBanks = 32;        ///< Successive words of shared memory lie in successive banks.
inline constexpr int kBankBytes = 4;

inline constexpr std::string_view kDefaultArch = "sm_80";

std::span<const Arch> architectures();
/// Reads "sm_90", and "sm_90a" as the same. Null for an unknown one.
const Arch* find_arch(std::string_view name);

}  // namespace heddle::rules
