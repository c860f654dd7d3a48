#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/rules/arch.h"

/// What a compiled kernel takes of a multiprocessor, and how many of its blocks then fit in one.
namespace heddle::codegen {

/// As the assembler reports them. All but the shared memory are for one thread.
struct Resources {
  int64_t registers = 0;
  int64_t spill_store_bytes = 0;
  int64_t spill_load_bytes = 0;
  int64_t stack_bytes = 0;   ///< Local memory: the spills, and arrays that could not be kept in registers.
  int64_t shared_bytes = 0;  ///< Static.
};

/// Reads a kernel's figures from the log of `ptxas --verbose`. Empty if they are not there.
std::optional<Resources> read_resources(std::string_view log, std::string_view symbol);

struct Occupancy {
  int64_t blocks = 0;      ///< That one multiprocessor holds at a time. 0 if the kernel cannot be launched.
  int64_t warps = 0;       ///< In those blocks.
  std::string_view limit;  ///< What runs out first: "warps", "registers", "shared memory" or "blocks".
};

/// For blocks of `threads` threads, at least one, and of `shared_bytes` of static and dynamic shared memory.
Occupancy occupancy(const rules::Arch& arch, int64_t threads, int64_t registers, int64_t shared_bytes);

/// One kernel of a build, for one architecture.
struct Usage {
  std::string symbol;
  std::string arch;
  Resources resources;
  std::optional<int64_t> threads;               ///< In a block. Empty if it depends on the sizes,
  std::optional<int64_t> dynamic_shared_bytes;  ///< as is this.
};

/// `f_kernel on sm_90: 63 registers, no spills, 8192 bytes of shared memory, occupancy 50% (4 blocks of 256 threads,
/// limited by registers)`.
std::string to_string(const Usage& usage);

}  // namespace heddle::codegen
