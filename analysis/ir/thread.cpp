#include "analysis/ir/thread.h"

#include <array>
#include <utility>

namespace heddle::ir {

std::optional<ThreadAxis> parse_thread_axis(std::string_view tag) {
  if (tag == "vthread" || tag == "cthread") return ThreadAxis{ThreadLevel::Virtual, 0};
  if (tag.size() < 2 || tag[tag.size() - 2] != '.' || tag.back() < 'x' || tag.back() > 'z') return std::nullopt;
  const int dimension = tag.back() - 'x';
  tag.remove_suffix(2);
  if (tag == "blockIdx") return ThreadAxis{ThreadLevel::Block, dimension};
  if (tag == "threadIdx") return ThreadAxis{ThreadLevel::Thread, dimension};
  if (tag == "vthread") return ThreadAxis{ThreadLevel::Virtual, dimension};
  return std::nullopt;
}

std::optional<ThreadAxis> thread_axis_of(const For& loop) {
  return loop.kind == LoopKind::Thread ? parse_thread_axis(loop.thread) : std::nullopt;
}

std::optional<Storage> parse_storage(std::string_view scope) {
  // A scope is one of these, and then any tag: "shared.dyn".
  static constexpr std::array kPrefixes = std::to_array<std::pair<std::string_view, Storage>>({
      {"global", Storage::Global},
      {"shared", Storage::Shared},
      {"warp", Storage::Warp},
      {"local", Storage::Local},
      {"wmma.matrix_a", Storage::Fragment},
      {"wmma.matrix_b", Storage::Fragment},
      {"wmma.accumulator", Storage::Fragment},
      {"m16n8k8.matrixA", Storage::Fragment},
      {"m16n8k8.matrixB", Storage::Fragment},
      {"m16n8k8.matrixC", Storage::Fragment},
      {"metal.simdgroup", Storage::Fragment},
      {"texture", Storage::Global},
      {"amx.tmm", Storage::Local},
  });
  if (scope.empty()) return Storage::Global;
  for (const auto& [prefix, storage] : kPrefixes) {
    if (scope.starts_with(prefix)) return storage;
  }
  return std::nullopt;
}

bool shared_along(Storage storage, ThreadAxis axis) {
  switch (storage) {
    case Storage::Global:
      return true;
    case Storage::Shared:
      return axis.level != ThreadLevel::Block;
    case Storage::Warp:
      return axis == ThreadAxis{ThreadLevel::Thread, 0};
    default:
      return false;
  }
}

}  // namespace heddle::ir
