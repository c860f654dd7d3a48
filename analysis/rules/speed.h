#pragma once

#include <optional>
#include <vector>

#include "analysis/base/diagnostic.h"
#include "analysis/ir/function.h"
#include "analysis/rules/lanes.h"
#include "analysis/rules/nests.h"

/// The hints on speed, each in the file of its name. A remedy is given as data, for the driver to put into the script's
/// own words.
namespace heddle::rules {

/// Among the accesses of one kernel.
Diagnostics find_uncoalesced(std::span<const WarpAccess> accesses);

/// The arguments of a `storage_align`, and what comes of it.
struct Padding {
  int64_t axis = 0;
  int64_t factor = 0;
  int64_t offset = 0;
  int64_t stride = 0;  ///< Of the axis, in elements.
  int degree = 1;      ///< The worst that is left among the buffer's accesses.
};

struct BankConflict {
  Diagnostic diagnostic;
  ir::Buffer buffer;
  std::optional<Padding> padding;
};

/// `placed` gives the buffers' dimensions. A padding is tried on the addresses of all the kernel's accesses to its
/// buffer, and keeps vectors aligned and the kernel within the shared memory of `arch`.
std::vector<BankConflict> find_bank_conflicts(std::span<const WarpAccess> accesses, const lower::Kernel& kernel,
                                              const ir::Function& placed, const Arch& arch);

struct PartialWarp {
  Diagnostic diagnostic;
  const ir::For* loop = nullptr;  ///< The hint belongs at the call that bound this.
  int64_t rows = 0;               ///< So many values of threadIdx.y would make threadIdx.x a whole warp; 0 if none.
};

std::optional<PartialWarp> find_partial_warp(const Nest& nest);

/// "a 4-way", "an 8-way".
std::string ways_of(int64_t degree);

}  // namespace heddle::rules
