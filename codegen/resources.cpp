#include "codegen/resources.h"

#include <algorithm>
#include <array>

#include <llvm/ADT/StringRef.h>

#include "analysis/base/text.h"

namespace heddle::codegen {
namespace {

// The register file is the same from sm_70 on: four parts, from one of which each warp takes its registers.
constexpr int64_t kRegisterFileParts = 4;
constexpr int64_t kRegistersInPart = 16384;
constexpr int64_t kRegisterUnit = 256;

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
int64_t round_up(int64_t a, int64_t unit) { return divide_up(a, unit) * unit; }

/// The number just before the first `unit` in `text`.
std::optional<int64_t> number_before(llvm::StringRef text, llvm::StringRef unit) {
  const size_t end = text.find(unit);
  int64_t number = 0;
  if (end == llvm::StringRef::npos || text.take_front(end).rsplit(' ').second.getAsInteger(10, number))
    return std::nullopt;
  return number;
}

std::string spills_text(const Resources& resources) {
  if (resources.spill_store_bytes + resources.spill_load_bytes > 0) {
    return concat("spills (", resources.spill_store_bytes, " bytes stored, ", resources.spill_load_bytes, " loaded)");
  }
  return resources.stack_bytes > 0 ? concat("no spills but ", resources.stack_bytes, " bytes of stack") : "no spills";
}

std::string shared_text(int64_t bytes, bool is_all) {
  if (bytes == 0) return is_all ? "no shared memory" : "shared memory that depends on the sizes";
  return concat(bytes, " bytes of shared memory", is_all ? "" : " and more that depends on the sizes");
}

std::string occupancy_text(const Usage& usage, int64_t shared_bytes) {
  const rules::Arch* arch = rules::find_arch(usage.arch);
  if (arch == nullptr) return "unknown";
  if (!usage.threads) return "depends on the sizes";
  const Occupancy fit = occupancy(*arch, *usage.threads, usage.resources.registers, shared_bytes);
  return concat(usage.dynamic_shared_bytes ? "" : "at most ", (200 * fit.warps / arch->resident_warps + 1) / 2, "% (",
                count_of(fit.blocks, "block"), " of ", count_of(*usage.threads, "thread"),
                fit.warps < arch->resident_warps ? concat(", limited by ", fit.limit) : "", ')');
}

}  // namespace

std::optional<Resources> read_resources(std::string_view log, std::string_view symbol) {
  constexpr llvm::StringLiteral kHeading = "Function properties for ";
  const llvm::StringRef text =
      llvm::StringRef(log.data(), log.size()).split(concat(kHeading.data(), symbol, '\n')).second.split(kHeading).first;
  const std::optional<int64_t> registers = number_before(text, " registers");
  const std::optional<int64_t> stores = number_before(text, " bytes spill stores");
  const std::optional<int64_t> loads = number_before(text, " bytes spill loads");
  const std::optional<int64_t> stack = number_before(text, " bytes stack frame");
  if (!registers || !stores || !loads || !stack) return std::nullopt;
  return Resources{*registers, *stores, *loads, *stack, number_before(text, " bytes smem").value_or(0)};
}

Occupancy occupancy(const rules::Arch& arch, int64_t threads, int64_t registers, int64_t shared_bytes) {
  const int64_t warps = divide_up(threads, rules::kWarpLanes);
  const int64_t warp_registers = round_up(std::max<int64_t>(registers, 1) * rules::kWarpLanes, kRegisterUnit);
  const int64_t shared = round_up(shared_bytes + arch.reserved_shared_bytes, arch.shared_unit_bytes);
  const auto limits = std::to_array<std::pair<int64_t, std::string_view>>({
      {threads <= arch.threads_per_block ? arch.resident_warps / warps : 0, "warps"},
      {kRegistersInPart / warp_registers * kRegisterFileParts / warps, "registers"},
      {(arch.shared_bytes + arch.reserved_shared_bytes) / std::max<int64_t>(shared, 1), "shared memory"},
      {arch.resident_blocks, "blocks"},
  });
  const auto& [blocks, limit] =
      *std::min_element(limits.begin(), limits.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  return {blocks, blocks * warps, limit};
}

std::string to_string(const Usage& usage) {
  const int64_t shared_bytes = usage.resources.shared_bytes + usage.dynamic_shared_bytes.value_or(0);
  return concat(usage.symbol, " on ", usage.arch, ": ", count_of(usage.resources.registers, "register"), ", ",
                spills_text(usage.resources), ", ", shared_text(shared_bytes, usage.dynamic_shared_bytes.has_value()),
                ", occupancy ", occupancy_text(usage, shared_bytes));
}

}  // namespace heddle::codegen
